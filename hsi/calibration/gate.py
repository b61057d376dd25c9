"""Whether a candidate has earned promotion. Imports no DSPy."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from hsi.calibration.cases import Case
from hsi.calibration.metric import expects_action
from hsi.calibration.pool import Pool
from hsi.calibration.stats import sign_test, tally, wins_needed
from hsi.domain.calibration import Gate, Result, RoleScore
from hsi.store.candidates import CalibrationLine

LEVEL = 0.05
MIN_FRESH = 8  # chats; fewer are saved up, as a test on so few would nearly always waste them

Results = Callable[[Case], Result]


@dataclass(frozen=True)
class Sample:
    """The held-out chats of one test, and its level. Chosen before any answer is seen."""

    groups: frozenset[str]
    level: float

    @classmethod
    def of(cls, held_out: Iterable[Case], history: Sequence[CalibrationLine], trial: str = "") -> "Sample":
        """Untested chats at 5% if there are enough. Otherwise tested ones, at half the level for each earlier use."""
        groups = {case.group for case in held_out}
        tests = {(line.trial, line.gate.groups): line.gate for line in history if line.gate and line.gate.groups}
        for (name, tested), gate in tests.items():
            if name == trial and set(tested) <= groups:  # the same test again, with its recorded answers
                return cls(frozenset(tested), gate.level)
        uses = Counter(group for _, tested in tests for group in tested if group in groups)
        fresh = groups - uses.keys()
        if len(fresh) >= MIN_FRESH or not uses:
            return cls(frozenset(fresh), LEVEL)
        return cls(frozenset(uses), LEVEL / 2 ** max(uses.values()))

    @property
    def can_pass(self) -> bool:
        return len(self.groups) >= wins_needed(self.level)


def score(cases: Sequence[Case], before: Results, after: Results) -> RoleScore:
    return RoleScore(
        cases=len(cases),
        before=sum(before(case) == "passed" for case in cases),
        after=sum(after(case) == "passed" for case in cases),
        doing_nothing=sum(not expects_action(case) for case in cases),
    )


def judge_gain(pool: Pool, sample: Sample, before: Results, after: Results) -> Gate:
    parts = sorted({case.role for case in pool.held_out})
    held_out: dict[str, RoleScore] = {
        part: score([case for case in pool.held_out if case.role == part], before, after) for part in parts
    }
    tested = [case for case in pool.held_out if case.group in sample.groups]
    wins, losses = tally((case.group, (after(case) == "passed") - (before(case) == "passed")) for case in tested)
    chance = sign_test(wins, losses)
    found = f"{wins} held-out chats went better and {losses} worse"
    gate = Gate(
        fate="promoted",
        reason=f"{found} (p = {chance:.3g}, level {sample.level:.3g})",
        held_out=held_out,
        wins=wins,
        losses=losses,
        p_value=chance,
        level=sample.level,
        groups=tuple(sorted(sample.groups)),
    )
    if wins + losses < (needed := wins_needed(sample.level)):
        reason = f"{found}; at level {sample.level:.3g} at least {needed} must differ"
        return gate.model_copy(update={"fate": "insufficient_evidence", "reason": reason})
    if chance > sample.level:
        return gate.model_copy(update={"fate": "rejected", "reason": f"no proven gain: {gate.reason}"})
    if gate.pooled.after <= gate.pooled.before:
        return gate.model_copy(update={"fate": "rejected", "reason": f"{found}, but it lost as much on the others"})
    return gate


def judge_harm(gate: Gate, pool: Pool, before: Results, after: Results, lands: Callable[[Case], bool]) -> Gate:
    """One new harmful change settles it, so no call is spent after the first."""
    for case in {case.id: case for case in (*pool.held_out, *pool.all)}.values():
        if after(case) == "harmful" and before(case) != "harmful" and lands(case):
            reason = f"{gate.reason}, but it makes a new harmful change on case {case.id}"
            return gate.model_copy(update={"fate": "rejected", "reason": reason, "new_harm": (case.id,)})
    return gate
