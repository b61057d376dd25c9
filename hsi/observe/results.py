"""Whether a tool call failed, and with what, at a cost that does not grow with its result."""

import json
import re
from typing import Any, NamedTuple

_FAILED = ("error", "blocked", "timeout")  # not "cancelled", which is the user's doing
_EXIT_CODE = re.compile(r'"exit_code": ?-?[1-9]')  # inside the output these quotes would be escaped
_CAN_CUT = re.compile(r" |(?<!\\)\\")  # never the middle of an escape
_HEAD, _TAIL = 4_000, 20_000  # the tail has room for a whole private key, which redaction must see begin


class Failure(NamedTuple):
    error: str  # not yet redacted
    exit_code: int | None


def failure_of(result: Any, status: Any, message: Any) -> Failure | None:
    """Hermes reports a failed shell command as `ok`, so the result itself has to be looked at."""
    if status not in _FAILED and isinstance(result, str) and not _may_have_failed(result):
        return None
    fields = _fields(result)
    code = fields.get("exit_code")
    code = code if isinstance(code, int) else None
    if not (status in _FAILED or code or fields.get("error") or fields.get("success") is False):
        return None
    text = "\n".join(str(fields[key]) for key in ("output", "error") if fields.get(key))
    unparsed = result if isinstance(result, str) and not fields else ""
    return Failure(text or str(message or fields.get("message") or unparsed), code)


def _may_have_failed(result: str) -> bool:
    if result.startswith(('{"success": false', '{"error": "')):
        return True
    return bool(_EXIT_CODE.search(result, max(0, len(result) - 2000)) or _EXIT_CODE.search(result, 0, 500))


def _fields(result: Any) -> dict[str, Any]:
    if isinstance(result, str):
        if len(result) > 2 * (_HEAD + _TAIL):  # a result this long is nearly all one string: leave out its middle
            result = result[: _cut(result, _HEAD)] + result[_cut(result, len(result) - _TAIL) :]
        try:
            result = json.JSONDecoder().raw_decode(result)[0]
        except ValueError:
            return {}
    return result if isinstance(result, dict) else {}


def _cut(text: str, near: int) -> int:
    match = _CAN_CUT.search(text, near, near + 200)
    return match.start() if match else near + 100
