"""The test between two sets of overlays. It may be looked at after every chat, and its level still holds.

Each chat on which the two differ is a bet on the challenger. If the challenger is no better, the bets are at best
fair, and the chance that they ever multiply the stake by 20 is at most 5% (Ville's inequality).
"""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

LEVEL = 0.05
BETS = (0.3, 0.6, 0.9)  # shares of the stake: a third of it each, as nobody knows how much better it is
_RUINED = 0.1
_PATIENCE = 75  # chats, after which it must be ahead. At 45, one good challenger in five was lost
_DOUBLING = 30  # chats, in which it must then double its lead


@dataclass(frozen=True)
class Standing:
    wins: int = 0
    losses: int = 0
    ties: int = 0

    @classmethod
    def of(cls, differences: Iterable[int]) -> "Standing":
        signs = [(one > 0) - (one < 0) for one in differences]
        return cls(signs.count(1), signs.count(-1), signs.count(0))

    @property
    def chats(self) -> int:
        return self.wins + self.losses + self.ties

    @property
    def evidence(self) -> float:
        """What a stake of 1 has become."""
        growth = (self.wins * math.log1p(bet) + self.losses * math.log1p(-bet) for bet in BETS)
        return statistics.fmean(math.exp(max(-500, min(one, 500))) for one in growth)

    @property
    def decisive(self) -> bool:
        return self.evidence >= 1 / LEVEL

    @property
    def hopeless(self) -> bool:
        """Giving up never costs level, only power. It frees the place for another challenger."""
        needed = (self.chats - _PATIENCE) / _DOUBLING if self.chats >= _PATIENCE else math.log2(_RUINED)
        return not self.decisive and math.log2(self.evidence) <= needed

    @property
    def progress(self) -> float:
        """From 0 to 1, which is decisive."""
        return max(0.0, min(1.0, math.log(self.evidence) / -math.log(LEVEL)))

    @property
    def wins_needed(self) -> int:
        """In a row."""
        return next(more for more in range(10**6) if Standing(self.wins + more, self.losses).decisive)

    @property
    def summary(self) -> str:
        return (
            f"better in {self.wins} and worse in {self.losses} of {self.chats} labelled chat{'s' * (self.chats != 1)}"
        )
