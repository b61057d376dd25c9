"""`calibrate`: search for a challenger to the active overlays, and promote it once the evidence is decisive."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pydantic

from hsi.calibration.cases import PROOF, Case, load_cases, public_cases
from hsi.calibration.pool import Pool
from hsi.calibration.private import read_cases
from hsi.commands.calibrate_results import CalibrateArtifact, CalibrateResult, Tuned
from hsi.commands.harvest import harvest
from hsi.commands.models import for_own_model, require_dspy, routed
from hsi.domain.calibration import Calibration
from hsi.domain.chat import Chat
from hsi.domain.errors import UsageError
from hsi.domain.roles import ROLES, Role
from hsi.domain.settings import Settings
from hsi.domain.value import digest, listed
from hsi.host.models.routes import describe_routes
from hsi.host.runtime import hermes_home
from hsi.host.settings import load_settings
from hsi.resources import data_path
from hsi.store.candidates import (
    CalibrationLine,
    CandidateSet,
    calibration_history,
    candidate_path,
    load_candidate_set,
    record_calibration,
)
from hsi.store.contests import Contest, read_contests, save_contests
from hsi.store.files import first_problem
from hsi.store.lock import run_lock
from hsi.store.outcomes import Outcomes
from hsi.store.overlays import activate, read_overlays
from hsi.store.runs import RunLine, artifact_path, new_run_id, record_run

LEAST_MISTAKES = 3  # chats; a rule that is made from fewer fits only them


def calibrate(
    *,
    dry_run: bool = False,
    from_candidate_set: str | Path | None = None,
    roles: Sequence[Role] | None = None,
    calls: int | None = None,
    minutes: float | None = None,
    chat: Chat | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> CalibrateResult:
    """Runs in the current Hermes home.

    Args:
        dry_run: search and test, but promote nothing.
        from_candidate_set: a saved set to make the challenger, instead of a search.
        roles, calls, minutes: instead of the `calibration` settings.
        chat: a model to use instead of Hermes's routes.
        progress: called with a few words at each step.
    """
    home, settings = hermes_home(), for_own_model(load_settings()) if chat else load_settings()
    roles = None if roles is None else listed(roles)
    given = {name: v for name, v in {"roles": roles, "calls": calls, "minutes": minutes}.items() if v is not None}
    try:
        budget = Calibration.model_validate(settings.calibration.model_dump() | given)
    except pydantic.ValidationError as error:
        raise UsageError(first_problem(error)) from error
    if from_candidate_set and roles:
        raise UsageError("--role does not go with --from-candidate-set, which names its own roles")
    saved = load_candidate_set(from_candidate_set) if from_candidate_set else None
    require_dspy()
    if saved:
        from hsi.signatures import kernel_hash

        saved.require_kernels(kernel_hash())
    with run_lock(home, "calibrate"):
        progress("collecting outcomes and cases")
        outcomes = harvest(home, settings)
        run = _Run(home, settings, budget, dry_run, *read_cases(home, public_cases()))
        return run.record(run.tune(saved, chat, progress), outcomes)


@dataclass
class _Run:
    home: Path
    settings: Settings
    budget: Calibration
    dry_run: bool
    private: list[Case]
    public: list[Case]
    now: float = field(default_factory=lambda: time.time())
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.id = new_run_id(self.now)
        self.overlays = read_overlays(self.home)
        contests = read_contests(self.home)
        # The gate of release 0.1.0 has used these up.
        tested = (
            group for line in calibration_history(self.home) if line.trial and line.gate for group in line.gate.groups
        )
        self.contests = contests.model_copy(update={"used": tuple(dict.fromkeys((*tested, *contests.used)))})

    def tune(self, saved: CandidateSet | None, chat: Chat | None, progress: Callable[[str], None]) -> Tuned:
        labelled = [case for case in self.private if case.expect and case.label in (*PROOF, "suspected")]
        if not saved and self.contests.labels == self._mark(labelled):
            return Tuned(fate="unchanged", reason="no new label since the last run")
        from hsi.commands.tuning import Tuning
        from hsi.signatures import kernel_hash

        active = self.overlays.under(kernel_hash())
        self.notices += active.problems[len(self.overlays.problems) :]
        self._drop_void_tests(active.texts, kernel_hash())
        pool = Pool.of_a_home(self.private, self.budget.roles, self.contests.used)
        mistakes = len({case.group for case in pool.mistakes})
        idle = not (saved or self.contests.challenger)
        searches = idle and mistakes >= LEAST_MISTAKES and self.contests.searched != self._mark(pool.mistakes)
        seed = [case for case in load_cases(data_path("evals/proposal")) if case.role == "evaluator" and case.expect]
        tuning = Tuning(
            self.settings,
            self.budget,
            active.texts,
            self.private,
            self.public,
            self.contests,
            partial(save_contests, self.home),
            progress,
        )
        if idle and not (searches or self.contests.previous):
            tuned = Tuned(fate="unchanged", reason="no new mistake to learn from")
        else:
            tuned = tuning.run(saved, pool if searches else None, seed, chat or routed(self.settings))
        if tuned.fate == "unchanged" and idle and mistakes < LEAST_MISTAKES:
            reason = f"a search needs {LEAST_MISTAKES} corrected chats beside those held out, and has {mistakes}"
            tuned = tuned.model_copy(update={"fate": "insufficient_evidence", "reason": reason})
        self.contests = tuning.contests
        if candidate := tuned.candidate:
            tuned = tuned.model_copy(update={"path": str(candidate.save(candidate_path(self.home, self.id)))})
            if tuned.fate in ("promoted", "restored"):
                tuned = self._take_over(tuned, candidate)
        marks = {"labels": self._mark(labelled) if tuned.finished and not saved else ""}
        if (searches and tuned.finished) or tuned.fate == "promoted":
            marks["searched"] = self._mark(Pool.of_a_home(self.private, self.budget.roles, self.contests.used).mistakes)
        save_contests(self.home, self.contests.model_copy(update=marks))
        if tuned.candidate or tuned.usage.calls or tuned.error:
            self._remember(tuned)
        return tuned

    def _mark(self, cases: Sequence[Case]) -> str:
        """These cases, and all else that a run depends on. Kernels go by their source, to spare importing DSPy."""
        kernels = [path.read_text("utf-8") for path in sorted(data_path("signatures").glob("*.py"))]
        setup = *describe_routes(self.settings).values(), self.budget.model_dump_json(exclude={"minutes"})
        setup += tuple(case.id for case in self.public)  # one that vetoed may have been overridden since
        return digest(
            *setup, *read_overlays(self.home).texts.values(), *kernels, *sorted(case.fingerprint for case in cases)
        )

    def _drop_void_tests(self, active: dict[Role, str], kernel_hash: str) -> None:
        standing = self.contests.challenger or self.contests.previous
        kept = self.contests.against(active if not standing or standing.candidate.kernel_hash == kernel_hash else {})
        if kept != self.contests:
            self.notices.append("the test so far is given up, as the overlays or the kernels have changed since")
        self.contests = kept

    def _take_over(self, tuned: Tuned, candidate: CandidateSet) -> Tuned:
        if self.dry_run:
            return tuned.model_copy(update={"fate": "previewed", "finished": False})
        if read_overlays(self.home).texts != self.overlays.texts:
            return tuned.model_copy(update={"fate": "rejected", "reason": "an overlay was edited during the run"})
        winner = self.contests.previous if tuned.fate == "restored" else self.contests.challenger
        assert winner
        # Overlays calibrated under other kernels were not in the test, and must not come back with the new hash.
        void = [role for role in ROLES if candidate.parents[role] != self.overlays.texts[role]]
        if void:
            activate(self.home, {role: candidate.parents[role] for role in void}, "seed")
        sources = {role: prompt.source for role, prompt in read_overlays(self.home).prompts.items()}
        activate(self.home, candidate.changes, winner.sources or "calibrated", candidate.kernel_hash)
        back = CandidateSet.of(candidate.parents, read_overlays(self.home).texts, candidate.kernel_hash)
        previous = Contest(
            candidate=back, since=self.now, barred=(*winner.barred, *winner.pairs), vetted=True, sources=sources
        )
        self.contests = self.contests.without_challenger().model_copy(
            update={"previous": previous if tuned.fate == "promoted" else None}
        )
        return tuned

    def _remember(self, tuned: Tuned) -> None:
        gate = tuned.candidate.gate if tuned.candidate else None
        pooled = gate.pooled if gate and gate.held_out else None
        line = CalibrationLine(
            at=self.now,
            status="failed" if tuned.error else tuned.fate,
            before=pooled.before / pooled.cases if pooled else None,
            after=pooled.after / pooled.cases if pooled else None,
            roles=tuple(tuned.candidate.changes) if tuned.candidate else (),
            candidate_path=tuned.path,
            gate=gate,
        )
        record_calibration(self.home, line)

    def record(self, tuned: Tuned, outcomes: Outcomes) -> CalibrateResult:
        overlays = read_overlays(self.home)
        result = CalibrateResult.of(
            tuned,
            self.private,
            self.public,
            dry_run=self.dry_run,
            prompts=overlays.prompts,
            challenger=self.contests.challenger.view() if self.contests.challenger else None,
            notices=(*self.overlays.problems, *self.notices, *tuned.notices),
            artifact_path=str(artifact_path(self.home, self.id, "calibrate")),
        )
        shared = {name: getattr(result, name) for name in ("status", "dry_run", "usage", "error")}
        artifact = CalibrateArtifact(**dict(result), outcomes=outcomes.by_episode, unlinked=outcomes.unlinked)
        record_run(self.home, RunLine(id=self.id, at=self.now, command="calibrate", **shared), artifact)
        return result
