"""When someone last spoke to the agent: one row of state.db, to hold against the hooks' last event."""

from pathlib import Path

from hsi.host.history.state_db import open_db


def last_message_at(home: Path) -> float | None:
    with open_db(home) as db:
        if db is None:
            return None
        # What is only overheard in a group is stored without a turn, and so without a hook.
        overhears = any(column[1] == "observed" for column in db.execute("PRAGMA table_info(messages)"))
        wanted = "role = 'user'" + " AND observed IS NOT 1" * overhears
        row = db.execute(f"SELECT timestamp FROM messages WHERE {wanted} ORDER BY id DESC LIMIT 1").fetchone()
    return row[0] if row else None
