"""Asking a provider that may be busy, or may refuse an option. Imports no DSPy."""

import dataclasses
import email.utils
import itertools
import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import tenacity

from hsi.domain.chat import Chat, ChatReply, ChatRequest

FIRST_WAIT = 1.0  # seconds, doubled each time
ATTEMPTS = 6
LONGEST_WAIT = 600
REFUSALS = (400, 404, 422)
_BUSY = (408, 429, 500, 502, 503, 504, 529)
_TOO_LONG = re.compile(r"context (?:window|length|size)|too (?:long|many tokens)|maximum context", re.IGNORECASE)
_OPTIONS = {
    "response_format": re.compile(r"response.format|json.schema|structured.output", re.IGNORECASE),
    "temperature": re.compile("temperature", re.IGNORECASE),
}


def status_of(error: BaseException) -> int | None:
    return getattr(error, "status_code", None)


def too_long(error: BaseException) -> bool:
    status = status_of(error) or getattr(error, "status", None)  # DSPy's errors, which it retries itself
    return status in (400, 413, 422) and bool(_TOO_LONG.search(str(error)))


class Patient:
    """A `Chat` that retries. One lasts for a run, as does what it learns about its provider."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._refused: set[str] = set()
        self._accepted: set[str] = set()
        self._turns = threading.Condition()
        self._in_flight, self._limit, self._quiet_until = 0, math.inf, 0.0

    @classmethod
    def of(cls, chat: Chat) -> "Patient":
        return chat if isinstance(chat, cls) else cls(chat)

    def __call__(self, request: ChatRequest) -> ChatReply:
        deadline = time.monotonic() + (math.inf if request.timeout is None else request.timeout)
        sent = [name for name in _OPTIONS if getattr(request, name) is not None and name not in self._refused]
        trials: list[set[str]] = [set()]
        for dropped in trials:
            plainer = dataclasses.replace(request, **dict.fromkeys(self._refused | dropped))  # type: ignore[arg-type]
            try:
                reply = self._retried(plainer, deadline)
            except Exception as error:
                untried = [more for more in self._suspects(error, sent, dropped) if more not in trials]
                if not untried:
                    raise
                trials.append(untried[0])
            else:
                self._refused |= dropped
                self._accepted |= set(sent) - dropped
                break
        return reply

    def _suspects(self, error: Exception, sent: list[str], dropped: set[str]) -> list[set[str]]:
        """What to leave out next: the options that the error names, or else each in turn, and then all."""
        if named := _named_in(error) & set(sent) - dropped:
            return [dropped | named]
        if status_of(error) not in REFUSALS or too_long(error):
            return []
        doubted = [name for name in sent if name == "response_format" or name not in self._accepted]  # schemas differ
        return [set(some) for size in (1, 2) for some in itertools.combinations(doubted, size)]

    def _retried(self, request: ChatRequest, deadline: float) -> ChatReply:
        backoff = tenacity.wait_exponential(FIRST_WAIT) + tenacity.wait_random(0, FIRST_WAIT)

        def wait(state: tenacity.RetryCallState) -> float:
            return max(backoff(state), _retry_after(state.outcome.exception() if state.outcome else None))

        def give_up(state: tenacity.RetryCallState) -> bool:
            unreachable = state.outcome and status_of(state.outcome.exception() or Exception()) is None
            too_late = state.upcoming_sleep > min(LONGEST_WAIT, deadline - time.monotonic())
            return too_late or state.attempt_number >= (2 if unreachable else ATTEMPTS)

        retrying = tenacity.Retrying(retry=tenacity.retry_if_exception(_passing), wait=wait, stop=give_up, reraise=True)
        return retrying(self._once, request, deadline)

    def _once(self, request: ChatRequest, deadline: float) -> ChatReply:
        with self._turn(deadline):
            left = None if deadline == math.inf else deadline - time.monotonic()
            return self._chat(dataclasses.replace(request, timeout=left))

    @contextmanager
    def _turn(self, deadline: float) -> Iterator[None]:
        """A 429 halves how many calls may overlap, and its `Retry-After` holds for all of them."""
        with self._turns:
            self._turns.wait_for(lambda: self._in_flight < self._limit)
            self._in_flight += 1
            width = min(self._limit, self._in_flight)
        try:
            time.sleep(max(0, min(self._quiet_until, deadline) - time.monotonic()))
            yield
        except Exception as error:
            if status_of(error) == 429:
                self._limit = min(self._limit, max(1, max(width, self._in_flight) // 2))
                self._quiet_until = time.monotonic() + min(LONGEST_WAIT, _retry_after(error))
            raise
        finally:
            with self._turns:
                self._in_flight -= 1
                self._turns.notify_all()


def _named_in(error: BaseException) -> set[str]:
    if status_of(error) in (None, 429):
        return set()
    return {name for name, mention in _OPTIONS.items() if mention.search(str(error))}


def _passing(error: BaseException) -> bool:
    dropped_line = isinstance(error, ConnectionError) or type(error).__name__ == "APIConnectionError"
    return dropped_line or (status_of(error) in _BUSY and not _named_in(error))


def _retry_after(error: BaseException | None) -> float:
    """In seconds. The header holds a number or a date."""
    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", {}
    )
    given = headers.get("retry-after", "")
    with suppress(ValueError):
        return float(given)
    with suppress(ValueError):
        return email.utils.parsedate_to_datetime(given).timestamp() - time.time()
    return 0
