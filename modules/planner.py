import dspy

from hsi.domain.decision import Action, Decision
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge
from hsi.modules.brief import brief, later_words
from hsi.modules.predict import RolePredict, one_of
from hsi.signatures.planner import PlanChange, Situation

_AGAINST: dict[Situation, str] = {
    "passing_glitch": "a passing glitch",
    "withdrawn": "the user took it back later",
    "temporary": "it holds only for now",
    "different_things": "they are about different things",
    "unclear": "the evidence is unclear",
}


class Planner(dspy.Module):
    """Decides whether to take the one action that is legal for a target, or to skip or defer."""

    def __init__(self, overlay: str) -> None:
        super().__init__()
        self.predict = RolePredict("planner", PlanChange, overlay)

    def forward(self, evidence: Evidence, knowledge: Knowledge, decision: Decision) -> dspy.Prediction:
        """`decision` is the option on offer. Returns `action`, `situation` and `reason`."""
        shown = brief(evidence, decision.fact)
        target: dict[str, str] = {}
        situations: list[Situation]
        if skill := knowledge.skill(decision.skill):
            target = {"skill": f"{skill.name}: {skill.description[:200]}"}
            target["it says"] = decision.match.stated if decision.match else ""
        if evidence.failure:
            situations = ["skill_outdated" if skill else "lasting", "passing_glitch"]
        else:
            situations = ["lasting", "temporary"]
            if decision.fact and (later := later_words(evidence, decision.fact)):
                shown["later words"] = " ".join(said.text[:400] for said in later)
                situations.append("withdrawn")
        narrow = {
            "situation": one_of([*situations, "unclear"]),
            "action": one_of([decision.action, "skip", "defer"]),
            "maintenance_action": None,  # the option already says which
        }
        answer = self.predict(target=target, evidence=shown, narrow=narrow)
        action: Action = answer.action
        if answer.situation in _AGAINST and action == decision.action:  # at odds with itself: the safer reading wins
            action = "defer" if answer.situation == "unclear" else "skip"
        reason = _AGAINST.get(answer.situation, answer.situation.replace("_", " "))
        return dspy.Prediction(action=action, situation=answer.situation, reason=reason)
