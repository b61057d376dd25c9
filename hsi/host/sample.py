"""Lays out a real Hermes home from a scenario, for the demo, the benchmark and the tests."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from hsi.domain.knowledge import DELIMITER, SKILL_FILE, skill_text

_DAY = 86_400
_SECONDS_BETWEEN_CHATS = 600
_SECONDS_BETWEEN_MESSAGES = 0.01


def build_home(
    home: Path,
    scenario: dict[str, Any],
    base_url: str = "",
    model: str = "",
    *,
    until: float | None = None,
    context_length: int = 128_000,
    settings: dict[str, Any] | None = None,
) -> None:
    """Install the scenario's `skills`, `memory`, `user` and `sessions`; each is optional.

    A skill has `name`, `description` and `body`, and may have `pinned`, `managed` and `files` ({path: text}).
    `dates` and `folders` give each chat's day and working folder. The chats end just before `until` (by default
    now), and keep the days between them. Without `base_url` the home has no model.
    """
    _write(home / ".no-bundled-skills", "")
    _write_config(home, base_url, model, context_length, settings)
    _write_skills(home / "skills", scenario.get("skills", []))
    for store, file in (("memory", "MEMORY.md"), ("user", "USER.md")):
        if entries := scenario.get(store):
            _write(home / "memories" / file, DELIMITER.join(entries))
    chats, ages = scenario.get("sessions", []), days_back(scenario)
    folders, end = scenario.get("folders") or [None] * len(chats), until or time.time()
    for index, (messages, age, folder) in enumerate(zip(chats, ages, folders, strict=True)):
        add_chat(home, messages, at=end - age * _DAY - ages[index:].count(age) * _SECONDS_BETWEEN_CHATS, folder=folder)


def days_back(scenario: dict[str, Any]) -> list[int]:
    """For each chat, how many days before the last one it took place."""
    days = [date.fromisoformat(day) for day in scenario.get("dates") or ()]
    return [(max(days) - day).days for day in days] or [0] * len(scenario.get("sessions", []))


def add_chat(
    home: Path,
    messages: list[dict[str, Any]],
    *,
    at: float | None = None,
    source: str = "cli",
    session_id: str | None = None,
    folder: str | None = None,
) -> str:
    """Store a chat that began `at` (by default now), or go on with `session_id`. Returns the session's id.

    A message is {role, content}, or {role: "tool", name, args, result} for a call and its result.
    """
    from hermes_state import SessionDB

    home.mkdir(parents=True, exist_ok=True)
    with closing(SessionDB(home / "state.db")) as db:
        session_id = session_id or f"chat-{db.session_count() + 1}"  # not random, so that a run can be replayed
        db.create_session(session_id, source, cwd=folder)
        for index, row in enumerate(_rows(messages, session_id, db.message_count(session_id))):
            when = time.time() if at is None else at + index * _SECONDS_BETWEEN_MESSAGES
            db.append_message(session_id, timestamp=when, **row)
    if at is not None:  # Hermes stamps a session with the clock, and takes no other time
        with closing(sqlite3.connect(home / "state.db")) as connection, connection:
            connection.execute("UPDATE sessions SET started_at = min(started_at, ?) WHERE id = ?", (at, session_id))
    return session_id


def _rows(messages: list[dict[str, Any]], session_id: str, stored: int) -> Iterator[dict[str, Any]]:
    for number, message in enumerate(messages, stored + 1):
        if message["role"] != "tool":
            yield {"role": message["role"], "content": message["content"]}
            continue
        call_id, result = message.get("call_id") or f"call-{session_id}-{number}", message["result"]
        function = {"name": message["name"], "arguments": json.dumps(message.get("args", {}), ensure_ascii=False)}
        call = {"id": call_id, "type": "function", "function": function}
        content = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        yield {"role": "assistant", "content": "", "tool_calls": [call], "finish_reason": "tool_calls"}
        yield {"role": "tool", "content": content, "tool_name": message["name"], "tool_call_id": call_id}


def _write_config(home: Path, base_url: str, model: str, context_length: int, settings: dict[str, Any] | None) -> None:
    config: dict[str, Any] = {"plugins": {"enabled": ["hermes-self-improvement"]}}
    if settings:
        config["plugins"]["entries"] = {"hermes-self-improvement": {"settings": settings}}
    if base_url:
        config["model"] = {
            "provider": "custom",
            "default": model or "local",
            "base_url": base_url,
            "api_key": "none",
            "context_length": context_length,  # or Hermes looks it up online
        }
    _write(home / "config.yaml", "".join(f"{key}: {json.dumps(value)}\n" for key, value in config.items()))


def _write_skills(root: Path, skills: list[dict[str, Any]]) -> None:
    root.mkdir(exist_ok=True)
    usage = {}
    for skill in skills:
        name = skill["name"]
        text = skill_text(name, skill["description"], skill["body"])
        for file, content in {SKILL_FILE: text, **skill.get("files", {})}.items():
            _write(root / name / file, content)
        if skill.get("pinned") or skill.get("managed"):
            usage[name] = {
                "created_by": "agent" if skill.get("managed") else None,
                "created_at": datetime.now(UTC).isoformat(),
                "pinned": bool(skill.get("pinned")),
                "state": "active",
                "use_count": 0,
            }
    if usage:
        _write(root / ".usage.json", json.dumps(usage, indent=2))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
