"""The one program that `improve` runs, GEPA optimises and the harness scores. It touches no file."""

from collections.abc import Iterator, Mapping

import dspy

from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision, Fact, Proposal
from hsi.domain.evidence import Evidence, Match
from hsi.domain.knowledge import STORES, Knowledge, Note
from hsi.domain.roles import ROLES, Role
from hsi.domain.text import sentences, values
from hsi.evidence import options, triage
from hsi.evidence.attribution import owners
from hsi.evidence.consequences import follow_up
from hsi.guards.check import problems
from hsi.modules.editor import Editor
from hsi.modules.evaluator import Evaluator
from hsi.modules.memory_gap_extractor import MemoryGapExtractor
from hsi.modules.planner import Planner
from hsi.modules.predict import Unparsed
from hsi.modules.target_resolver import TargetResolver
from hsi.modules.tasks.memory import quoted
from hsi.observe.redact import MASK, has_secret, redact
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
            for proposal in self._flow(evidence, knowledge):
                proposals.append(proposal)  # one by one, so that a bad reply keeps those before it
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

    def _flow(self, evidence: Evidence, knowledge: Knowledge) -> Iterator[Proposal]:
        if evidence.kind == "conversation":
            yield from self._conversation(evidence, knowledge)
        elif evidence.kind == "failure":
            yield triage.settle_failure(evidence, knowledge) or self._resolve(evidence, knowledge, None)
        elif evidence.kind == "workflow":
            yield self._home_for_steps(evidence, knowledge, Decision(action="create_skill", operation="steps"))
        elif evidence.kind in ("outcome", "finding"):
            yield self._plan(evidence, knowledge, follow_up(evidence, knowledge))
        elif evidence.note:
            yield options.settle_notes(evidence, knowledge) or self._stored(evidence, evidence.note, knowledge)
        else:
            yield self._plan(evidence, knowledge, options.skills_option(evidence, knowledge))

    def _conversation(self, evidence: Evidence, knowledge: Knowledge) -> Iterator[Proposal]:
        facts = self.memory_gap_extractor(evidence=evidence, knowledge=knowledge).facts
        if not facts:
            yield Proposal(evidence=evidence, bucket="skip", reason="nothing lasting was said")
        for fact in facts:
            proposal = self._fact(evidence, knowledge, fact)
            if proposal.bucket == "apply" and proposal.change:
                knowledge = proposal.change.applied_to(knowledge)
            yield proposal

    def _fact(self, evidence: Evidence, knowledge: Knowledge, fact: Fact) -> Proposal:
        if MASK in fact.text:  # what stood beside a secret is kept only if it is a fact in itself
            rest = " ".join(sentence for sentence in sentences(fact.text) if MASK not in sentence)
            if not values(rest):
                return Proposal(evidence=evidence, bucket="block", reason="a secret is never stored", final=True)
            fact = fact.model_copy(update={"text": rest})
        # Words about a skill's own commands belong in that skill, whatever type they were given.
        if fact.home == "memory" and fact.relation == "new" and owners(fact.text, evidence, knowledge):
            fact = fact.model_copy(update={"type": "tool_observation"})
        if fact.related:
            fact = fact.model_copy(update={"related": options.current(fact.related, knowledge)})
        if settled := triage.settle_fact(evidence, knowledge, fact):
            return settled
        if fact.home == "skill":
            return self._resolve(evidence, knowledge, fact)
        return self._plan(evidence, knowledge, Decision(action="mutate_memory", fact=fact))

    def _stored(self, evidence: Evidence, note: Note, knowledge: Knowledge) -> Proposal:
        note = options.current(note, knowledge)
        other = evidence.other and options.current(evidence.other, knowledge)
        evidence = evidence.model_copy(update={"note": note, "other": other})
        if other:
            return self._plan(evidence, knowledge, options.pair_option(evidence, note, other))
        (fact,) = self.memory_gap_extractor(evidence=evidence, knowledge=knowledge).facts
        option = options.placement(evidence, note, fact, knowledge)
        if isinstance(option, Decision) and option.action == "create_skill":
            return self._home_for_steps(evidence, knowledge, option)
        return self._plan(evidence, knowledge, option)

    def _home_for_steps(self, evidence: Evidence, knowledge: Knowledge, create: Decision) -> Proposal:
        """A new skill only when no existing one could take the steps."""
        holder = triage.holder_of_steps(evidence, knowledge, create)
        if isinstance(holder, Proposal):
            return holder
        match: Match | None = holder or self.target_resolver(evidence=evidence, knowledge=knowledge).match
        into = {"action": "mutate_skill", "maintenance_action": "patch", "skill": match.skill} if match else {}
        return self._plan(evidence, knowledge, create.model_copy(update=into))

    def _resolve(self, evidence: Evidence, knowledge: Knowledge, fact: Fact | None) -> Proposal:
        found = self.target_resolver(evidence=evidence, knowledge=knowledge, fact=fact)
        if found.resolution == "memory_candidate":
            return self._plan(evidence, knowledge, Decision(action="mutate_memory"))
        if found.match:
            option = Decision(
                action="mutate_skill", maintenance_action="patch", skill=found.match.skill, match=found.match, fact=fact
            )
            return self._plan(evidence, knowledge, triage.settle_patch(evidence, knowledge, option) or option)
        if found.resolution == "skip_noise":
            return Proposal(evidence=evidence, bucket="skip", reason="noise")
        decision = Decision(action="defer", fact=fact)
        return Proposal(evidence=evidence, decision=decision, bucket="defer", reason="no skill fits", unmatched=True)

    def _plan(self, evidence: Evidence, knowledge: Knowledge, option: Decision | Proposal) -> Proposal:
        """`option` is a `Proposal` when code has already settled the matter."""
        if isinstance(option, Proposal):
            return option
        if refused := triage.unwritable(evidence, knowledge, option):
            return refused
        plan = self.planner(evidence=evidence, knowledge=knowledge, decision=option)
        if plan.action in ("skip", "defer"):
            decision = option.model_copy(update={"action": plan.action})
            return Proposal(evidence=evidence, decision=decision, bucket=plan.action, reason=plan.reason)
        if plan.action == "calibrate_evaluator":
            reason = "the evaluator accepted a change that did not hold; `calibrate` learns from it"
            return Proposal(evidence=evidence, decision=option, bucket="defer", reason=reason, final=True)
        return self.write(Proposal(evidence=evidence, decision=option, bucket="apply", reason=plan.reason), knowledge)

    def write(self, planned: Proposal, knowledge: Knowledge, feedback: str = "") -> Proposal:
        """Editor, guards, evaluator, with one retry. Given `feedback`, this is already the retry."""
        evidence, decision = planned.evidence, planned.decision
        draft = self.editor(evidence=evidence, knowledge=knowledge, decision=decision, feedback=feedback)
        change, fact = draft.change, decision.fact
        found = problems(change, decision, evidence, knowledge, ignore_caps=True)
        if change.kind == "add" and (known := triage.settle_draft(planned, change.edits[0].added, knowledge)):
            return known
        if found and feedback and change.kind == "add" and fact and fact.store and (quote := quoted(fact, fact.store)):
            change = quote
            if known := triage.settle_draft(planned, change.edits[0].added, knowledge):
                return known
            found = found if problems(change, decision, evidence, knowledge, ignore_caps=True) else []
        proposal = planned.model_copy(update={"change": change, "editor_prompt_chars": draft.prompt_chars})
        if found:
            # A refused change is kept in the run's artifact, which is no place for a secret.
            secret = any(has_secret(f"{edit.before}\n{edit.after}") for edit in change.edits)
            refused = proposal.ended("block", redact("; ".join(found)), change=None if secret else change)
        else:
            review = self.evaluator(evidence=evidence, decision=decision, change=change)
            if review.verdict == "accept":
                return self._fit(proposal, change, knowledge)
            refused = proposal.ended("block", f"the evaluator objects: {review.reason}")
            if review.verdict == "reject":
                return refused
        if feedback or not draft.prompt_chars:
            return refused
        attempt = "\n".join(edit.added for edit in change.edits)
        return self.write(planned, knowledge, f"Your answer “{attempt[:300]}” was refused: {refused.reason}")

    def _fit(self, proposal: Proposal, change: Change, knowledge: Knowledge) -> Proposal:
        """In a full store: make room, else use the external provider, else let the fact wait."""
        after = change.applied_to(knowledge)
        full = next((store for store in STORES if after.room(store) < min(0, knowledge.room(store))), None)
        if full is None:
            return proposal
        try:
            attempts = [self.editor.make_room(change, full, knowledge)]
        except Unparsed:
            attempts = []
        if change.kind == "add":
            elsewhere = Edit(place="external", after=change.edits[0].after)
            attempts.append(Change(kind="add", target="external", edits=(elsewhere,)))
        for attempt in attempts:
            if not problems(attempt, proposal.decision, proposal.evidence, knowledge):
                return proposal.model_copy(update={"change": attempt})
        reason = f"{full} is full; remove an entry, or raise memory.{full}_char_limit in config.yaml"
        return proposal.ended("defer", reason, needs_user=True, waits=True)
