import dspy

from hsi.domain.decision import Fact, Resolution
from hsi.domain.evidence import Evidence, Match
from hsi.domain.knowledge import Knowledge
from hsi.evidence.attribution import SHORTLIST, failure_matches, text_matches
from hsi.modules.brief import brief
from hsi.modules.predict import RolePredict, one_of
from hsi.signatures.target_resolver import ResolveTarget


class TargetResolver(dspy.Module):
    """Picks the editable skill that a failure, a procedure or a fact about one belongs to."""

    def __init__(self, overlay: str) -> None:
        super().__init__()
        self.predict = RolePredict("target_resolver", ResolveTarget, overlay)

    def forward(self, evidence: Evidence, knowledge: Knowledge, fact: Fact | None = None) -> dspy.Prediction:
        """Returns `resolution`, and the `match` when it attaches."""
        if evidence.failure:
            matches = failure_matches(evidence, knowledge)
        else:
            matches = text_matches(fact.text if fact else evidence.trusted, evidence, knowledge)
        offered: dict[str, Match] = {}
        shown: dict[str, str] = {}
        for match in matches:
            skill = knowledge.skill(match.skill)
            if skill and skill.editable and len(offered) < SHORTLIST:
                offered[skill.name] = match
                shown[skill.name] = skill.description[:200] + (f" It says: {match.stated}" if match.stated else "")
        legal: list[Resolution] = ["attach_existing_skill"] if offered else []
        # One slip is no fact about the machine; the same slip in several chats is.
        if evidence.recurs:
            legal.append("memory_candidate")
        if not legal:
            return dspy.Prediction(resolution="unresolved", match=None)
        legal += ["unresolved", "skip_noise"] if evidence.failure else ["unresolved"]
        narrow = {"skill": one_of([*offered, "none"]), "resolution": one_of(legal)}
        answer = self.predict(evidence=brief(evidence, fact), skills=shown, narrow=narrow)
        if answer.resolution != "attach_existing_skill":
            return dspy.Prediction(resolution=answer.resolution, match=None)
        chosen = offered.get(answer.skill)
        return dspy.Prediction(resolution=answer.resolution if chosen else "unresolved", match=chosen)
