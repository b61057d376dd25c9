"""One `dspy.GEPA` run over the whole program. It never sees a held-out case."""

import contextlib
import functools
import io
import logging
import random
import signal
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any
from unittest import mock

import dspy
import gepa.core.engine

from hsi.calibration.budget import Purse, SearchSpent
from hsi.calibration.cases import Case
from hsi.calibration.copying import Particulars
from hsi.calibration.metric import expects_action, grade
from hsi.calibration.pool import Pool
from hsi.calibration.proposer import RIGHT, WANTED, Proposer, overlay_in, role_of
from hsi.domain.calibration import Explored
from hsi.domain.overlay import overlay_hash
from hsi.domain.roles import Role
from hsi.modules.adapter import render_inputs
from hsi.modules.program import SelfImprovement
from hsi.signatures import KERNELS, kernel_hash
from hsi.store.candidates import CandidateSet
from hsi.text.words import both_ends, shorten

BATCH = 8
FLOW_BATCH = 3  # each takes several calls
PATIENCE = 8  # rounds for each role without a better candidate
_SHOWN_CHARS = 1500  # of one call's inputs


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
        self, program: SelfImprovement, pool: Pool, roles: Collection[Role], progress: Callable[[str], None]
    ) -> None:
        self.program, self.roles, self.progress = program, roles, progress
        self.train, self.validation = pool.train, pool.validation or pool.train
        self.weights = weights([*pool.train, *pool.validation])
        kernels = (kernel.instructions for jobs in KERNELS.values() for kernel in jobs.values())
        prompts = [*kernels, *program.overlays.values()]
        self.proposer = Proposer(Particulars(pool.train, "\n".join(prompts)))
        self.stopped = ""
        self._parts = sorted({case.role for case in self.train}, key=lambda part: (part == "flow", part))
        # A flow case costs several calls and names no right answer, so its turn comes less often.
        self._turns = [part for part in self._parts if part != "flow"] * 4 + self._parts
        self._random = random.Random(0)
        self._passed: dict[str, bool] = {}  # when each training case last ran under a parent
        self._state: Any = None
        self._round = self._last_gain = self._known = 0

    def run(self, purse: Purse) -> CandidateSet:
        optimiser = dspy.GEPA(
            metric=self.metric,
            max_metric_calls=10**9,  # it counts cases; the purse counts model calls
            reflection_minibatch_size=None,
            instruction_proposer=self.proposer,
            component_selector=self.at_fault,
            candidate_selection_strategy=self,
            use_merge=False,
            num_threads=1,
            gepa_kwargs={"batch_sampler": self, "stop_callbacks": [self.should_stop]},
        )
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
        candidates = state.program_candidates if state else []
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
        return best.model_copy(update={"explored": explored, "attempts": tuple(self.proposer.attempts)})

    def metric(
        self, gold: Any, pred: Any, trace: Any = None, pred_name: str | None = None, pred_trace: Any = None
    ) -> dspy.Prediction:
        case, result = gold.case, grade(gold.case, pred)
        score = 1.0 if result.passed else 1.0 - self.weights[case.id]
        if not pred_name or result.passed or result.role not in (None, role_of(pred_name)):
            return dspy.Prediction(score=score, feedback=RIGHT)
        why = f"\nWhy: {case.why}" if case.why else ""
        calls = [(given, answer) for predictor, given, answer in trace if _name(predictor) == pred_name]
        if result.right:  # shown its own wrong answer, a small model writes a rule that repeats it
            shown = both_ends(render_inputs(calls[0][0]), _SHOWN_CHARS) if calls else ""
            return dspy.Prediction(
                score=score, feedback=f"{shown}\nWrong: {result.feedback}{why}{WANTED}{result.right}"
            )
        shown = "\n".join(
            f"{both_ends(render_inputs(given), _SHOWN_CHARS)}\nAnswered: {_plain(answer)}"
            for given, answer in calls[-2:]
        )
        return dspy.Prediction(score=score, feedback=f"{shown}\nWrong: {result.feedback}{why}")

    def select_candidate_idx(self, state: Any) -> int:
        """The best on validation. A tie goes to the later one, which gained in training, so that rules add up."""
        scores = state.program_full_scores_val_set
        return max(range(len(scores)), key=lambda index: (round(scores[index], 9), index))

    def next_minibatch_ids(self, loader: Any, state: Any) -> list[int]:
        """One role's cases: some that it gets wrong, to learn from, and others, which a new rule must not break."""
        part = self._turns[self._round % len(self._turns)]
        self._round += 1
        ids = [index for index, case in enumerate(self.train) if case.role == part]
        self._random.shuffle(ids)
        size = FLOW_BATCH if part == "flow" else BATCH
        suspect = [index for index in ids if not self._passed.get(self.train[index].id)][: (size + 1) // 2]
        others = sorted(ids, key=lambda index: not self._passed.get(self.train[index].id))
        return list(dict.fromkeys([*suspect, *others]))[:size]

    def at_fault(self, state: Any, trajectories: Any, scores: Any, index: int, candidate: dict[str, str]) -> list[str]:
        """The one predictor to rewrite: of the role that is blamed most, the first that it asked."""
        blamed: Counter[str] = Counter()
        for run in trajectories:
            case = run["example"].case
            result = grade(case, run["prediction"])
            self._passed[case.id] = result.passed
            asked = [_name(predictor) for predictor, _, _ in run["trace"]]
            role = result.role or (role_of(asked[-1]) if asked else None)
            if not result.passed and role in self.roles:
                blamed.update([name for name in asked if role_of(name) == role][:1])
        return [name for name, _ in blamed.most_common(1)]

    def should_stop(self, state: Any) -> bool:
        self._state = state
        if len(state.program_candidates) > self._known:
            self._known, self._last_gain = len(state.program_candidates), self._round
        best = state.program_full_scores_val_set[self.select_candidate_idx(state)]
        self.progress(f"search round {self._round + 1}: {self._known - 1} edits kept, validation {best:.0%}")
        return self._round - self._last_gain >= PATIENCE * len(self._parts)


def _plain(answer: Any) -> str:
    return shorten(render_inputs(dict(answer.items())), 600)


def _name(predictor: Any) -> str:
    """As GEPA knows it."""
    role = predictor._role
    return next(f"{role}.{name}" for name, kernel in KERNELS[role].items() if kernel is predictor._kernel)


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
