"""The sessions that `hermes sessions export` writes, read as they would be from state.db."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from hsi.domain.transcript import Transcript
from hsi.host.history.compaction import without_copies
from hsi.host.history.rows import project_of, read_rows
from hsi.host.history.sessions import is_owners, is_shared, root_of
from hsi.host.history.speech import Speaker
from hsi.host.history.state_db import Row, SessionRow
from hsi.readers.messages import chat_of, rows_of, seconds


def is_session(record: Mapping[str, Any]) -> bool:
    return {"id", "source", "started_at"} <= record.keys()


class Exports:
    """Of one file. A chat that Hermes split into several sessions is held back until all of them are in."""

    def __init__(self, owner_ids: tuple[str, ...]) -> None:
        self._owner_ids = owner_ids
        self._about: dict[str, SessionRow] = {}
        self._held: dict[str, tuple[float, list[Row]]] = {}

    def add(self, record: Mapping[str, Any]) -> Iterator[Transcript]:
        for session in record.get("segments") or [record]:
            id, about, start = str(session["id"]), _about(session), seconds(session["started_at"])
            messages = session["messages"]
            if isinstance(messages, list):  # neither active nor compacted means that the user took the turn back
                messages = [m for m in messages if not isinstance(m, dict) or m.get("active", 1) or m.get("compacted")]
            rows, self._about[id] = rows_of(messages, start), about
            if (about.parent and not about.delegated) or about.end_reason in ("compression", "branched"):
                self._held[id] = start, rows
            else:
                yield self._chat(id, [rows])

    def rest(self) -> Iterator[Transcript]:
        parts: dict[str, list[list[Row]]] = {}
        for id in sorted(self._held, key=lambda id: self._held[id][0]):
            parts.setdefault(root_of(id, self._about), []).append(self._held.pop(id)[1])
        return (self._chat(id, sessions) for id, sessions in parts.items())

    def _chat(self, id: str, sessions: list[list[Row]]) -> Transcript:
        about = self._about[id]
        speaker = Speaker(is_owners(about, self._owner_ids), is_shared(about), self._owner_ids)
        return chat_of(read_rows(without_copies(sessions), speaker), id, project_of([about.git_root, about.cwd]))


def _about(session: Mapping[str, Any]) -> SessionRow:
    def text(key: str) -> str | None:
        value = session.get(key)
        return json.dumps(value) if isinstance(value, dict) else str(value) if value else None

    config = text("model_config") or ""
    return SessionRow(
        source=text("source") or "unknown",
        user_id=text("user_id"),
        chat_type=text("chat_type"),
        session_key=text("session_key"),
        parent=text("parent_session_id"),
        end_reason=text("end_reason"),
        delegated='"_delegate_from"' in config,
        branched='"_branched_from"' in config,
        git_root=text("git_repo_root"),
        cwd=text("cwd"),
    )
