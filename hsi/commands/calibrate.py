"""`calibrate`: search for better overlays, and promote them only if the gate finds a gain."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pydantic

from hsi import __version__
from hsi.calibration.cases import Case, load_cases, public_cases
from hsi.calibration.gate import Sample
from hsi.calibration.harvest import from_episode, from_proposal
from hsi.calibration.pool import Pool
from hsi.calibration.private import read_cases, update_harvest
from hsi.commands.calibrate_results import CalibrateArtifact, CalibrateResult, Tuned
from hsi.commands.models import require_dspy, routed
from hsi.commands.outcomes import refresh_outcomes
from hsi.commands.results import ImproveArtifact
from hsi.domain.calibration import Calibration
from hsi.domain.chat import Chat
from hsi.domain.errors import HsiError, UsageError
from hsi.domain.outcome import Outcome
from hsi.domain.roles import ROLES, Role
from hsi.domain.settings import Settings
from hsi.domain.value import digest
from hsi.host.knowledge.snapshot import read_knowledge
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
from hsi.store.files import first_problem, load, runtime_dir
from hsi.store.ledger import Ledger
from hsi.store.lock import run_lock
from hsi.store.outcomes import Outcomes
from hsi.store.overlays import activate, read_overlays
from hsi.store.runs import RunLine, artifact_path, new_run_id, record_run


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
        from_candidate_set: a saved set to put through the gate, instead of a search.
        roles, calls, minutes: instead of the `calibration` settings.
        chat: a model to use instead of Hermes's routes.
        progress: called with a few words at each step.
    """
    home, settings = hermes_home(), load_settings()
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
        notices: list[str] = []
        outcomes = _harvest(home, settings, notices)
        run = _Run(home, settings, budget, dry_run, *read_cases(home, public_cases()), notices=notices)
        return run.record(run.tune(saved, chat, progress), outcomes)


def _harvest(home: Path, settings: Settings, notices: list[str]) -> Outcomes:
    knowledge = read_knowledge(settings)
    outcomes = refresh_outcomes(home, settings, knowledge)
    decided = [
        case
        for episode in Ledger(home).episodes()
        for case in from_episode(episode, outcomes.by_episode.get(episode.id, Outcome()), knowledge)
    ]
    left: list[Case] = []
    for path in sorted((runtime_dir(home) / "runs").glob("*-improve.json")):
        try:
            artifact = load(path, ImproveArtifact)
        except HsiError as error:  # one damaged artifact costs only its own cases
            notices.append(str(error))
            continue
        for proposal in artifact.proposals if artifact else ():
            if proposal.bucket != "apply" or proposal.decision.action == "calibrate_evaluator":
                left += from_proposal(proposal, knowledge)
    update_harvest(home, decided, left)
    return outcomes


@dataclass
class _Run:
    home: Path
    settings: Settings
    budget: Calibration
    dry_run: bool
    private: list[Case]
    public: list[Case]
    now: float = field(default_factory=time.time)
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.id = new_run_id(self.now)
        self.overlays = read_overlays(self.home)
        self.history = calibration_history(self.home)
        self.model = digest(*describe_routes(self.settings).values(), str(self.settings.context_tokens))

    def mark(self) -> str:
        """Everything that a search depends on. The kernels go by their source, as hashing them imports DSPy."""
        cases = sorted(case.fingerprint for case in (*self.private, *self.public) if case.expect)
        kernels = [path.read_text("utf-8") for path in sorted(data_path("signatures").glob("*.py"))]
        overlays = read_overlays(self.home).texts.values()
        return digest(__version__, self.model, self.budget.model_dump_json(), *overlays, *kernels, *cases)

    def tune(self, saved: CandidateSet | None, chat: Chat | None, progress: Callable[[str], None]) -> Tuned:
        mark, roles = self.mark(), list[Role]()
        earlier = [line for line in self.history if line.mark == mark]
        candidate = saved
        if not saved:
            if any(line.finished for line in earlier):
                return Tuned(fate="unchanged", reason="no new cases since the last run")
            # A preview or an interrupted gate left a candidate. Searching again would only wear the held-out cases.
            waiting = [line.candidate_path for line in earlier if line.roles and Path(line.candidate_path).is_file()]
            candidate = load_candidate_set(waiting[-1]) if waiting else None
        if not candidate:
            roles = self._affordable_roles()
            if problem := self._why_no_search(roles):
                return Tuned(fate="insufficient_evidence", reason=problem)
        from hsi.commands.tuning import Tuning

        tuning = Tuning(self.settings, self.budget, self.overlays, self.private, self.public, self.history, self.model)
        seed = load_cases(folder) if (folder := data_path("evals/proposal")).is_dir() else []
        tuned = tuning.run(candidate, roles, seed, chat or routed(self.settings), progress)
        self.notices += tuning.active.problems[len(self.overlays.problems) :]
        path = candidate_path(self.home, self.id)
        if tested := tuned.candidate:
            tested.save(path)
            tuned = tuned.model_copy(update={"path": str(path)})
            if tuned.fate == "promoted":
                tuned = self._promote(tuned, tested)
        # A set from elsewhere says nothing about what a search would find.
        self._remember(tuned, "" if saved else self.mark() if tuned.fate == "promoted" else mark)
        return tuned

    def _affordable_roles(self) -> list[Role]:
        """Those with most cases of the user's own first, for as long as the budget also covers their gate."""
        own = [case.role for case in self.private if case.expect]
        chosen: list[Role] = []
        for role in sorted(dict.fromkeys(self.budget.roles), key=lambda role: -own.count(role)):
            if Pool.of(self.private, self.public, [*chosen, role]).least_calls <= self.budget.calls:
                chosen.append(role)
        if chosen and (left := [role for role in self.budget.roles if role not in chosen]):
            self.notices.append(f"{self.budget.calls} calls do not also cover: {', '.join(left)}")
        return chosen

    def _why_no_search(self, roles: list[Role]) -> str:
        if not roles:
            least = min(Pool.of(self.private, self.public, [role]).least_calls for role in self.budget.roles)
            return f"{self.budget.calls} calls do not cover a search and its gate; give --calls {least} or more"
        pool = Pool.of(self.private, self.public, roles)
        if not pool.train:
            return "there are no labelled training cases"
        sample = Sample.of(pool.held_out, self.history)
        if not sample.can_pass:
            return f"{len(sample.groups)} held-out chats cannot show a gain at level {sample.level:.3g}; more must come"
        return ""

    def _promote(self, tuned: Tuned, candidate: CandidateSet) -> Tuned:
        if self.dry_run:
            return tuned.model_copy(update={"fate": "previewed"})
        if read_overlays(self.home).texts != self.overlays.texts:
            return tuned.model_copy(update={"fate": "rejected", "reason": "an overlay was edited during the run"})
        # Overlays calibrated under other kernels were not in the trial, and must not come back with the new hash.
        void = [role for role in ROLES if candidate.parents[role] != self.overlays.texts[role]]
        if void:
            activate(self.home, {role: candidate.parents[role] for role in void}, "seed")
        activate(self.home, candidate.changes, "calibrated", candidate.kernel_hash)
        return tuned

    def _remember(self, tuned: Tuned, mark: str) -> None:
        gate = tuned.candidate.gate if tuned.candidate else None
        pooled = gate.pooled if gate and gate.held_out else None
        line = CalibrationLine(
            at=self.now,
            status="failed" if tuned.error else tuned.fate,
            before=pooled.before / pooled.cases if pooled else None,
            after=pooled.after / pooled.cases if pooled else None,
            roles=tuple(tuned.candidate.changes) if tuned.candidate else (),
            mark=mark,
            finished=not (self.dry_run or tuned.error),
            candidate_path=tuned.path,
            trial=tuned.trial,
            gate=gate,
            results=tuned.results,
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
            notices=(*self.overlays.problems, *self.notices, *tuned.notices),
            artifact_path=str(artifact_path(self.home, self.id, "calibrate")),
        )
        shared = {name: getattr(result, name) for name in ("status", "dry_run", "usage", "error")}
        artifact = CalibrateArtifact(**dict(result), outcomes=outcomes.by_episode, unlinked=outcomes.unlinked)
        record_run(self.home, RunLine(id=self.id, at=self.now, command="calibrate", **shared), artifact)
        return result
