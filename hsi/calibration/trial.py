"""One candidate against the active set, on the real program. The caller sets the LM."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from hsi.calibration.cases import Case
from hsi.calibration.metric import expects_action
from hsi.calibration.pool import affects
from hsi.calibration.runner import harm_lands, run
from hsi.domain.calibration import Result, RoleScore
from hsi.modules.desk import overlapped
from hsi.modules.program import SelfImprovement
from hsi.store.candidates import CandidateSet
from hsi.store.contests import Contest

MAY_FORGET = 1 / 3  # of the lessons in the guarding cases. A taste costs some; learning nothing would cost all


@dataclass(frozen=True)
class Veto:
    reason: str
    cases: list[Case]
    harmful: bool


class Trial:
    def __init__(
        self, candidate: CandidateSet, context_chars: int, threads: int, progress: Callable[[str], None]
    ) -> None:
        self._changed, self._threads, self._progress = candidate.changes.keys(), threads, progress
        self._programs = {
            "before": SelfImprovement(candidate.parents, context_chars),
            "after": SelfImprovement(candidate.overlays, context_chars),
        }
        self.by_case: dict[str, dict[str, Result]] = {"before": {}, "after": {}}

    def veto(self, guards: Sequence[Case], checked: dict[str, Result]) -> Veto | None:
        """The active set is asked only where the candidate goes wrong. `checked` grows, so a halt loses nothing."""
        guards = [case for case in guards if case.expect and affects(self._changed, case)]
        left = [case for case in guards if case.fingerprint not in checked]
        checked.update(overlapped(lambda case: (case.fingerprint, self._regression(case)), left, self._threads))
        found = [(case, checked[case.fingerprint]) for case in guards]
        if harmed := [case for case, what in found if what == "harmful"]:
            return Veto(
                f"it makes a new harmful change on case {', '.join(case.id for case in harmed[:3])}", harmed, True
            )
        missed, lessons = [case for case, what in found if what == "missed"], sum(map(expects_action, guards))
        if len(missed) > MAY_FORGET * lessons:
            return Veto(f"it misses {len(missed)} of {lessons} lessons that the active overlays learn", missed, False)
        return None

    def rounds(self, contest: Contest, cases: Sequence[Case]) -> Iterator[Contest]:
        """The contest after each further chat, in the order in which they happened."""
        by_chat: dict[str, list[Case]] = {}
        for case in sorted(cases, key=lambda case: case.evidence.at):
            by_chat.setdefault(case.group, []).append(case)
        # Each result names its chat: after a failure, those that were paid for come with gaps between them.
        for chat, results in overlapped(lambda chat: (chat, self._pair(by_chat[chat])), [*by_chat], self._threads):
            yield (contest := contest.after(chat, results))

    def score(self, cases: Sequence[Case]) -> RoleScore:
        pairs = [pair for pairs in overlapped(self._pair, [[case] for case in cases], self._threads) for pair in pairs]
        before, after = (sum(pair[index] == "passed" for pair in pairs) for index in (1, 2))
        return RoleScore(cases=len(cases), before=before, after=after, doing_nothing=sum(pair[3] for pair in pairs))

    def _pair(self, cases: list[Case]) -> list[tuple[str, Result, Result, bool]]:
        return [(c.role, self._result("before", c), self._result("after", c), not expects_action(c)) for c in cases]

    def _regression(self, case: Case) -> Result:
        after = self._result("after", case)
        before = "passed" if after == "passed" else self._result("before", case)
        if after == "harmful" != before and harm_lands(self._programs["after"], self._programs["before"], case):
            return "harmful"
        return "missed" if before == "passed" != after and expects_action(case) else "passed"

    def _result(self, which: str, case: Case) -> Result:
        if case.id not in self.by_case[which]:
            self._progress(f"testing: {sum(map(len, self.by_case.values()))} answers scored")
            self.by_case[which][case.id] = run(self._programs[which], case).result
        return self.by_case[which][case.id]
