"""An invented home of any size, and a model that answers at once, so that only our own work is timed."""

import json
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from hsi.domain.chat import ChatReply, ChatRequest
from hsi.host.sample import add_chat, build_home
from tests.scripted import Scripted

_PER_CHAT = 40
_PROGRAMS = 20  # so that many skills name each, as they do `git` and `python`
_LASTING = "From now on"


class _Invented:
    def __init__(self, skills: int) -> None:
        self.chance, self._skills = random.Random(0), skills
        self._words = ["".join(self.chance.choices("etaoinshrdlu", k=self.chance.randint(3, 9))) for _ in range(5000)]

    def prose(self, length: int) -> str:
        return " ".join(self.chance.choices(self._words, k=length))

    def skill(self, number: int) -> dict[str, Any]:
        """14 KB of text, about the mean of published skills, and one support file."""
        steps = (
            f"## Step {step}\n\n{self.prose(110)}\n\n```bash\n{_command(number, step)} --fast <file>\n```\n\n"
            for step in range(17)
        )
        return {
            "name": f"job{number}x",
            "description": self.prose(5),
            "body": "".join(steps) + "See `references/notes.md`.\n",
            "files": {"references/notes.md": self.prose(300)},
        }

    def chat(self) -> Iterator[tuple[Any, ...]]:
        """Rows of (role, content, tool_calls, tool_call_id, tool_name).

        One call in ten fails and is then cured, and one chat in ten states a lesson.
        """
        skill, states = self.chance.randrange(self._skills), self.chance.random() < 0.1
        for turn in range(_PER_CHAT // 10):
            yield "user", self.prose(25), None, None, None
            step, failed = 3 * turn, False
            for _ in range(3):
                command = f"{_command(skill, step)} {'--quick' if failed else '--fast'} part{turn}.txt"
                failed = not failed and self.chance.random() < 0.1
                step += not failed
                call = f"call-{self.chance.getrandbits(48)}"
                function = {"name": "terminal", "arguments": json.dumps({"command": command})}
                yield "assistant", "", json.dumps([{"id": call, "function": function}]), None, None
                output = "\n".join(self.prose(12) for _ in range(14)) + "\nerror: unknown option --fast" * failed
                yield "tool", json.dumps({"output": output, "exit_code": int(failed)}), None, call, "terminal"
            yield "assistant", self.prose(60), None, None, None
            yield "user", f"{_LASTING} " * (states and not turn) + self.prose(8), None, None, None
            yield "assistant", self.prose(20), None, None, None


def _command(skill: int, step: int) -> str:
    return f"tool{chr(ord('a') + skill % _PROGRAMS)} task{skill}.py --step {step}"


def fill(home: Path, messages: int, skills: int) -> None:
    """The chats are spread over the last 29 days."""
    invented, chats = _Invented(skills), messages // _PER_CHAT
    build_home(home, {"skills": [invented.skill(number) for number in range(skills)]})
    add_chat(home, [])
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        for (trigger,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            db.execute(f'DROP TRIGGER "{trigger}"')  # Hermes's search index, which we never read
        for number in range(chats):
            start = time.time() - 29 * 86_400 * (1 - number / chats) - 100
            db.execute("INSERT INTO sessions (id, source, started_at) VALUES (?, 'cli', ?)", (f"s{number}", start))
            db.executemany(
                "INSERT INTO messages (session_id, timestamp, role, content, tool_calls, tool_call_id, tool_name)"
                " VALUES (?, ?, ?, ?, ?, ?, ?)",
                ((f"s{number}", start + index, *row) for index, row in enumerate(invented.chat())),
            )


def instant_model(request: ChatRequest) -> ChatReply:
    """Counts four characters as a token, so that the budget ends a run where it would with a real model."""
    text = Scripted({_LASTING: "job"}).reply(request.messages)
    asked = sum(len(message["content"]) for message in request.messages)
    return ChatReply(text, "scripted", input_tokens=asked // 4, output_tokens=len(text) // 4)
