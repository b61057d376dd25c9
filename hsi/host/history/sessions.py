"""Past chats, from state.db joined with the hook journal. What state.db gave is not yet redacted."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from hsi.domain.session import Session
from hsi.domain.value import digest
from hsi.host.history.compaction import without_copies
from hsi.host.history.journalled import Journalled
from hsi.host.history.rows import project_of, read_rows
from hsi.host.history.speech import Speaker, may_be_owner
from hsi.host.history.state_db import Row, SessionRow, StateDb, open_db
from hsi.host.marks import file_mark
from hsi.observe.journal import journal_files

_UNKNOWN = SessionRow("unknown", None, None, None, None, None, None, None)


def read_sessions(home: Path, since: float, owner_ids: tuple[str, ...] = ()) -> Iterator[Session]:
    """One chat at a time, oldest first, with its events from `since` on."""
    with open_db(home) as connection:
        db = StateDb(connection) if connection else None
        about, first_times = (db.sessions(), db.first_times(since)) if db else ({}, {})
        shared = {id for id, row in about.items() if is_shared(row)}
        journal = Journalled(home, since, owner_ids, first_times, shared)
        parts: dict[str, list[str]] = defaultdict(list)
        starts: dict[str, float] = {}
        for id in first_times | journal.events:
            root = root_of(id, about)
            parts[root].append(id)
            for at in (first_times.get(id), *(event.at for event in journal.events.get(id, [])[:1])):
                if at is not None:
                    starts[root] = min(at, starts.get(root, at))
        for root in sorted(starts, key=starts.__getitem__):
            row, ids = about.get(root, _UNKNOWN), parts[root]
            turns = {key: owner for id in ids for key, owner in journal.owners_turns.get(id, {}).items()}
            speaker = Speaker(is_owners(row, owner_ids), root in shared, owner_ids, turns, home)
            events = read_rows(_rows(db, ids, since), speaker, since) if db else []
            if extra := [journal.events.pop(id) for id in ids if id in journal.events]:
                events = list(heapq.merge(events, *extra, key=lambda event: event.at))
            if events:
                source = row.source if root in about else journal.sources.get(root, "unknown")
                known = [about[id] for id in (root, *ids) if id in about]
                yield Session(root, events, source, project_of(f for part in known for f in (part.git_root, part.cwd)))


def chat_ids(home: Path) -> dict[str, str]:
    """For each session, the id of the chat that it is part of."""
    with open_db(home) as connection:
        about = StateDb(connection).sessions() if connection else {}
    return {id: root_of(id, about) for id in about}


def history_mark(home: Path) -> str:
    """Not state.db's own size or time, which change whenever Hermes merely opens it."""
    with open_db(home) as db:
        last = db.execute("SELECT id, timestamp FROM messages ORDER BY id DESC LIMIT 1").fetchall() if db else []
    return digest(repr(last), *map(file_mark, journal_files(home, 0)))


def root_of(id: str, about: dict[str, SessionRow]) -> str:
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


def is_shared(row: SessionRow) -> bool:
    """Most group chats get a session for each member, whose id ends the key. Threads get one for all."""
    return row.chat_type not in (None, "", "dm") and not (row.session_key or "").endswith(f":{row.user_id}")


def is_owners(row: SessionRow, owner_ids: tuple[str, ...]) -> bool:
    if not may_be_owner(row.source, row.user_id) or row.delegated or is_shared(row):
        return False
    if row.chat_type == "dm":  # whoever Hermes let in, until the owner says who they are
        return not owner_ids or row.user_id in owner_ids
    return row.user_id in owner_ids or not (row.user_id or row.chat_type)


def _rows(db: StateDb, ids: list[str], since: float) -> Iterable[Row]:
    if len(ids) == 1 and not db.was_compacted(ids[0]):
        # A little further back, for the arguments of a call that was still running at `since`.
        return db.rows(ids[0], since - 3600)
    return without_copies(list(db.rows(id)) for id in ids)  # whole, since a recent row may copy an old one
