"""What any overlay must satisfy, whoever wrote it."""

import inspect

from hsi.domain.value import digest

MAX_LINES = 150
MAX_CHARS = 12_000


def tidy(text: str) -> str:
    """The text as DSPy gives it back, so that caps and hashes are taken on what is really sent."""
    return inspect.cleandoc(text.replace("\r\n", "\n").strip())


def overlay_hash(text: str) -> str:
    return digest(tidy(text))


def overlay_problem(text: str) -> str | None:
    text = tidy(text)
    if not text:
        return "is empty"
    if len(text) > MAX_CHARS:
        return f"is over the limit of {MAX_CHARS:,} characters"
    if text.count("\n") >= MAX_LINES:
        return f"is over the limit of {MAX_LINES} lines"
    return None
