"""How often the real gate promotes a challenger whose worth is known, in simulated homes. No model."""

import functools
import random
from collections.abc import Iterator

from hsi.domain.gate import Standing

HOMES = 5000
CHATS_A_WEEK = 5  # labelled ones, each on a night of its own
WEEKS = 26
YEAR = 52
LEAST_PROMOTED = 0.85
MOST_FALSE = 0.05
BETTER = ((0.10, 0.0), (0.24, 0.06))  # the shares of chats that it mends, and breaks
NOISE = (0.0, 0.05, 0.15, 0.30)  # the share that it mends, and also breaks


@functools.cache
def _verdict(wins: int, losses: int, ties: int) -> tuple[bool, bool]:
    standing = Standing(wins, losses, ties)
    return standing.decisive, standing.hopeless


def endings(mends: float, breaks: float, weeks: int, draw: random.Random) -> Iterator[tuple[float, bool]]:
    """The week in which each test of one home ends, and whether in a promotion. A like challenger follows at once."""
    counts = [0, 0, 0]
    for chat in range(1, weeks * CHATS_A_WEEK + 1):
        luck = draw.random()
        counts[0 if luck < mends else 1 if luck < mends + breaks else 2] += 1
        promoted, dropped = _verdict(*counts)
        if promoted or dropped:
            yield chat / CHATS_A_WEEK, promoted
            counts = [0, 0, 0]


def run(homes: int = HOMES) -> bool:
    """False past a limit. The limits are on a home's first challenger, so a second try earns nothing."""
    draw, within = random.Random(0), True
    print(f"{homes} homes a line, with {CHATS_A_WEEK} labelled chats a week")

    def show(what: str, share: float, limit: str, met: bool, more: str) -> bool:
        print(f"{what:52} {share:6.1%}  {limit}{'  MISSED' * (not met)}; {more}", flush=True)
        return met

    for mends, breaks in BETTER:
        firsts = [next(endings(mends, breaks, WEEKS, draw), (WEEKS, False)) for _ in range(homes)]
        weeks = sorted(week for week, promoted in firsts if promoted)
        share, half = len(weeks) / homes, f"week {weeks[homes // 2]:.0f}" if len(weeks) > homes // 2 else "no week"
        what = f"mends {mends:.0%}, breaks {breaks:.0%}: promoted within {WEEKS} weeks"
        within &= show(what, share, f"at least {LEAST_PROMOTED:.0%}", share >= LEAST_PROMOTED, f"half by {half}")
    for noise in NOISE:
        years = [[promoted for _, promoted in endings(noise, noise, YEAR, draw)] for _ in range(homes)]
        share = sum(any(year[:1]) for year in years) / homes
        tests, promotions = sum(map(len, years)) / homes, sum(map(sum, years)) / homes
        more = f"{promotions:.3f} false promotions a year, in {tests:.1f} tests"
        what = f"mends {noise:.0%}, breaks {noise:.0%}: promoted"
        within &= show(what, share, f"at most {MOST_FALSE:.0%}", share <= MOST_FALSE, more)
    return within
