"""A meter that keeps back what the gate will need."""

from hsi.lm.meter import BudgetSpent, Halt, Meter


class SearchSpent(Halt):
    """Only the reserve is left. The best candidate so far stands."""


class Purse(Meter):
    def __init__(self, calls: float, minutes: float) -> None:
        super().__init__(calls=calls, minutes=minutes)
        self.reserved = 0  # calls, and the time that they will take
        self.interrupted = False

    def check(self) -> None:
        if self.interrupted:
            raise BudgetSpent("interrupted")
        super().check()
        # The first calls may have waited for a model to load.
        pace = self.seconds / self.usage.calls if self.usage.calls > 20 else 0.0
        left = self.calls - self.usage.calls
        if self.reserved and (left <= self.reserved or self.seconds_left <= 1.2 * pace * self.reserved):
            raise SearchSpent("the search stopped, to leave the gate its calls and time")
