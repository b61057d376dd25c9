"""Hermes's state.db, opened read-only, with whatever columns this Hermes has."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from hsi.domain.errors import HsiError

_LOCK_SECONDS = 2


class Row(NamedTuple):
    role: str
    content: str
    at: float
    tool_calls: str | None = None
    call_id: str | None = None
    tool: str | None = None
    observed: int | None = None  # said in a group, but not to the agent
    compacted: int | None = None


class SessionRow(NamedTuple):
    source: str
    user_id: str | None
    chat_type: str | None
    session_key: str | None
    parent: str | None
    end_reason: str | None
    delegated: int | None
    branched: int | None
    git_root: str | None = None
    cwd: str | None = None


@contextmanager
def open_db(home: Path) -> Iterator[sqlite3.Connection | None]:
    path = (home / "state.db").absolute()
    if not path.exists():
        yield None
        return
    try:
        uri = f"{path.as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=_LOCK_SECONDS, check_same_thread=False)) as db:
            yield db if _columns(db, "messages") else None
    except sqlite3.Error as error:
        advice = "try again in a moment" if "locked" in str(error) else "`hermes doctor` may mend it"
        raise HsiError(f"cannot read {path}: {error}; {advice}") from None


class StateDb:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        have = _columns(db, "messages")
        wanted = _select(have, "tool_calls", "tool_call_id", "tool_name", "observed", "compacted")
        self._compacts = {"active", "compacted"} <= have
        # Neither active nor compacted means that the user took the turn back.
        kept = "active IS NOT 0" if "active" in have else "1"
        kept += " OR compacted = 1" if self._compacts else ""
        # The subquery yields rows in order without sorting their text; the cast survives text that is not UTF-8.
        self._rows = (
            f"SELECT role, CAST(content AS BLOB), timestamp, {wanted} FROM messages "
            f"WHERE id IN (SELECT id FROM messages WHERE session_id = ? AND timestamp >= ?) AND ({kept}) ORDER BY id"
        )

    def sessions(self) -> dict[str, SessionRow]:
        have = _columns(self._db, "sessions")
        plain = _select(have, "source", "user_id", "chat_type", "session_key", "parent_session_id", "end_reason")
        config = _select(have, "model_config")
        marks = f"instr({config}, '\"_delegate_from\"'), instr({config}, '\"_branched_from\"')"
        query = f"SELECT id, {plain}, {marks}, {_select(have, 'git_repo_root', 'cwd')} FROM sessions"
        return {id: SessionRow(*rest) for id, *rest in self._db.execute(query)}

    def first_times(self, since: float) -> dict[str, float | None]:
        """Each session that has messages, oldest first, with the time of its first one from `since` on."""
        first = "MIN(CASE WHEN timestamp >= ? THEN timestamp END)"
        query = f"SELECT session_id, {first} FROM messages GROUP BY session_id ORDER BY MIN(id)"
        return dict(self._db.execute(query, (since,)))

    def was_compacted(self, session: str) -> bool:
        query = "SELECT 1 FROM messages WHERE session_id = ? AND active = 0 AND compacted = 1 LIMIT 1"
        return self._compacts and bool(self._db.execute(query, (session,)).fetchall())

    def rows(self, session: str, since: float = float("-inf")) -> Iterator[Row]:
        for role, data, at, calls, call_id, tool, observed, compacted in self._db.execute(self._rows, (session, since)):
            content = data.decode(errors="replace") if data else ""
            if content.startswith("\0json:"):
                content = _text_parts(content[6:])
            yield Row(role, content, at, calls, call_id, tool, observed, compacted)


def _text_parts(stored: str) -> str:
    try:
        parts = json.loads(stored)
    except ValueError:
        return ""
    if isinstance(parts, dict):
        parts = parts.get("content") or [parts]
    texts: list[Any] = parts if isinstance(parts, list) else [parts]
    texts = [part.get("text") if isinstance(part, dict) else part for part in texts]
    return "\n".join(text for text in texts if isinstance(text, str))


def _columns(db: sqlite3.Connection, table: str) -> set[str]:
    return {column[1] for column in db.execute(f"PRAGMA table_info({table})")}


def _select(have: set[str], *columns: str) -> str:
    return ", ".join(column if column in have else "NULL" for column in columns)
