"""Past chats, from state.db joined with the hook journal. Nothing here is redacted yet."""

import heapq
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from hsi.domain.session import Event, Session
from hsi.domain.value import digest
from hsi.host.history.compaction import without_copies
from hsi.host.history.journalled import Journalled
from hsi.host.history.speech import SUMMARIES, UNATTENDED, Speaker
from hsi.host.history.state_db import Row, SessionRow, StateDb, open_db
from hsi.host.history.tool_results import read_result
from hsi.host.marks import file_mark
from hsi.observe.journal import journal_files

_UNKNOWN = SessionRow("unknown", None, None, None, None, None, None, None)


def read_sessions(home: Path, since: float, owner_ids: tuple[str, ...] = ()) -> Iterator[Session]:
    """One chat at a time, oldest first, with its events from `since` on."""
    with open_db(home) as connection:
        db = StateDb(connection) if connection else None
        about, first_times = (db.sessions(), db.first_times(since)) if db else ({}, {})
        shared = {id for id, row in about.items() if _is_shared(row)}
        journal = Journalled(home, since, owner_ids, first_times, shared)
        parts: dict[str, list[str]] = defaultdict(list)
        starts: dict[str, float] = {}
        for id in first_times | journal.events:
            root = _root(id, about)
            parts[root].append(id)
            for at in (first_times.get(id), *(event.at for event in journal.events.get(id, [])[:1])):
                if at is not None:
                    starts[root] = min(at, starts.get(root, at))
        for root in sorted(starts, key=starts.__getitem__):
            row, ids = about.get(root, _UNKNOWN), parts[root]
            turns = {key: owner for id in ids for key, owner in journal.owners_turns.get(id, {}).items()}
            speaker = Speaker(_is_owners(row, owner_ids), root in shared, owner_ids, turns)
            events = _events(_rows(db, ids, since), speaker, since) if db else []
            if extra := [journal.events.pop(id) for id in ids if id in journal.events]:
                events = list(heapq.merge(events, *extra, key=lambda event: event.at))
            if events:
                yield Session(root, events, row.source if root in about else journal.sources.get(root, "unknown"))


def history_mark(home: Path) -> str:
    """Not state.db's own size or time, which change whenever Hermes merely opens it."""
    with open_db(home) as db:
        last = db.execute("SELECT id, timestamp FROM messages ORDER BY id DESC LIMIT 1").fetchall() if db else []
    return digest(repr(last), *map(file_mark, journal_files(home, 0)))


def _root(id: str, about: dict[str, SessionRow]) -> str:
    """The chat that a session continues. A subagent has a parent too, but is a chat of its own."""
    seen = set()
    while id not in seen and (row := about.get(id)) and row.parent and row.parent in about:
        seen.add(id)
        parent = about[row.parent]
        delegated = row.delegated or (row.source == "subagent" and parent.source != "subagent")
        if not (row.branched or parent.end_reason == "compression") or (delegated and not parent.delegated):
            break
        id = row.parent
    return id


def _is_shared(row: SessionRow) -> bool:
    """Most group chats get a session for each member, whose id ends the key. Threads get one for all."""
    return row.chat_type not in (None, "", "dm") and not (row.session_key or "").endswith(f":{row.user_id}")


def _is_owners(row: SessionRow, owner_ids: tuple[str, ...]) -> bool:
    if row.source in UNATTENDED or row.delegated or _is_shared(row):
        return False
    if row.chat_type == "dm":  # whoever Hermes let in, until the owner says who they are
        return not owner_ids or row.user_id in owner_ids
    return row.user_id in owner_ids or not (row.user_id or row.chat_type)


def _rows(db: StateDb, ids: list[str], since: float) -> Iterable[Row]:
    if len(ids) == 1 and not db.was_compacted(ids[0]):
        # A little further back, for the arguments of a call that was still running at `since`.
        return db.rows(ids[0], since - 3600)
    return without_copies(list(db.rows(id)) for id in ids)  # whole, since a recent row may copy an old one


def _events(rows: Iterable[Row], speaker: Speaker, since: float) -> list[Event]:
    events: list[Event] = []
    calls: dict[Any, Any] = {}
    for role, content, at, tool_calls, call_id, tool, observed, _ in rows:
        if tool_calls:
            _note_calls(tool_calls, calls)
        if at < since:
            continue
        if role == "tool":
            name, arguments = calls.pop(call_id, ("", None))
            if result := read_result(content):
                text, failed, steering = result
                events.append(Event("tool", text, at, name or tool or "", _arguments(arguments), failed, call_id or ""))
                if steering:
                    events.append(Event("user" if speaker.owner else "context", steering, at))
        elif not content or content.isspace():
            continue
        elif role == "assistant":
            events.append(Event("context" if content.startswith(SUMMARIES) else "assistant", content, at))
        elif role == "user":
            events += [Event("context", content, at)] if observed else speaker.events(content, at)
    return events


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
