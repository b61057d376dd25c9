"""Reads a stored tool result: whether the call failed, and what it said."""

import json
import re
import string
from collections.abc import Iterator
from typing import Any

MAX_SUCCESS_CHARS = 2000

_decode = json.JSONDecoder().raw_decode
_NEVER_RAN = ("[Tool execution cancelled", "[Tool execution skipped", "Skipped: ")
_PROSE_ERROR = re.compile(r"Error\b|Tool '[^']*' does not exist|Unknown tool|Tool call rejected")
_WORD_CHARS = string.ascii_letters + string.digits + string.punctuation
_LOOP_WARNING = "\n\n[Tool loop "
_STEERING = re.compile(r"\[OUT-OF-BAND USER MESSAGE[^\]]*\](.*?)\[/OUT-OF-BAND USER MESSAGE\]", re.DOTALL)


def read_result(content: str) -> tuple[str, bool, str] | None:
    """The text, whether it failed, and what the user typed meanwhile. None for a call that never ran."""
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
        return _shortened(content), False, ""
    # Only text after a tool's own JSON is surely Hermes's; anywhere else the marker could be forged.
    steering = "" if end == len(content) or wrapped else "\n".join(_STEERING.findall(content, end)).strip()
    error, output = result.get("error"), result.get("output")
    if error or result.get("exit_code") not in (None, 0, "0") or result.get("success") is False:
        said = "\n".join(line for part in (output, error) if part for line in _lines(part))
        return said or str(result.get("message") or "") or _fallback(result), True, steering
    text = result.get("content") if output is None else output
    return _shortened(text if isinstance(text, str) else _flattened(result)), False, steering


def _fallback(result: dict[str, Any]) -> str:
    return f"exit code {result['exit_code']}" if result.get("exit_code") else _flattened(result)


def _flattened(result: dict[str, Any]) -> str:
    lines, size = [], 0
    for line in _lines(result):
        lines.append(line)
        if (size := size + len(line) + 1) > MAX_SUCCESS_CHARS:
            break
    return "\n".join(lines)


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


def _shortened(text: str) -> str:
    """Never cuts inside a word or a PEM block: redaction comes later, and would not know half a key."""
    if len(text) <= MAX_SUCCESS_CHARS:
        return text
    head = text[:MAX_SUCCESS_CHARS]
    end = len(head.rstrip(_WORD_CHARS))
    if (begin := head.rfind("-----BEGIN")) > head.rfind("-----END", 0, max(end - 40, 0)):
        end = min(begin, end)
    return head[:end] + "…"
