"""The part of `calibrate` that needs a model: the tests, and the search, within one budget. Imports DSPy."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import dspy

from hsi.calibration.budget import Purse
from hsi.calibration.cases import PROOF, Case
from hsi.calibration.pool import Pool, calls_for, side, untested
from hsi.calibration.search import Search
from hsi.calibration.trial import Trial, Veto
from hsi.commands.calibrate_results import Tuned
from hsi.commands.models import context_chars
from hsi.domain.calibration import Calibration, Fate, RoleScore
from hsi.domain.errors import UsageError
from hsi.domain.overlay import overlay_problem, tidy
from hsi.domain.roles import Role
from hsi.domain.settings import Settings
from hsi.lm.engine import Model, chat_lm
from hsi.lm.meter import BudgetSpent, Halt
from hsi.modules.program import SelfImprovement
from hsi.observe.redact import has_secret
from hsi.signatures import kernel_hash
from hsi.store.candidates import CandidateSet
from hsi.store.contests import Contest, Contests

REPAIRS = 2  # further searches, each with the cases that vetoed the last candidate
_SHOWN_VETOES = 6


@dataclass
class Tuning:
    """`contests` is kept up to date, and handed to `save`, after every step."""

    settings: Settings
    budget: Calibration
    active: dict[Role, str]
    private: Sequence[Case]
    public: Sequence[Case]
    contests: Contests
    save: Callable[[Contests], None]
    progress: Callable[[str], None]
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.purse = Purse(self.budget.calls, self.budget.minutes)
        self._guards = [*self.public, *(case for case in self.private if case.label not in (*PROOF, "suspected"))]
        self._trial: Trial | None = None

    def run(self, saved: CandidateSet | None, pool: Pool | None, seed: Sequence[Case], chat: Model) -> Tuned:
        """Searches in `pool`, if given. The fates `promoted` and `restored` mean only that the gate allows it."""
        if saved:
            self._enter(self._rebased(saved))
        with dspy.context(lm=chat_lm(chat, self.purse, remember=True), trace=[], disable_history=True):
            try:
                return self._night(saved is not None, pool, seed)
            except (Halt, KeyboardInterrupt) as halt:
                reason, why = "the run did not finish, and the next one goes on from here", str(halt) or "interrupted"
                spent = isinstance(halt, BudgetSpent) and not self.purse.interrupted
                self.notices += [why] * spent
                tuned = self._tuned("insufficient_evidence", reason, self.contests.challenger)
                return tuned.model_copy(update={"error": "" if spent else why, "finished": False})

    def _night(self, given: bool, pool: Pool | None, seed: Sequence[Case]) -> Tuned:
        if previous := self.contests.previous:
            previous = self._test("previous", previous)
            if previous.standing.decisive:
                return self._tuned("restored", f"the earlier overlays did {previous.standing.summary}", previous)
            if previous.standing.hopeless:
                self._update(previous=None)
        if pool:
            self._search(self.active, pool)
        if not self.contests.challenger:
            return self._tuned(
                "unchanged",
                "that set is active already"
                if given
                else "no edit did better"
                if pool
                else "the active overlays stand",
            )
        veto = self._vet()
        for _ in range(REPAIRS):
            if not (veto and pool):
                break
            pool, vetoed = pool.plus(veto.cases[:_SHOWN_VETOES]), self._challenger.candidate
            self._search(vetoed.overlays, pool)
            if self._challenger.candidate.id == vetoed.id:
                break
            veto = self._vet()
        challenger = self._challenger
        if veto:
            return self._dropped(challenger, veto.reason, new_harm=[case.id for case in veto.cases if veto.harmful])
        challenger = self._test("challenger", challenger)
        standing = challenger.standing
        if standing.hopeless:
            return self._dropped(challenger, f"the challenger did {standing.summary}, and is dropped")
        if not standing.decisive:
            return self._tuned(
                "insufficient_evidence", f"the challenger stands: {challenger.view().summary}", challenger
            )
        measured = self._regression(seed) if "evaluator" in challenger.candidate.changes else None
        tuned = self._tuned("promoted", f"the challenger did {standing.summary}", challenger)
        return tuned.model_copy(update={"regression": measured})

    @property
    def _challenger(self) -> Contest:
        assert self.contests.challenger
        return self.contests.challenger

    def _update(self, **fields: object) -> None:
        self.contests = self.contests.model_copy(update=fields)
        self.save(self.contests)

    def _report(self, message: str) -> None:
        self.progress(f"{message} ({self.purse.usage.calls} of {self.budget.calls} calls)")

    def _rebased(self, saved: CandidateSet) -> CandidateSet:
        """Its changes, on top of the set that is active now. Its maker may have seen any chat that is not held out."""
        for role, text in saved.changes.items():
            if problem := overlay_problem(text) or ("holds a secret" if has_secret(text) else None):
                raise UsageError(f"the candidate's {role} overlay {problem}")
        rebased = CandidateSet.of(
            {role: tidy(text) for role, text in saved.changes.items()}, self.active, kernel_hash()
        )
        seen = (*saved.made_from, *(case.group for case in self.private if side(case.group) != "held_out"))
        return rebased.model_copy(update={"explored": saved.explored, "models": saved.models, "made_from": seen})

    def _enter(self, candidate: CandidateSet) -> None:
        standing = self.contests.challenger
        if candidate.changes and not (standing and standing.candidate.id == candidate.id):
            if standing and standing.pairs:
                self.notices.append(f"the standing challenger is given up, after it did {standing.standing.summary}")
            self.contests, self._trial = self.contests.without_challenger(), None
            barred = tuple(dict.fromkeys((*candidate.made_from, *self.contests.used)))
            self._update(challenger=Contest(candidate=candidate, since=time.time(), barred=barred))

    def _search(self, start: dict[Role, str], pool: Pool) -> None:
        self._report("scoring the overlays")
        program, threads = SelfImprovement(start, context_chars(self.settings)), self.settings.parallel_calls
        search = Search(program, pool, self.budget.roles, self._report, self.budget.proposer, threads)
        self.purse.reserved = int(min(self.budget.calls // 3, calls_for(self._guards)))
        try:
            search.run(self.purse)
        finally:  # after a halt too, the best so far stands
            self.purse.reserved, found = 0, search.result()
            trace = {name: getattr(found, name) for name in ("explored", "attempts", "made_from")}
            self._enter(CandidateSet.of(found.overlays, self.active, kernel_hash()).model_copy(update=trace))
            self.notices += filter(None, [search.stopped])
            if cut_off := sum(attempt.fate == "cut_off" for attempt in found.attempts):
                self.notices.append(f"proposals not used, as the model cut them off or garbled them: {cut_off}")

    def _trial_of(self, contest: Contest) -> Trial:
        return Trial(contest.candidate, context_chars(self.settings), self.settings.parallel_calls, self._report)

    def _vet(self) -> Veto | None:
        contest = self._challenger
        self._trial = self._trial_of(contest)
        checked = dict(contest.vetting)
        try:
            veto = None if contest.vetted else self._trial.veto(self._guards, checked)
        finally:  # or a budget below the veto's cost would be spent on the same cases every night
            self._update(challenger=contest.model_copy(update={"vetting": checked}))
        if not veto:
            self._update(challenger=contest.model_copy(update={"vetted": True, "vetting": {}}))
        return veto

    def _test(self, name: str, contest: Contest) -> Contest:
        trial = self._trial if self._trial and name == "challenger" else self._trial_of(contest)
        for further in trial.rounds(contest, untested(self.private, contest)):
            self._update(**{name: (contest := further)})
        return contest

    def _regression(self, seed: Sequence[Case]) -> RoleScore | None:
        """For the record: harm on these cases is the veto's business, so a spent budget here changes no verdict."""
        try:
            return self._trial.score(seed) if self._trial and seed else None
        except Halt as halt:
            self.notices.append(f"the evaluator's regression seed was not scored: {halt}")
            return None

    def _dropped(self, contest: Contest, reason: str, **more: object) -> Tuned:
        self.contests = self.contests.without_challenger()
        self._update()
        return self._tuned("rejected", reason, contest, **more)

    def _tuned(self, fate: Fate, reason: str, contest: Contest | None = None, **more: object) -> Tuned:
        usage, candidate = self.purse.usage, None
        if contest:
            known = {
                "gate": contest.gate(fate=fate, reason=reason, **more),
                "models": usage.models or contest.candidate.models,
            }
            candidate = contest.candidate.model_copy(update=known | (self._trial.by_case if self._trial else {}))
        return Tuned(fate=fate, reason=reason, candidate=candidate, usage=usage, notices=tuple(self.notices))
