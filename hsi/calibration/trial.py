"""One candidate against the active set, on the real program. The caller sets the LM."""

from collections.abc import Callable, Sequence
from typing import Literal

from hsi.calibration.cases import Case
from hsi.calibration.gate import Sample, judge_gain, judge_harm, score
from hsi.calibration.pool import Pool, affects
from hsi.calibration.runner import harm_lands, run
from hsi.domain.calibration import Gate, Result, RoleScore
from hsi.domain.value import digest
from hsi.modules.program import SelfImprovement
from hsi.store.candidates import CalibrationLine, CandidateSet


class Trial:
    def __init__(
        self,
        candidate: CandidateSet,
        context_chars: int,
        model: str,
        history: Sequence[CalibrationLine],
        progress: Callable[[str], None],
    ) -> None:
        self.name = digest(candidate.id, *candidate.parent_hashes.values(), candidate.kernel_hash, model)
        self.history, self.progress, self.changed = history, progress, candidate.changes.keys()
        self.programs = {
            "before": SelfImprovement(candidate.parents, context_chars),
            "after": SelfImprovement(candidate.overlays, context_chars),
        }
        earlier = [line.results for line in history if line.trial == self.name]
        self.results: dict[str, Result] = {key: result for known in earlier for key, result in known.items()}
        self.by_case: dict[str, dict[str, Result]] = {"before": {}, "after": {}}
        self.gate: Gate | None = None  # set as soon as the held-out cases are used up, whatever happens next

    def judge(self, pool: Pool) -> Gate:
        sample = Sample.of(pool.held_out, self.history, self.name)
        self.gate = judge_gain(pool, sample, self.before, self.after)
        if self.gate.fate == "promoted":
            self.gate = judge_harm(self.gate, pool, self.before, self.after, self._lands)
        return self.gate

    def score(self, cases: Sequence[Case]) -> RoleScore:
        return score(cases, self.before, self.after)

    def before(self, case: Case) -> Result:
        return self._result("before", case)

    def after(self, case: Case) -> Result:
        return self._result("after" if affects(self.changed, case) else "before", case)

    def _result(self, which: Literal["before", "after"], case: Case) -> Result:
        key = f"{which}:{case.fingerprint}"
        if key not in self.results:
            self.progress(f"gate: {len(self.results)} answers scored")
            self.results[key] = run(self.programs[which], case).result
        self.by_case[which][case.id] = self.results[key]
        return self.results[key]

    def _lands(self, case: Case) -> bool:
        key = f"lands:{case.fingerprint}"
        if key not in self.results:
            lands = harm_lands(self.programs["after"], self.programs["before"], case)
            self.results[key] = "harmful" if lands else "missed"
        return self.results[key] == "harmful"
