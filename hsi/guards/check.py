"""Every guard, in one call."""

from hsi.domain.change import Change, StaleEdit
from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge
from hsi.guards.grounding import invented
from hsi.guards.survival import lost
from hsi.guards.targets import target_problems


def problems(change: Change, decision: Decision, evidence: Evidence, knowledge: Knowledge) -> list[str]:
    """Why the change may not be made, worded so that the editor can act on it. Empty when it may."""
    try:
        after = change.applied_to(knowledge)
    except StaleEdit as error:
        return [str(error)]
    if all(edit.before == edit.after for edit in change.edits):
        return ["the text is unchanged"]
    return [
        *target_problems(change, knowledge, after),
        *invented(change, decision, evidence, knowledge),
        *lost(change, decision, evidence, after),
    ]
