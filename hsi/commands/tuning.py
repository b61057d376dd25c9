"""The part of `calibrate` that needs a model: the search, then the trial, within one budget. Imports DSPy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dspy

from hsi.calibration.budget import Purse
from hsi.calibration.cases import Case
from hsi.calibration.pool import Pool, side
from hsi.calibration.search import Search
from hsi.calibration.trial import Trial
from hsi.commands.calibrate_results import Tuned
from hsi.commands.models import context_chars
from hsi.domain.calibration import Calibration, RoleScore
from hsi.domain.chat import Chat
from hsi.domain.errors import UsageError
from hsi.domain.overlay import overlay_problem, tidy
from hsi.domain.roles import Role, RouteKey
from hsi.domain.settings import Settings
from hsi.lm.engine import chat_lm
from hsi.lm.meter import Halt
from hsi.modules.program import SelfImprovement
from hsi.observe.redact import has_secret
from hsi.signatures import kernel_hash
from hsi.store.candidates import CalibrationLine, CandidateSet
from hsi.store.overlays import Overlays


@dataclass
class Tuning:
    settings: Settings
    budget: Calibration
    active: Overlays
    private: Sequence[Case]
    public: Sequence[Case]
    history: Sequence[CalibrationLine]
    model: str

    def __post_init__(self) -> None:
        self.active = self.active.under(kernel_hash())
        self.purse = Purse(self.budget.calls, self.budget.minutes)
        self._search: Search | None = None
        self._trial: Trial | None = None
        self._notices: list[str] = []

    def run(
        self,
        saved: CandidateSet | None,
        roles: Sequence[Role],
        regression_seed: Sequence[Case],
        chat: Chat | Mapping[RouteKey, Chat],
        progress: Callable[[str], None],
    ) -> Tuned:
        """The fate `promoted` here means only that the gate allows it."""

        def report(message: str) -> None:
            progress(f"{message} ({self.purse.usage.calls} of {self.budget.calls} calls)")

        candidate = self._rebased(saved) if saved else None
        seed = [case for case in regression_seed if case.role == "evaluator" and case.expect]
        with dspy.context(lm=chat_lm(chat, self.purse, remember=True), trace=[], disable_history=True):
            try:
                candidate = candidate or self._searched(roles, seed, report)
                trial = self._trial = Trial(candidate, context_chars(self.settings), self.model, self.history, report)
                if candidate.changes:
                    gate = trial.judge(Pool.of(self.private, self.public, candidate.changes))
                    fate, reason = gate.fate, gate.reason
                else:
                    fate, reason = "unchanged", "that set is active already" if saved else "no edit did better"
            except (Halt, KeyboardInterrupt) as halt:
                error = "interrupted" if self.purse.interrupted else str(halt) or "interrupted"
                candidate = candidate or (self._search.result() if self._search else None)
                reason = "the run did not finish, so nothing was promoted"
                return self._tuned(candidate, fate="insufficient_evidence", reason=reason, error=error)
            measured = self._regression(trial, seed) if "evaluator" in (*roles, *candidate.changes) else None
        return self._tuned(candidate, fate=fate, reason=reason, regression=measured)

    def _rebased(self, saved: CandidateSet) -> CandidateSet:
        """Its changes, on top of the set that is active now."""
        saved.require_kernels(kernel_hash())
        for role, text in saved.changes.items():
            if problem := overlay_problem(text) or ("holds a secret" if has_secret(text) else None):
                raise UsageError(f"the candidate's {role} overlay {problem}")
        changes = {role: tidy(text) for role, text in saved.changes.items()}
        rebased = CandidateSet.of(changes, self.active.texts, kernel_hash())
        return rebased.model_copy(update={"explored": saved.explored, "models": saved.models})

    def _searched(self, roles: Sequence[Role], seed: Sequence[Case], report: Callable[[str], None]) -> CandidateSet:
        pool = Pool.of(self.private, self.public, roles)
        report("scoring the active overlays")
        self._search = Search(SelfImprovement(self.active.texts, context_chars(self.settings)), pool, roles, report)
        unseen = sum(side(case.group) == "train" for case in seed) if "evaluator" in roles else 0
        self.purse.reserved = pool.gate_calls + unseen
        candidate = self._search.run(self.purse)
        self.purse.reserved = 0
        self._notices += filter(None, [self._search.stopped])
        return candidate

    def _regression(self, trial: Trial, seed: Sequence[Case]) -> RoleScore | None:
        """For the record: harm on these cases is the gate's business, so a spent budget here changes no verdict."""
        try:
            return trial.score(seed) if seed else None
        except Halt as halt:
            self._notices.append(f"the evaluator's regression seed was not scored: {halt}")
            return None

    def _tuned(self, candidate: CandidateSet | None, **ending: Any) -> Tuned:
        trial, usage = self._trial, self.purse.usage
        if candidate:
            gate = trial.gate if trial else None
            if gate and ending.get("error"):
                gate = gate.model_copy(update={"fate": ending["fate"], "reason": ending["reason"]})
            known = {"gate": gate, "models": usage.models or candidate.models} | (trial.by_case if trial else {})
            candidate = candidate.model_copy(update=known)
            if cut_off := sum(attempt.fate == "cut_off" for attempt in candidate.attempts):
                self._notices.append(f"proposals not used, as the model cut them off or garbled them: {cut_off}")
        return Tuned(
            candidate=candidate,
            usage=usage,
            trial=trial.name if trial else "",
            results=trial.results if trial else {},
            notices=tuple(self._notices),
            **ending,
        )
