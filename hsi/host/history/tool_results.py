"""Reads a stored tool result: whether the call failed, and what it said."""

import json
import re
from collections.abc import Iterator
from typing import Any

_decode = json.JSONDecoder().raw_decode
_NEVER_RAN = ("[Tool execution cancelled", "[Tool execution skipped", "Skipped: ")
_PROSE_ERROR = re.compile(r"Error\b|Tool '[^']*' does not exist|Unknown tool|Tool call rejected")
_UNANSWERED = (
    "The user did not provide a response",
    "[user did not respond",
    "[clarify prompt could not",
    "[oneshot mode:",
)
_LOOP_WARNING = "\n\n[Tool loop "
_STEERING = re.compile(r"\[OUT-OF-BAND USER MESSAGE[^\]]*\](.*?)\[/OUT-OF-BAND USER MESSAGE\]", re.DOTALL)


def read_result(content: str) -> tuple[str, bool, str] | None:
    """The unredacted text, whether it failed, and what the user typed meanwhile. None for a call that never ran."""
    wrapped = content.startswith("<untrusted_tool_result")
    if wrapped:
        content = content.partition("\n\n")[2].partition("\n</untrusted_tool_result>")[0]
    try:
        result, end = _decode(content)  # Hermes appends its warning about repeated failures after the JSON
    except (ValueError, RecursionError):
        result, end = None, 0
    if not isinstance(result, dict):
        if content.startswith(_NEVER_RAN):
            return None
        if _PROSE_ERROR.match(content):
            return content.partition(_LOOP_WARNING)[0], True, ""
        return content, False, ""
    # Only text after a tool's own JSON is surely Hermes's; anywhere else the marker could be forged.
    steering = "" if end == len(content) or wrapped else "\n".join(_STEERING.findall(content, end)).strip()
    failed = (
        bool(result.get("error")) or result.get("exit_code") not in (None, 0, "0") or result.get("success") is False
    )
    return _failure(result) if failed else _success(result), failed, steering


def read_answer(content: str) -> tuple[str, str] | None:
    """What `clarify` asked and what the user answered. None where Hermes answered for them."""
    try:
        result = _decode(content)[0]
        question, answer = result["question"], result["user_response"].strip()
        choices = "".join(f"\n- {choice}" for choice in result.get("choices_offered") or ())
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return None
    return (f"{question}{choices}", answer) if answer and not answer.startswith(_UNANSWERED) else None


def _failure(result: dict[str, Any]) -> str:
    said = [result.get("output"), result.get("output_preview"), result.get("error")]
    text = _flattened([part for part in said if part]) or str(result.get("message") or "")
    if not text and not result.get("exit_code"):
        return _flattened(result)
    return _flattened([_process(result), text or f"exit code {result['exit_code']}"])


def _success(result: dict[str, Any]) -> str:
    text = next((result[key] for key in ("output", "output_preview", "content") if result.get(key) is not None), None)
    if not isinstance(text, str):
        return _flattened(result)
    about = _process(result)
    return text if all(value is None for value in about.values()) else _flattened([about, text])


def _process(result: dict[str, Any]) -> dict[str, Any]:
    """Which background command this is, and whether it has ended: its output alone tells neither."""
    about = {key: result.get(key) for key in ("session_id", "command")}
    return about if result.get("status") in ("success", "error") else about | {"status": result.get("status")}


def _flattened(value: Any) -> str:
    return "\n".join(_lines(value))


def _lines(value: Any, label: str = "") -> Iterator[str]:
    """Keys are kept, because redaction knows a secret by the name before it."""
    if isinstance(value, dict):
        for key, item in value.items():
            if key != "success":
                yield from _lines(item, f"{key}: ")
    elif isinstance(value, list):
        for item in value:
            yield from _lines(item, label)
    elif value is not None and value != "":
        yield f"{label}{value}"
