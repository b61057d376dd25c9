"""A meter that keeps back what the gate will need."""

import statistics

from hsi.domain.chat import ChatReply
from hsi.lm.meter import BudgetSpent, Halt, Meter


class SearchSpent(Halt):
    """Only the reserve is left. The best candidate so far stands."""


class Purse(Meter):
    def __init__(self, calls: float, minutes: float) -> None:
        super().__init__(calls=calls, minutes=minutes)
        self.reserved = 0  # calls, and the time that they will take
        self.interrupted = False
        self._durations: list[float] = []
        self._asked_at = 0.0

    def check(self) -> None:
        if self.interrupted:
            raise BudgetSpent("interrupted")
        super().check()
        self._asked_at = self.seconds
        if not self.reserved:
            return
        # The first call may have waited for a model to load.
        pace = statistics.fmean(self._durations[1:]) if len(self._durations) > 3 else 0.0
        if self.calls - self.usage.calls <= self.reserved or self.seconds_left <= 1.2 * pace * self.reserved:
            raise SearchSpent("the search stopped, to leave the gate its calls and time")

    def count(self, role: str, reply: ChatReply) -> None:
        self._durations.append(self.seconds - self._asked_at)
        super().count(role, reply)
