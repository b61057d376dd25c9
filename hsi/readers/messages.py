"""Messages in OpenAI's form, turned into the rows that state.db would hold for them."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from hsi.domain.errors import UsageError, nearest_word
from hsi.domain.session import Event, Session
from hsi.domain.transcript import STEP, UNDATED, Transcript
from hsi.host.history.rows import read_rows
from hsi.host.history.speech import Speaker
from hsi.host.history.state_db import Row
from hsi.sources.chats import transcript

_ROLES = ("user", "assistant", "tool", "function", "system", "developer")
_ITEMS = ("function_call", "function_call_output", "reasoning")  # of the Responses API, which have no role


class _Foreign(Speaker):
    """Another agent does not wrap what its tools print, so nothing in a result can be the owner's words."""

    def is_owner(self, text: str) -> bool:
        return True


def from_messages(messages: Iterable[Any], id: str = "", at: object = None, project: str = "") -> Transcript:
    return chat_of(read_rows(rows_of(messages, at), _Foreign(owner=False)), id, project)


def chat_of(events: list[Event], id: str = "", project: str = "") -> Transcript:
    """Redacted. Without an `id`, it is named after what was said."""
    chat = transcript(Session(id, events, project=project), [], events).in_time()
    return chat if id or not events else chat.model_copy(update={"id": chat.marks()[-1]})


def is_message(given: object) -> bool:
    return isinstance(given, Mapping) and ("role" in given or given.get("type") in _ITEMS)


def rows_of(messages: Iterable[Any], at: object = None) -> list[Row]:
    """A message with no time of its own has that of the one before it, or else `at`."""
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise UsageError(f"messages must be a list, and not {type(messages).__name__}")
    rows, now, open_calls = list[Row](), seconds(at), list[str]()
    for number, given in enumerate(messages, 1):
        try:
            message = _plain(given)
            now = seconds(message.get("timestamp")) or now
            rows += _rows(message, now, open_calls)
        except UsageError as error:
            raise UsageError(f"message {number}: {error}") from None
    first = next((row.at for row in rows if row.at), STEP)
    return [row if row.at else row._replace(at=first) for row in rows]


def seconds(given: object) -> float:
    """From a datetime, ISO text, or seconds or milliseconds since 1970. With no zone, it is local time."""
    if not given:
        return 0.0
    try:
        if isinstance(given, str):
            given = float(given) if given.replace(".", "", 1).isdigit() else datetime.fromisoformat(given.strip())
        at = given.timestamp() if isinstance(given, datetime) else float(given)  # type: ignore[arg-type]
        at = at / 1000 if at > 1e11 else at
        if UNDATED < at < time.time() + 86_400:
            return at
    except (ValueError, TypeError, OverflowError, OSError):
        pass
    raise UsageError(f"{str(given)!r:.40} cannot be read as a time in the past; write it as 2026-06-15T12:00:00Z")


def text_of(content: Any) -> str:
    """Images, sound and files are left out."""
    if isinstance(content, list | tuple):
        parts = [{"text": part} if isinstance(part, str) else _plain(part) for part in content]
        return "\n".join(filter(None, (text_of(part.get("text") or part.get("refusal")) for part in parts)))
    if isinstance(content, Mapping) and isinstance(content.get("text"), str):
        content = content["text"]
    if content is not None and not isinstance(content, str):
        raise UsageError(f"its content must be text or a list of parts, and not {type(content).__name__}")
    return (content or "").encode(errors="replace").decode()  # JSON can hold half an emoji


def result_text(content: Any) -> str:
    """A tool's result may have been saved as data, and not as the text that the model was given."""
    parts = content if isinstance(content, list | tuple) else ()
    in_parts = any(isinstance(part, Mapping) and "type" in part and "text" in part for part in parts)
    if in_parts or content is None or isinstance(content, str):
        return text_of(content)
    return text_of(json.dumps(content, ensure_ascii=False, default=str))


def _plain(given: Any) -> Mapping[str, Any]:
    plain = given.model_dump() if hasattr(given, "model_dump") else given
    if not isinstance(plain, Mapping):
        raise UsageError(f"an object was expected, and not {type(given).__name__}")
    return plain


def _rows(message: Mapping[str, Any], at: float, open_calls: list[str]) -> Iterator[Row]:
    role, content = message.get("role"), message.get("content")
    if role is None and message.get("type") in _ITEMS:
        role, content = "assistant", [message] if message["type"] != "reasoning" else None
    if role not in _ROLES:
        raise UsageError(f"its role cannot be {role!r:.40}; {nearest_word(role, _ROLES)}" if role else "it has no role")
    if role in ("tool", "function"):
        yield _result(message, content, at, open_calls)
        return
    if role == "user" and "content" not in message:  # another form, whose words would be lost unnoticed
        raise UsageError("it has no `content`")
    parts = [_plain(part) for part in content if not isinstance(part, str)] if isinstance(content, list | tuple) else []
    for part in (part for part in parts if part.get("type") in ("tool_result", "function_call_output")):
        yield _result(part, part.get("content", part.get("output")), at, open_calls)
    listed = message.get("tool_calls") or []
    if not isinstance(listed, list | tuple):
        raise UsageError("its tool_calls must be a list")
    asked = [*listed, *filter(None, [message.get("function_call")])]
    asked += [part for part in parts if part.get("type") in ("tool_use", "function_call")]
    calls = [_call(_plain(call), open_calls) for call in asked]
    stored = json.dumps(calls, default=str) if calls else None
    text = text_of(content or message.get("refusal"))
    yield Row(role, text, at, stored, observed=message.get("observed"), compacted=message.get("compacted"))


def _call(call: Mapping[str, Any], open_calls: list[str]) -> dict[str, Any]:
    function = _plain(call.get("function") or call.get("custom") or call)
    open_calls.append(str(call.get("call_id") or call.get("id") or f"call {len(open_calls)}"))
    arguments = function.get("arguments", function.get("input"))
    return {"id": open_calls[-1], "name": str(function.get("name") or ""), "arguments": arguments}


def _result(message: Mapping[str, Any], content: Any, at: float, open_calls: list[str]) -> Row:
    """One that names no call answers the oldest that is still open."""
    id = str(message.get("tool_call_id") or message.get("tool_use_id") or message.get("call_id") or "")
    id = id or next(iter(open_calls), "")
    if id in open_calls:
        open_calls.remove(id)
    text = json.dumps({"error": result_text(content) or "failed"}) if message.get("is_error") else result_text(content)
    tool = str(message.get("tool_name") or message.get("name") or "")
    return Row("tool", text, at, call_id=id, tool=tool, compacted=message.get("compacted"))
