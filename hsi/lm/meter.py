"""Counts what a run spends and stops it at its limits. Imports no DSPy."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hsi.domain.chat import ChatReply
from hsi.domain.usage import Usage


class Halt(BaseException):
    """Ends a run's model work at once.

    Not an `Exception`: DSPy and GEPA score those as a wrong answer and carry on, so an outage could crown a
    worse overlay.
    """


class BudgetSpent(Halt):
    pass


class Outage(Halt):
    pass


class Refused(Outage):
    """The provider turned this one request down, as a content filter does. Others may still be answered."""


class Meter:
    def __init__(self, calls: float = math.inf, tokens: float = math.inf, minutes: float = math.inf) -> None:
        self.calls, self.tokens, self.minutes = calls, tokens, minutes
        self.usage = Usage()
        self._started = time.monotonic()
        self._begun = 0
        self._lock = threading.Lock()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds_left(self) -> float:
        return self.minutes * 60 - self.seconds

    def check(self) -> None:
        if self.usage.calls >= self.calls:
            raise BudgetSpent(f"the budget of {self.calls:g} model calls is spent")
        if self.usage.tokens >= self.tokens:
            raise BudgetSpent(f"the budget of {self.tokens:g} tokens is spent")
        if self.seconds_left <= 0:
            raise BudgetSpent(f"the budget of {self.minutes:g} minutes is spent")

    @contextmanager
    def calling(self) -> Iterator[None]:
        """Calls in flight count, so that overlapping ones cannot pass the limit together."""
        with self._lock:
            self.check()
            if self._begun >= self.calls:
                raise BudgetSpent(f"the budget of {self.calls:g} model calls is spent")
            self._begun += 1
        try:
            yield
        except BaseException:
            with self._lock:
                self._begun -= 1
            raise

    def count(self, role: str, reply: ChatReply) -> None:
        with self._lock:
            self.usage = self.usage.plus(role, reply)
