"""Hermes's hooks. They run inside every chat, so they only write a line to the journal, and never get in the way."""

import logging
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

from hsi.observe import journal
from hsi.observe.results import failure_of
from hsi.observe.writes import operations, written

HOOKS = ("post_tool_call", "pre_llm_call", "on_session_end", "subagent_stop", "api_request_error")

MAX_TURN_CHARS = 4000
MAX_ERROR_CHARS = 600  # redacting this is most of what a failure costs; state.db has the rest
MAX_ARGUMENT_CHARS = 1000

_WRITES = {"memory": "memory_op", "skill_manage": "skill_write"}
_REVIEW = "background_review"
_REVIEW_PROMPT = "Review the conversation above"

P = ParamSpec("P")


def _hook(method: Callable[P, object]) -> Callable[P, None]:
    """Never raise, and return None: Hermes adds what `pre_llm_call` returns to the user's message."""

    @wraps(method)
    def quietly(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            method(*args, **kwargs)
        except Exception as error:
            # Only the system's own words: another exception may quote text that is not yet redacted.
            cause = error.strerror if isinstance(error, OSError) else type(error).__name__
            logging.getLogger(__name__).warning("self-improvement: %s was not journalled: %s", method.__name__, cause)

    return quietly


class Observer:
    """One method for each of `HOOKS`. An event that lacks its session or its subject is dropped.

    `home` and `origin` are asked on every call, since one process serves several profiles and the review fork.
    `redact` is Hermes's redactor, applied on top of ours.
    """

    def __init__(
        self, home: Callable[[], Path | str], origin: Callable[[], str], redact: Callable[[str], str] | None = None
    ) -> None:
        self._home, self._origin, self._redact = home, origin, redact

    @_hook
    def post_tool_call(self, **call: Any) -> None:
        tool, session, call_id = call.get("tool_name"), call.get("session_id"), call.get("tool_call_id")
        if not (tool and session and call_id):
            return
        failure = failure_of(call.get("result"), call.get("status"), call.get("error_message"))
        if not failure and tool not in _WRITES:
            return
        fields: dict[str, Any] = {
            "call_id": str(call_id),
            "tool": str(tool),
            "args": self._arguments(call.get("args")),
            "error": self._clip(failure.error, MAX_ERROR_CHARS) if failure else "",
            "origin": _REVIEW if self._in_review() else "assistant_tool",
        }
        if tool in _WRITES:
            if fields["origin"] == _REVIEW:  # state.db has nothing of the review, and the texts here are cut
                fields["sizes"] = [len(written(one)) for one in operations(call.get("args"))]
            self._write(_WRITES[tool], session, **fields, ok=not failure)
        elif failure:
            self._write("tool_failure", session, **fields, exit_code=failure.exit_code)

    @_hook
    def pre_llm_call(self, **turn: Any) -> None:
        text = _text_of(turn.get("user_message"))
        if text.strip() and not text.startswith(_REVIEW_PROMPT) and not self._in_review():
            self._write(
                "user_turn",
                turn.get("session_id"),
                turn_id=_label(turn.get("turn_id")),
                text=self._clip(text, MAX_TURN_CHARS),
                platform=_label(turn.get("platform")),
                sender=_label(turn.get("sender_id")),
            )

    @_hook
    def on_session_end(self, **end: Any) -> None:
        if not self._in_review():  # the fork ends under its parent's session id
            self._write(
                "session_end",
                end.get("session_id"),
                completed=bool(end.get("completed")),
                interrupted=bool(end.get("interrupted")),
                platform=_label(end.get("platform")),
            )

    @_hook
    def subagent_stop(self, **stop: Any) -> None:
        if stop.get("child_status"):
            self._write(
                "subagent_stop",
                stop.get("parent_session_id"),
                child=_label(stop.get("child_session_id")),
                role=_label(stop.get("child_role")),
                status=_label(stop["child_status"]),
                duration_ms=_number(stop.get("duration_ms")),
            )

    @_hook
    def api_request_error(self, **attempt: Any) -> None:
        """Metadata only: the request holds the prompt, and the error's message may quote it."""
        error = attempt.get("error")
        if error or attempt.get("status_code") or attempt.get("reason"):
            self._write(
                "api_error",
                attempt.get("session_id"),
                model=_label(attempt.get("model")),
                provider=_label(attempt.get("provider")),
                status_code=_number(attempt.get("status_code")),
                reason=self._clip(str(attempt.get("reason") or ""), 200),
                retryable=bool(attempt.get("retryable")),
                error_type=_label(error.get("type")) if isinstance(error, dict) else "",
            )

    def _in_review(self) -> bool:
        return self._origin() == _REVIEW

    def _write(self, kind: str, session: Any, **fields: Any) -> None:
        if session:
            journal.append(self._home(), kind, str(session), fields)

    # Redaction is imported on first use: compiling its patterns would slow every start of Hermes.

    def _clip(self, text: str, limit: int) -> str:
        from hsi.observe.redact import clip

        return clip(text, limit, self._redact)

    def _arguments(self, args: Any) -> dict[str, Any]:
        from hsi.observe.redact import redact_value

        return redact_value(args, MAX_ARGUMENT_CHARS, self._redact) if isinstance(args, dict) else {}


def _text_of(message: Any) -> str:
    """The words of a message, which is a list of parts when it has an image."""
    if isinstance(message, list):
        return "\n".join(part["text"] for part in message if isinstance(part, dict) and part.get("text"))
    return message if isinstance(message, str) else ""


def _label(value: Any) -> str:
    return "" if value is None else str(value)[:200]


def _number(value: Any) -> float | None:
    return value if isinstance(value, int | float) else None
