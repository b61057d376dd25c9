import dspy

from hsi.domain.change import Change
from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import body_offset
from hsi.domain.text import shorten
from hsi.modules.brief import brief
from hsi.modules.predict import RolePredict
from hsi.signatures.evaluator import JudgeChange


class Evaluator(dspy.Module):
    """A second opinion on a change that the guards passed. It can veto, and cannot overrule a guard."""

    def __init__(self, overlay: str) -> None:
        super().__init__()
        self.predict = RolePredict("evaluator", JudgeChange, overlay)

    def forward(self, evidence: Evidence, decision: Decision, change: Change) -> dspy.Prediction:
        """Returns `verdict` and `reason`."""
        shown = _shown(change)
        answer = self.predict(evidence=brief(evidence, decision.fact), change=shown)
        return dspy.Prediction(verdict=answer.verdict, reason=answer.reason.replace("_", " "))


def _shown(change: Change) -> dict[str, str]:
    added = "\n".join(edit.added[body_offset(edit.added) :] for edit in change.edits).strip()
    removed = "\n".join(edit.removed for edit in change.edits if not edit.archives).strip()
    if change.kind in ("move", "memory_to_skill"):
        return {"new text": shorten(added or removed, 1500), "moved to": change.target}
    archived = ", ".join(edit.skill for edit in change.edits if edit.archives)
    new = shorten(added, 1500) or ("" if archived else "(removed)")
    return {"old text": shorten(removed, 1500), "new text": new, "archived": archived}
