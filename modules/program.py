"""The one program that `improve` runs, GEPA optimises and the harness scores. It touches no file."""

from collections.abc import Iterator, Mapping

import dspy

from hsi.domain.change import Change
from hsi.domain.decision import Decision, Fact, Proposal
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge
from hsi.domain.roles import ROLES, Role
from hsi.evidence.attribution import owners
from hsi.evidence.triage import settle_fact, settle_failure, settle_patch
from hsi.guards.check import problems
from hsi.modules.editor import Editor
from hsi.modules.evaluator import Evaluator
from hsi.modules.memory_gap_extractor import MemoryGapExtractor
from hsi.modules.planner import Planner
from hsi.modules.predict import Unparsed
from hsi.modules.target_resolver import TargetResolver
from hsi.store.overlays import seed_overlays


class SelfImprovement(dspy.Module):
    """Evidence and knowledge in, proposals out.

    Args:
        overlays: guidance by role. A role left out gets the shipped seed.
        context_chars: how much of a skill's text one prompt may hold.

    Example:
        with dspy.context(lm=hsi.model("openai/gpt-5-mini")):
            proposals = SelfImprovement()(evidence=evidence, knowledge=knowledge).proposals
    """

    def __init__(self, overlays: Mapping[Role, str] | None = None, context_chars: int = 4000) -> None:
        super().__init__()
        text = seed_overlays() | dict(overlays or {})
        self.target_resolver = TargetResolver(text["target_resolver"])
        self.memory_gap_extractor = MemoryGapExtractor(text["memory_gap_extractor"])
        self.planner = Planner(text["planner"])
        self.editor = Editor(text["editor"], context_chars)
        self.evaluator = Evaluator(text["evaluator"])

    @property
    def overlays(self) -> dict[Role, str]:
        return {role: getattr(self, role).predict.signature.instructions for role in ROLES}

    def forward(
        self,
        evidence: Evidence,
        knowledge: Knowledge,
        role: Role | None = None,
        decision: Decision | None = None,
        change: Change | None = None,
    ) -> dspy.Prediction:
        """Returns `proposals`: at least one, each made against the knowledge that the earlier ones would leave.

        With `role`, runs that role alone and returns its answer, or `unparsed`. The planner, editor and evaluator
        then need the `decision` on offer, and the evaluator the `change`.
        """
        if role:
            return self._alone(role, evidence, knowledge, decision or Decision(action="skip"), change)
        proposals: list[Proposal] = []
        try:
            proposals.extend(
                self._failure(evidence, knowledge) if evidence.failure else self._said(evidence, knowledge)
            )
        except Unparsed as error:
            proposals.append(Proposal(evidence=evidence, bucket="defer", reason=str(error), undecided=True))
        return dspy.Prediction(proposals=proposals)

    def _alone(
        self, role: Role, evidence: Evidence, knowledge: Knowledge, decision: Decision, change: Change | None
    ) -> dspy.Prediction:
        try:
            match role:
                case "target_resolver":
                    return self.target_resolver(evidence=evidence, knowledge=knowledge, fact=decision.fact)
                case "memory_gap_extractor":
                    return self.memory_gap_extractor(evidence=evidence, knowledge=knowledge)
                case "evaluator":
                    return self.evaluator(evidence=evidence, decision=decision, change=change)
                case _:
                    return getattr(self, role)(evidence=evidence, knowledge=knowledge, decision=decision)
        except Unparsed as error:
            return dspy.Prediction(unparsed=str(error))

    def _failure(self, evidence: Evidence, knowledge: Knowledge) -> Iterator[Proposal]:
        yield settle_failure(evidence, knowledge) or self._resolve(evidence, knowledge, None)

    def _said(self, evidence: Evidence, knowledge: Knowledge) -> Iterator[Proposal]:
        facts = self.memory_gap_extractor(evidence=evidence, knowledge=knowledge).facts
        if not facts:
            yield Proposal(evidence=evidence, bucket="skip", reason="nothing lasting was said")
        for fact in facts:
            proposal = self._fact(evidence, knowledge, fact)
            if proposal.bucket == "apply" and proposal.change:
                knowledge = proposal.change.applied_to(knowledge)
            yield proposal

    def _fact(self, evidence: Evidence, knowledge: Knowledge, fact: Fact) -> Proposal:
        # Words about a skill's own commands belong in that skill, whatever type they were given.
        if fact.home == "memory" and fact.relation == "new" and owners(fact.text, evidence, knowledge):
            fact = fact.model_copy(update={"type": "tool_observation"})
        if settled := settle_fact(evidence, knowledge, fact):
            return settled
        if fact.home == "skill":
            return self._resolve(evidence, knowledge, fact)
        return self._plan(evidence, knowledge, Decision(action="mutate_memory", fact=fact))

    def _resolve(self, evidence: Evidence, knowledge: Knowledge, fact: Fact | None) -> Proposal:
        found = self.target_resolver(evidence=evidence, knowledge=knowledge, fact=fact)
        if found.resolution == "memory_candidate":
            return self._plan(evidence, knowledge, Decision(action="mutate_memory"))
        if found.match:
            option = Decision(
                action="mutate_skill", maintenance_action="patch", skill=found.match.skill, match=found.match, fact=fact
            )
            return settle_patch(evidence, knowledge, option) or self._plan(evidence, knowledge, option)
        if found.resolution == "skip_noise":
            return Proposal(evidence=evidence, bucket="skip", reason="noise")
        decision = Decision(action="defer", fact=fact)
        return Proposal(evidence=evidence, decision=decision, bucket="defer", reason="no skill fits", unmatched=True)

    def _plan(self, evidence: Evidence, knowledge: Knowledge, option: Decision) -> Proposal:
        plan = self.planner(evidence=evidence, knowledge=knowledge, decision=option)
        if plan.action in ("skip", "defer"):
            decision = option.model_copy(update={"action": plan.action})
            return Proposal(evidence=evidence, decision=decision, bucket=plan.action, reason=plan.reason)
        return self.write(Proposal(evidence=evidence, decision=option, bucket="apply", reason=plan.reason), knowledge)

    def write(self, planned: Proposal, knowledge: Knowledge, feedback: str = "") -> Proposal:
        """Editor, guards, evaluator, with one retry. Given `feedback`, this is already the retry."""
        evidence, decision = planned.evidence, planned.decision
        draft = self.editor(evidence=evidence, knowledge=knowledge, decision=decision, feedback=feedback)
        proposal = planned.model_copy(update={"change": draft.change, "editor_prompt_chars": draft.prompt_chars})
        if found := problems(draft.change, decision, evidence, knowledge):
            refused = proposal.ended("block", "; ".join(found))
        else:
            review = self.evaluator(evidence=evidence, decision=decision, change=draft.change)
            if review.verdict == "accept":
                return proposal
            refused = proposal.ended("block", f"the evaluator objects: {review.reason}")
            if review.verdict == "reject":
                return refused
        if feedback:
            return refused
        attempt = "\n".join(edit.added for edit in draft.change.edits)
        return self.write(planned, knowledge, f"Your answer “{attempt[:300]}” was refused: {refused.reason}")
