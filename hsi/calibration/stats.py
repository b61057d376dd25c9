"""The little statistics that the harness needs."""

import math
from collections import Counter
from collections.abc import Iterable


def tally(differences: Iterable[tuple[str, int]]) -> tuple[int, int]:
    """Wins and losses from (chat, after - before) for each case. A chat's cases are not independent: it counts once."""
    net: Counter[str] = Counter()
    for group, difference in differences:
        net[group] += difference
    return sum(value > 0 for value in net.values()), sum(value < 0 for value in net.values())


def sign_test(wins: int, losses: int) -> float:
    """One-sided and exact: the chance of this many wins or more from a fair coin."""
    trials = wins + losses
    return sum(math.comb(trials, count) for count in range(wins, trials + 1)) / (1 << trials)


def interval(passed: int, cases: int) -> tuple[float, float]:
    """Wilson's 95% interval, which holds up for few cases."""
    if not cases:
        return 0.0, 1.0
    z = 1.96
    centre = (passed + z * z / 2) / (cases + z * z)
    half = z * math.sqrt(passed * (cases - passed) / cases + z * z / 4) / (cases + z * z)
    return max(0.0, centre - half), min(1.0, centre + half)
