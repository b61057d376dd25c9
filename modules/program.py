"""The one program that `improve` runs, GEPA optimises and the harness scores. It touches no file."""

import asyncio
import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import dspy

from hsi.compat import transcript_of
from hsi.domain.change import Change
from hsi.domain.decision import Decision, Proposal
from hsi.domain.errors import UsageError, nearest_word
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge
from hsi.domain.past import Past
from hsi.domain.roles import Role, as_overlays, require_roles
from hsi.domain.transcript import in_order
from hsi.domain.value import Shown, listed
from hsi.modules.alone import alone
from hsi.modules.desk import Desk
from hsi.modules.editor import Editor
from hsi.modules.evaluator import Evaluator
from hsi.modules.flow import Flow
from hsi.modules.inputs import Chats, as_chats, as_knowledge, as_value, without_secrets
from hsi.modules.memory_gap_extractor import MemoryGapExtractor
from hsi.modules.own_roles import OwnRole, ours_in
from hsi.modules.planner import Planner
from hsi.modules.predict import RolePredict
from hsi.modules.role import CONTEXT_CHARS, RoleModule
from hsi.modules.target_resolver import TargetResolver
from hsi.modules.writing import Guard, Writing
from hsi.store.overlays import seed_overlays

KINDS: dict[Role, type[RoleModule]] = {
    kind.role: kind for kind in (TargetResolver, MemoryGapExtractor, Planner, Editor, Evaluator)
}
AnyRole = Callable[..., Any] | None


class Learned(Shown, dspy.Prediction):
    """Has `proposals`, `knowledge` and `bearings`."""

    __repr__ = Shown.__str__


class SelfImprovement(dspy.Module):
    """Chats and knowledge in, proposals out.

    Args:
        overlays: guidance by role. A role left out gets the shipped seed, or keeps its own.
        context_chars: how much of a chat or a skill one prompt may hold.
        target_resolver, memory_gap_extractor, planner, editor, evaluator: a module to take that role.
        guards: further checks. Each takes a `Change` and the `Knowledge`, and returns why it objects, or None.

    Example:
        dspy.configure(lm=dspy.LM("openai/gpt-5-mini"))
        proposals = SelfImprovement().learn(chats, knowledge).proposals
    """

    guards: Sequence[Guard] = ()  # programs that release 0.1.0 pickled have neither of these
    context_chars = CONTEXT_CHARS

    def __init__(
        self,
        overlays: Mapping[Role, str] | None = None,
        context_chars: int = CONTEXT_CHARS,
        *,
        target_resolver: AnyRole = None,
        memory_gap_extractor: AnyRole = None,
        planner: AnyRole = None,
        editor: AnyRole = None,
        evaluator: AnyRole = None,
        guards: Sequence[Guard] = (),
        **misspelt: NoReturn,
    ) -> None:
        super().__init__()
        for name in misspelt:
            valid = (*KINDS, "overlays", "context_chars", "guards")
            raise UsageError(f"SelfImprovement takes no `{name}`; {nearest_word(name, valid)}")
        self.context_chars, self.guards = context_chars, tuple(listed(guards))
        if not all(map(callable, self.guards)):
            raise UsageError("`guards` takes functions of a change and the knowledge")
        self._spare: dict[Role, str] = {}  # the overlays of roles that hold none of our predictors
        given = (target_resolver, memory_gap_extractor, planner, editor, evaluator)
        for (role, kind), module in zip(KINDS.items(), given, strict=True):
            if isinstance(module, type) or not (module is None or callable(module)):
                raise UsageError(f"`{role}` takes a module, as in {role}=hsi.{kind.__name__}(), and got {module!r:.80}")
            if isinstance(module, dspy.Predict | dspy.ChainOfThought):
                raise UsageError(f"`{role}` takes a whole role; a predictor goes in hsi.{kind.__name__}()'s `.predict`")
            setattr(self, role, kind(None, context_chars) if module is None else module)
        self._set(overlays or {})

    @property
    def overlays(self) -> dict[Role, str]:
        ours = {role: ours_in(getattr(self, role), kind) for role, kind in KINDS.items()}
        return {role: one.overlay if one else self._spare_overlay(role) for role, one in ours.items()}

    def with_overlays(self, overlays: Mapping[Role, str]) -> "SelfImprovement":
        """A copy of this program, with the same roles and guards."""
        program: SelfImprovement = self.deepcopy()
        program._set(overlays)
        return program

    def default_lm(self) -> dspy.BaseLM | None:
        """For calls that belong to none of the predictors, such as GEPA's reflection."""
        return dspy.settings.lm or next((predictor.lm for predictor in self.predictors() if predictor.lm), None)

    def with_lms(self, wrapped: Callable[[dspy.BaseLM], dspy.BaseLM]) -> "SelfImprovement":
        """An LM from `set_lm` wins over the context's, so it must be wrapped too if its calls are to be counted."""
        if not any(own := [predictor.lm for predictor in self.predictors()]):
            return self
        program: SelfImprovement = self.deepcopy()
        for predictor, lm in zip(program.predictors(), own, strict=True):
            predictor.lm = lm and wrapped(lm)
        return program

    def learn(
        self,
        chats: Chats,
        knowledge: Knowledge | None = None,
        upkeep: Sequence[Evidence] = (),
        past: Past | None = None,
        *,
        num_threads: int = 1,
    ) -> dspy.Prediction:
        """Returns `proposals`, each made on top of the earlier ones, and the `knowledge` that they would leave.

        Up to `num_threads` calls read chats at once, with the same result.
        """
        return self(chats=chats, knowledge=knowledge, upkeep=upkeep, past=past, num_threads=num_threads)

    def forward(
        self,
        evidence: Evidence | None = None,
        knowledge: Knowledge | None = None,
        role: Role | None = None,
        decision: Decision | None = None,
        change: Change | None = None,
        *,
        chats: Chats | None = None,
        upkeep: Sequence[Evidence] = (),
        past: Past | None = None,
        num_threads: int = 1,
    ) -> dspy.Prediction:
        """With `chats`, as `learn`. With one piece of `evidence` instead, there is at least one proposal.

        With `role`, runs that role alone on the evidence and returns its answer, or `unparsed`. The planner, editor
        and evaluator then need the `decision` on offer, and the evaluator the `change`.
        """
        if not isinstance(past or Past(), Past):
            raise UsageError(f"`past` takes an hsi.domain.past.Past, and not {type(past).__name__}")
        desk = Desk(as_knowledge(knowledge), copy.deepcopy(past or Past()), num_threads)
        if chats is None and evidence is None:
            raise UsageError("give the program `chats`, or one piece of `evidence`")
        if chats is None and (role or isinstance(evidence, Evidence | Mapping)):
            evidence = as_value(Evidence, evidence, "evidence")
            if role:
                require_roles([role])
                decision = as_value(Decision, decision or {"action": "skip"}, "decision")
                return alone(self.flow(desk), role, evidence, decision, change and as_value(Change, change, "change"))
            chats, upkeep = ([transcript_of(evidence)], upkeep) if evidence.is_chat else ([], [evidence])
        given: Any = evidence if chats is None else chats  # chats may come first, in the place of evidence
        upkeep = [without_secrets(as_value(Evidence, one, "upkeep")) for one in listed(upkeep)]
        self.flow(desk).run(list(in_order(as_chats(given))), upkeep)
        return Learned(proposals=desk.proposals, knowledge=desk.knowledge, bearings=desk.bearings)

    async def aforward(self, *args: Any, **inputs: Any) -> dspy.Prediction:
        return await asyncio.to_thread(self.forward, *args, **inputs)

    def flow(self, desk: Desk) -> Flow:
        roles: dict[Role, Any] = {role: getattr(self, role) for role in KINDS}
        for role, kind in KINDS.items():
            if type(roles[role]) is not kind:
                roles[role] = OwnRole(
                    roles[role], kind, self._spare_overlay(role), self.context_chars, self.default_lm()
                )
        extractor, resolver = roles["memory_gap_extractor"], roles["target_resolver"]
        return Flow(extractor, resolver, roles["planner"], roles["editor"], roles["evaluator"], desk, self.guards)

    def write(self, planned: Proposal, knowledge: Knowledge, feedback: str = "") -> Proposal:
        """Editor, guards, evaluator and rehearsal, with one retry. Given `feedback`, this is already the retry."""
        planned, knowledge = as_value(Proposal, planned, "planned"), as_knowledge(knowledge)
        flow = self.flow(Desk(knowledge))
        return Writing(flow.editor, flow.evaluator, knowledge, Past(), self.guards).finish(planned, feedback)

    def load_state(self, state: dict[str, Any], **options: Any) -> Any:
        """Release 0.1.0 saved one predictor a role, whose overlay served all of the role's jobs."""
        ours = [name for name, predictor in self.named_predictors() if isinstance(predictor, RolePredict)]
        first = {name: state.get(f"{name.partition('.')[0]}.predict") for name in ours}
        return super().load_state({name: saved for name, saved in first.items() if saved} | state, **options)

    def _spare_overlay(self, role: Role) -> str:
        return self.__dict__.get("_spare", {}).get(role) or seed_overlays()[role]

    def _set(self, overlays: Mapping[Role, str]) -> None:
        for role, text in as_overlays(overlays).items():
            if text and (ours := ours_in(getattr(self, role), KINDS[role])):
                ours.overlay = text
            elif text:
                self._spare = self.__dict__.get("_spare", {}) | {role: text}
