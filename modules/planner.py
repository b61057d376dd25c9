import dspy

from hsi.domain.decision import Action, Decision
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge
from hsi.domain.text import shorten
from hsi.modules.brief import brief, later_words
from hsi.modules.predict import RolePredict, one_of
from hsi.signatures.planner import PlanChange, Situation

_AGAINST: dict[Situation, str] = {
    "passing_glitch": "a passing glitch",
    "request": "it only asks for something",
    "withdrawn": "the user took it back later",
    "temporary": "it holds only for now",
    "different": "they are about different things",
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
        situations = _situations(evidence, decision)
        if decision.fact and (later := later_words(evidence, decision.fact)):
            shown["later words"] = " ".join(said.text[:400] for said in later)
            situations.append("withdrawn")
        narrow = {
            "situation": one_of([*situations, "unclear"]),
            "action": one_of([decision.action, "skip", "defer"]),
            "maintenance_action": None,  # the option already says which
        }
        answer = self.predict(target=_target(evidence, knowledge, decision), evidence=shown, narrow=narrow)
        action: Action = answer.action
        if answer.situation in _AGAINST and action == decision.action:  # at odds with itself: the safer reading wins
            action = "defer" if answer.situation == "unclear" else "skip"
        reason = answer.situation.replace("_", " ")
        reason = _AGAINST.get(answer.situation, reason if action == decision.action else "the planner saw no need")
        return dspy.Prediction(action=action, situation=answer.situation, reason=reason)


def _situations(evidence: Evidence, decision: Decision) -> list[Situation]:
    """The one that calls for the option, and those that speak against it."""
    if decision.operation == "restore" or decision.action == "calibrate_evaluator":
        return ["change_was_wrong", "different" if evidence.cause == "objected" else "passing_glitch"]
    if decision.maintenance_action == "merge":
        return ["same_job", "different"]
    if decision.action == "archive_skill":
        return ["unused"]
    if evidence.kind == "workflow" or decision.operation == "memory_to_skill":
        return ["routine", "temporary"]
    if decision.operation == "move":
        return ["misplaced"]
    if decision.operation == "deduplicate":
        return ["duplicate", "different"]
    if evidence.failure:
        return ["skill_outdated" if decision.skill else "lasting", "passing_glitch"]
    if evidence.kind == "entry_pair":
        return ["lasting", "temporary", "different"]
    if not (fact := decision.fact):
        return ["skill_outdated"]
    fragment = any(said.id == fact.source and said.fragment for said in evidence.said)
    if fragment and fact.type == "environment_fact" and fact.relation == "new":
        return ["request", "lasting", "temporary"]  # a small model picks it only when it comes first
    return ["lasting", "temporary"]


def _target(evidence: Evidence, knowledge: Knowledge, decision: Decision) -> dict[str, str]:
    target = {}
    for label, name in (("skill", decision.skill), ("other skill", decision.source)):
        if skill := knowledge.skill(name):
            text = shorten(skill.body.strip(), 500) if decision.source else ""
            target[label] = f"{skill.name}: {skill.description[:200]} {text}".strip()
    if decision.match:
        target["it says"] = decision.match.stated
    if evidence.note and decision.fact and decision.operation == "move":
        target["store"] = f"it is in {evidence.note.store}, but its type belongs in {decision.fact.home}"
    return target
