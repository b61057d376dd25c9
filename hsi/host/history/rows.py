"""Turns one chat's stored rows into events. Needs neither Hermes nor a database."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from hsi.domain.session import Event, EventKind
from hsi.host.history.speech import SUMMARIES, Speaker
from hsi.host.history.state_db import Row
from hsi.host.history.tool_results import read_answer, read_result


def read_rows(rows: Iterable[Row], speaker: Speaker, since: float = 0) -> list[Event]:
    events: list[Event] = []
    calls: dict[Any, Any] = {}
    for role, content, at, tool_calls, call_id, tool, observed, _ in rows:
        if tool_calls:
            _note_calls(tool_calls, calls)
        if at < since:
            continue
        if role == "tool":
            name, arguments = calls.pop(call_id, ("", None))
            call = Event("tool", "", at, name or tool or "", _arguments(arguments), call_id=call_id or "")
            events += _finished(call, content, speaker)
        elif not content or content.isspace():
            continue
        elif role == "assistant":
            events.append(Event("context" if content.startswith(SUMMARIES) else "assistant", content, at))
        elif role == "user":
            events += [Event("context", content, at)] if observed else speaker.events(content, at)
    return events


def project_of(folders: Iterable[str | None]) -> str:
    """The first that names a project. A home directory does not, even when its dotfiles make it a git root."""
    for folder in filter(None, folders):
        if folder.strip().rstrip("/\\") not in ("", ".", "~", str(Path.home()), str(Path.home().resolve())):
            return folder.strip()
    return ""


def _finished(call: Event, content: str, speaker: Speaker) -> Iterator[Event]:
    if not (result := read_result(content)):
        return
    call.text, call.failed, steering = result
    person: EventKind = "user" if speaker.owner else "context"
    if call.tool == "clarify" and (exchange := read_answer(content)):
        yield Event("assistant", exchange[0], call.at)
        yield Event(person, exchange[1], call.at)
    else:
        yield call
    if steering:
        yield Event(person, steering, call.at)


def _note_calls(stored: str, calls: dict[Any, Any]) -> None:
    try:
        for call in json.loads(stored):
            function = call.get("function") or call
            calls[call.get("id") or call.get("call_id")] = function.get("name"), function.get("arguments")
    except (ValueError, TypeError, AttributeError):
        pass  # the result is still worth having without its arguments


def _arguments(stored: Any) -> dict[str, Any]:
    try:
        arguments = json.loads(stored) if isinstance(stored, str) else stored
    except ValueError:
        return {}
    return arguments if isinstance(arguments, dict) else {}
