"""What any overlay must satisfy, whoever wrote it."""

import inspect
import re
from collections.abc import Iterator

from hsi.domain.roles import Role
from hsi.domain.value import digest

MAX_LINES = 150
MAX_CHARS = 12_000
_DOING: dict[Role, str] = {
    "memory_gap_extractor": "reading chats",
    "target_resolver": "choosing a skill",
    "planner": "deciding what to keep",
    "editor": "wording a change",
    "evaluator": "checking a change",
}


def tidy(text: str) -> str:
    """The text as DSPy gives it back, so that caps and hashes are taken on what is really sent."""
    return inspect.cleandoc(text.replace("\r\n", "\n").strip())


def overlay_hash(text: str) -> str:
    return digest(tidy(text))


def changes_in_words(role: Role, old: str, new: str) -> Iterator[str]:
    """Sentence by sentence."""
    was, now = (
        [s.strip() for s in re.split(r"(?<=[.!?。])\s+(?=[^a-z])|\n", text) if s.strip()] for text in (old, new)
    )
    yield from (f"When {_DOING[role]}, add: {sentence}" for sentence in now if sentence not in was)
    yield from (f"When {_DOING[role]}, drop: {sentence}" for sentence in was if sentence not in now)


def overlay_problem(text: str) -> str | None:
    text = tidy(text)
    if not text:
        return "is empty"
    if len(text) > MAX_CHARS:
        return f"is over the limit of {MAX_CHARS:,} characters"
    if text.count("\n") >= MAX_LINES:
        return f"is over the limit of {MAX_LINES} lines"
    return None
