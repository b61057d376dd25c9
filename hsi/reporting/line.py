"""A line of output that is safe to print, and the wording that views share."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hsi.domain.usage import Usage
from hsi.reporting.diffs import rows
from hsi.text.words import shorten

Style = Literal["", "heading", "added", "removed", "quiet", "warning"]
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Control codes in users' text must not reach the terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


@dataclass(frozen=True)
class Line:
    text: str = ""
    style: Style = ""

    def __str__(self) -> str:
        return printable(self.text)


def brief(text: str, limit: int = 200) -> str:
    return shorten(" ".join(text.split()), limit)


def diff_lines(diff: str, indent: str = "    ") -> Iterator[Line]:
    for row in rows(diff):
        if row.kind in ("file", "hunk"):
            yield Line(indent + (f"{row.text}:" if row.kind == "file" else f"… {row.text}".strip()), "quiet")
        else:
            style: Style = "added" if row.kind == "+" else "removed" if row.kind == "-" else "quiet"
            yield Line(indent + row.kind + row.text, style)


def first_diff_lines(diff: str, indent: str, most: int) -> Iterator[Line]:
    lines = list(diff_lines(diff, indent))
    yield from lines[:most]
    if len(lines) > most:
        yield Line(f"{indent}… {count(len(lines) - most, 'more line')}", "quiet")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def ago(at: float | None) -> str:
    if at is None:
        return "never"
    seconds = time.time() - at
    for size, unit in ((86_400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return f"{count(int(seconds // size), unit)} ago"
    return "just now"


def cost(usage: Usage) -> str:
    models = f" ({', '.join(usage.models)})" if usage.models else ""
    return f"{count(usage.calls, 'model call')}, {count(usage.tokens, 'token')}{models}"
