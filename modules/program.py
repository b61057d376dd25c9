"""The one program that `improve` runs, GEPA optimises and the harness scores. It touches no file."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import dspy

from hsi.compat import transcript_of
from hsi.domain.change import Change
from hsi.domain.decision import Decision, Proposal
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge
from hsi.domain.past import Past
from hsi.domain.roles import ROLES, Role
from hsi.domain.transcript import Transcript
from hsi.modules.alone import alone
from hsi.modules.desk import Desk
from hsi.modules.editor import Editor
from hsi.modules.evaluator import Evaluator
from hsi.modules.flow import Flow
from hsi.modules.memory_gap_extractor import MemoryGapExtractor
from hsi.modules.planner import Planner
from hsi.modules.role import CONTEXT_CHARS
from hsi.modules.target_resolver import TargetResolver
from hsi.modules.writing import Writing


class SelfImprovement(dspy.Module):
    """Chats and knowledge in, proposals out.

    Args:
        overlays: guidance by role. A role left out gets the shipped seed.
        context_chars: how much of a chat or a skill one prompt may hold.

    Example:
        with dspy.context(lm=hsi.model("openai/gpt-5-mini")):
            proposals = SelfImprovement().learn(chats, knowledge).proposals
    """

    def __init__(self, overlays: Mapping[Role, str] | None = None, context_chars: int = CONTEXT_CHARS) -> None:
        super().__init__()
        text = dict(overlays or {})
        self.target_resolver = TargetResolver(text.get("target_resolver"), context_chars)
        self.memory_gap_extractor = MemoryGapExtractor(text.get("memory_gap_extractor"), context_chars)
        self.planner = Planner(text.get("planner"), context_chars)
        self.editor = Editor(text.get("editor"), context_chars)
        self.evaluator = Evaluator(text.get("evaluator"), context_chars)

    @property
    def overlays(self) -> dict[Role, str]:
        return {role: getattr(self, role).overlay for role in ROLES}

    def learn(
        self,
        chats: Sequence[Transcript],
        knowledge: Knowledge,
        upkeep: Sequence[Evidence] = (),
        past: Past | None = None,
    ) -> dspy.Prediction:
        """Returns `proposals`, each made on top of the earlier ones, and the `knowledge` that they would leave."""
        desk = Desk(knowledge, copy.deepcopy(past or Past()))
        self.flow(desk).run(chats, upkeep)
        return dspy.Prediction(proposals=desk.proposals, knowledge=desk.knowledge, bearings=desk.bearings)

    def flow(self, desk: Desk) -> Flow:
        return Flow(self.memory_gap_extractor, self.target_resolver, self.planner, self.editor, self.evaluator, desk)

    def forward(
        self,
        evidence: Evidence,
        knowledge: Knowledge,
        role: Role | None = None,
        decision: Decision | None = None,
        change: Change | None = None,
    ) -> dspy.Prediction:
        """`learn` for one piece of evidence. There is at least one proposal.

        With `role`, runs that role alone and returns its answer, or `unparsed`. The planner, editor and evaluator
        then need the `decision` on offer, and the evaluator the `change`.
        """
        if role:
            return alone(self.flow(Desk(knowledge)), role, evidence, decision or Decision(action="skip"), change)
        if evidence.kind in ("conversation", "failure", "workflow"):
            return dspy.Prediction(proposals=self.learn([transcript_of(evidence)], knowledge).proposals)
        return dspy.Prediction(proposals=self.learn([], knowledge, [evidence]).proposals)

    def write(self, planned: Proposal, knowledge: Knowledge, feedback: str = "") -> Proposal:
        """Editor, guards, evaluator and rehearsal, with one retry. Given `feedback`, this is already the retry."""
        return Writing(self.editor, self.evaluator, knowledge, Past()).finish(planned, feedback)

    def load_state(self, state: dict[str, Any], **options: Any) -> Any:
        """Release 0.1.0 saved one predictor a role, whose overlay served all of the role's jobs."""
        first = {name: state.get(f"{name.partition('.')[0]}.predict") for name, _ in self.named_predictors()}
        return super().load_state({name: saved for name, saved in first.items() if saved} | state, **options)
