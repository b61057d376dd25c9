"""Every guard, in one call."""

from collections.abc import Iterator

from hsi.compat import lesson_in, lesson_of
from hsi.domain.change import Change, StaleEdit
from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge
from hsi.guards.grounding import invented
from hsi.guards.survival import lost
from hsi.guards.targets import cap_problems, target_problems
from hsi.guards.transfer import compaction_problems, transfer_problems
from hsi.guards.upkeep import upkeep_problems
from hsi.observe.redact import MASK, has_secret

UNDONE = "a change made from this evidence was undone, or turned out wrong"


def problems(
    change: Change, decision: Decision, evidence: Evidence, knowledge: Knowledge, *, ignore_caps: bool = False
) -> list[str]:
    """Why the change may not be made, worded so that the editor can act on it. Empty when it may."""
    try:
        after = change.applied_to(knowledge)
    except StaleEdit as error:
        masked = any(MASK in (edit.before or "") for edit in change.edits)  # as a role of the user's own saw it
        return [f"{change.target} already holds what looks like a secret; take it out first" if masked else str(error)]
    if all(edit.before == edit.after for edit in change.edits) or (after == knowledge and change.target != "external"):
        return ["the text is unchanged"]
    if was_undone(decision, evidence, knowledge):
        return [UNDONE]
    found = list(target_problems(change, decision, knowledge))
    if any(has_secret(edit.added) for edit in change.edits):  # the other guards would quote it
        return list(dict.fromkeys(found))
    found += [
        *([] if ignore_caps else cap_problems(knowledge, after)),
        *compaction_problems(change.edits[: change.compaction], after),
        *transfer_problems(change, knowledge, after),
        *_content_problems(change.without_compaction(), decision, evidence, knowledge),
    ]
    return list(dict.fromkeys(found))


def was_undone(decision: Decision, evidence: Evidence, knowledge: Knowledge) -> bool:
    """The same failure never brings a refused fix back, but the user's asking for it does."""
    asked_for = evidence.failure and decision.lesson and decision.lesson.sure == "stated"
    return not asked_for and lesson_of(evidence, decision) in knowledge.refused


def _content_problems(change: Change, decision: Decision, evidence: Evidence, knowledge: Knowledge) -> Iterator[str]:
    if decision.operation in ("restore", "repair", "emphasise", "describe"):
        yield from upkeep_problems(change, decision, evidence, knowledge)
        return
    lesson = lesson_in(evidence, decision)
    yield from invented(change, lesson, knowledge)
    if change.kind not in ("merge", "archive"):  # what those must keep is checked line by line
        yield from lost(change, lesson)
