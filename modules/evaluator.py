import dspy

from hsi.domain.change import Change
from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence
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
        shown = {
            "old text": shorten("\n".join(edit.removed for edit in change.edits).strip(), 1500),
            "new text": shorten("\n".join(edit.added for edit in change.edits).strip(), 1500) or "(removed)",
        }
        answer = self.predict(evidence=brief(evidence, decision.fact), change=shown)
        return dspy.Prediction(verdict=answer.verdict, reason=answer.reason.replace("_", " "))
