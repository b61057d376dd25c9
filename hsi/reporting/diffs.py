"""A unified diff as a reader wants it: with its gaps and line numbers, and without its machinery."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


@dataclass(frozen=True)
class Row:
    kind: Literal["file", "hunk", "+", "-", " "]
    text: str
    number: int = 0  # in the new text, or in the old one for a removed line; 0 where lines have no numbers


def rows(diff: str) -> Iterator[Row]:
    lines = diff.splitlines()
    # A file's two header lines stand right before its first hunk.
    starts = [
        at
        for at, (old, new, hunk) in enumerate(zip(lines, lines[1:], lines[2:], strict=False))
        if old.startswith("--- ") and new.startswith("+++ ") and _HUNK.match(hunk)
    ]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        name = lines[start][4:]
        if len(starts) > 1:
            yield Row("file", name)
        # A memory entry is diffed by itself, so its numbers would not be the file's.
        found = list(_numbered(lines[start + 2 : end], name not in ("memory", "user", "external")))
        yield from _body_first(found) if name.startswith("skill:") and "/" not in name else found


def _numbered(lines: list[str], numbered: bool) -> Iterator[Row]:
    old = new = 0
    for at, line in enumerate(lines):
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            if at or (numbered and new > 1):
                yield Row("hunk", f"line {new}" if numbered else "")
        elif line.startswith("-"):
            yield Row("-", line[1:], old * numbered)
            old += 1
        else:
            yield Row("+" if line.startswith("+") else " ", line[1:], new * numbered)
            old, new = old + (not line.startswith("+")), new + 1


def _body_first(found: list[Row]) -> list[Row]:
    """Of the front matter of a skill that comes or goes whole, only the description tells a reader anything."""
    fences = [at for at, row in enumerate(found) if row.text.strip("\ufeff \t") == "---"]
    if {row.kind for row in found} not in ({"+"}, {"-"}) or len(fences) < 2 or fences[0]:
        return found
    described = [row for row in found[: fences[1]] if row.text.startswith("description:")]
    return [*described, *found[fences[1] + 1 :]]
