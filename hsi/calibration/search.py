"""One `dspy.GEPA` run over the whole program. It never sees a held-out case."""

import contextlib
import functools
import io
import logging
import random
import signal
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any
from unittest import mock

import dspy
import gepa.core.engine

from hsi.calibration.budget import Purse, SearchSpent
from hsi.calibration.cases import Case
from hsi.calibration.copying import Particulars
from hsi.calibration.metric import RIGHT, expects_action, feedback_for, grade
from hsi.calibration.pool import Pool
from hsi.calibration.proposer import WANTED, Proposer, overlay_in, role_of
from hsi.calibration.reflection import Reflection
from hsi.domain.calibration import Explored, Proposing
from hsi.domain.overlay import overlay_hash
from hsi.domain.roles import Role
from hsi.modules.adapter import render_inputs
from hsi.modules.desk import ready_for_threads
from hsi.modules.predict import RolePredict
from hsi.modules.program import SelfImprovement
from hsi.modules.role import sections
from hsi.signatures import KERNELS, kernel_hash
from hsi.store.candidates import CandidateSet
from hsi.text.words import both_ends, shorten

BATCH = 8
PATIENCE = 4  # rounds for each role without a better candidate
_SHOWN_CHARS = 2400  # of one call's inputs


def example(case: Case) -> dspy.Example:
    return dspy.Example(case=case, **case.inputs).with_inputs(*case.inputs)


def weights(cases: Sequence[Case]) -> dict[str, float]:
    """What a mistake on each case costs. Those that expect no action never outweigh the rest, or idling would pay."""
    counts = Counter((case.role, expects_action(case)) for case in cases)
    return {
        case.id: 1.0 if expects_action(case) else min(1.0, (counts[case.role, True] or 1) / counts[case.role, False])
        for case in cases
    }


class Search:
    """Also GEPA's sampler, selectors and stopper, which all need the same few facts."""

    def __init__(
        self,
        program: SelfImprovement,
        pool: Pool,
        roles: Collection[Role],
        progress: Callable[[str], None],
        proposer: Proposing = "reflection",
        threads: int = 1,
    ) -> None:
        self.program, self.roles, self.progress, self.threads = program, roles, progress, threads
        self.train, self.validation = pool.train, pool.validation or pool.train
        self.weights = weights([*pool.train, *pool.validation])
        kernels = (kernel.instructions for jobs in KERNELS.values() for kernel in jobs.values())
        particulars = Particulars(pool.train, "\n".join([*kernels, *program.overlays.values()]))
        self.proposer = Reflection(particulars) if proposer == "reflection" else Proposer(particulars)
        self.stopped = ""
        # By job, such as `editor.patch`: what GEPA calls its predictor, which may lie deeper in a role of one's own.
        self._components = {job: name for name, predictor in program.named_predictors() if (job := _job(predictor))}
        self._random = random.Random(0)
        self._passed: dict[str, bool] = {}  # under the best candidate, as far as is known
        # Rounds since the last gain, by the cases' role and by the role rewritten.
        self._tried: Counter[str] = Counter()
        self._state: Any = None
        self._round = self._last_gain = 0
        self._best = -1

    def run(self, purse: Purse) -> CandidateSet:
        optimiser = dspy.GEPA(
            metric=self.metric,
            max_metric_calls=10**9,  # it counts cases; the purse counts model calls
            reflection_minibatch_size=None,
            instruction_proposer=self.propose,
            component_selector=self.at_fault,
            candidate_selection_strategy=self,
            use_merge=False,
            num_threads=self.threads,
            gepa_kwargs={"batch_sampler": self, "stop_callbacks": [self.should_stop]},
        )
        ready_for_threads()
        try:
            with _quiet(), _interruptible(purse):
                trainset, valset = list(map(example, self.train)), list(map(example, self.validation))
                optimiser.compile(self.program, trainset=trainset, valset=valset)
        except SearchSpent as spent:
            self.stopped = str(spent)
        return self.result()

    def result(self) -> CandidateSet:
        """The best so far, even after a halt."""
        state, start = self._state, self.program.overlays
        candidates = map(self._by_job, state.program_candidates if state else [])
        texts = [{role: overlay_in(candidate, role, start[role]) for role in start} for candidate in candidates]
        explored = tuple(
            Explored(
                hashes={role: overlay_hash(text) for role, text in overlays.items()},
                parents=tuple(parent for parent in state.parent_program_for_candidate[i] if parent is not None),
                validation={self.validation[n].id: s for n, s in state.prog_candidate_val_subscores[i].items()},
            )
            for i, overlays in enumerate(texts)
        )
        best = CandidateSet.of(texts[self.select_candidate_idx(state)] if state else start, start, kernel_hash())
        seen = tuple(dict.fromkeys(case.group for case in (*self.train, *self.validation)))
        return best.model_copy(
            update={"explored": explored, "attempts": tuple(self.proposer.attempts), "made_from": seen}
        )

    def metric(
        self, gold: Any, pred: Any, trace: Any = None, pred_name: str | None = None, pred_trace: Any = None
    ) -> dspy.Prediction:
        case, result = gold.case, grade(gold.case, pred)
        score = 1.0 if result.passed else 1.0 - self.weights[case.id] * (1 - result.progress)
        if not pred_name:
            return dspy.Prediction(score=score, feedback=RIGHT)
        verdict = feedback_for(case, result, role_of(pred_name))
        calls = [(given, answer) for one, given, answer in trace if self._components.get(_job(one)) == pred_name]
        if result.right and verdict.startswith("Wrong"):  # shown its own wrong answer, a small model repeats it
            shown = both_ends(render_inputs(calls[0][0]), _SHOWN_CHARS) if calls else ""
            return dspy.Prediction(score=score, feedback=f"{shown}\n{verdict}{WANTED}{result.right}")
        shown = "\n".join(
            f"{both_ends(render_inputs(given), _SHOWN_CHARS)}\nAnswered: {_plain(answer)}"
            for given, answer in calls[-2:]
        )
        return dspy.Prediction(score=score, feedback=f"{shown}\n{verdict}")

    def propose(
        self, candidate: dict[str, str], reflective_dataset: Mapping[str, Any], components_to_update: list[str]
    ) -> dict[str, str]:
        texts = {}
        for job, name in self._components.items():
            examples = [row["Feedback"] for row in reflective_dataset.get(name, ())]
            if name in components_to_update and (text := self.proposer(job, self._by_job(candidate), examples)):
                texts[name] = text
        return texts

    def select_candidate_idx(self, state: Any) -> int:
        """The best on validation. A tie goes to the later one, which gained in training, so that rules add up."""
        scores = state.program_full_scores_val_set
        return max(range(len(scores)), key=lambda index: (round(scores[index], 9), index))

    def next_minibatch_ids(self, loader: Any, state: Any) -> list[int]:
        """One role's cases: some that it gets wrong, to learn from, and others, which a new rule must not break."""
        part = min(self._open_parts(), key=lambda part: (self._tried[f"cases of {part}"], part == "flow", part))
        self._tried[f"cases of {part}"] += 1
        self._round += 1
        ids = [index for index, case in enumerate(self.train) if case.role == part]
        self._random.shuffle(ids)
        ids.sort(key=lambda index: self._passed.get(self.train[index].id) is not False)
        suspect = [index for index in ids if not self._passed.get(self.train[index].id)][: BATCH * 2 // 3]
        others = sorted(ids, key=lambda index: not self._passed.get(self.train[index].id))
        return list(dict.fromkeys([*suspect, *others]))[:BATCH]

    def at_fault(self, state: Any, trajectories: Any, scores: Any, index: int, candidate: dict[str, str]) -> list[str]:
        """The one predictor to rewrite: of the role that is blamed most, the first that it asked.

        Where no role can be singled out, each gets its turn, from the first in the flow on.
        """
        blamed: Counter[str] = Counter()
        for run in trajectories:
            case = run["example"].case
            result = grade(case, run["prediction"])
            self._passed[case.id] = result.passed
            asked = [job for one, _, _ in run["trace"] if (job := _job(one)) and role_of(job) in self.roles]
            suspects = [job for job in asked if result.role in (None, role_of(job))]
            if not result.passed and suspects:
                blamed[min(suspects, key=lambda job: self._tried[role_of(job)])] += 1
        chosen = [job for job, _ in blamed.most_common(1)]
        self._tried.update(map(role_of, chosen))
        return [self._components[job] for job in chosen]

    def should_stop(self, state: Any) -> bool:
        self._state, best = state, self.select_candidate_idx(state)
        if best != self._best:
            self._best, self._last_gain = best, self._round
            self._tried.clear()
            self._passed |= {self.validation[n].id: s == 1 for n, s in state.prog_candidate_val_subscores[best].items()}
        score = state.program_full_scores_val_set[best]
        self.progress(
            f"search round {self._round + 1}: {len(state.program_candidates) - 1} edits kept, validation {score:.0%}"
        )
        return self._round - self._last_gain >= PATIENCE * len(self._open_parts())

    def _open_parts(self) -> set[str]:
        return {case.role for case in self.train if not self._passed.get(case.id)}

    def _by_job(self, candidate: Mapping[str, str]) -> dict[str, str]:
        start = self.program.overlays
        written = {f"{role}.{job}": text for role in start for job, text in sections(role, start[role]).items()}
        return written | {job: candidate[name] for job, name in self._components.items()}


def _plain(answer: Any) -> str:
    return shorten(render_inputs(dict(answer.items())), 600)


def _job(predictor: Any) -> str:
    """Empty for a predictor of the user's own, which has no overlay."""
    if not isinstance(predictor, RolePredict):
        return ""
    role = predictor._role
    return next(f"{role}.{name}" for name, kernel in KERNELS[role].items() if kernel is predictor.kernel)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """DSPy logs whole private cases, and neither library has a switch for its progress bars."""
    logger = logging.getLogger("dspy")
    level, no_bar = logger.level, functools.partial(gepa.core.engine.tqdm, disable=True)
    logger.setLevel(logging.CRITICAL)
    try:
        with contextlib.redirect_stdout(io.StringIO()), mock.patch.object(gepa.core.engine, "tqdm", no_bar):
            yield
    finally:
        logger.setLevel(level)


@contextlib.contextmanager
def _interruptible(purse: Purse) -> Iterator[None]:
    """GEPA evaluates in a worker thread, which Ctrl-C alone would leave to finish its whole batch."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(number: int, frame: object) -> None:
        purse.interrupted = True
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
