"""Editing a text by line while keeping its own line ends."""

import re
from typing import Literal

from hsi.domain.knowledge import body_offset
from hsi.domain.text import terms

Operation = Literal["insert_after", "insert_before", "replace", "remove"]
_MARKER = re.compile(r"\s*(?:(?:[-*+]|\d+[.)]) +)?")


def line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def edit_line(text: str, number: int, operation: Operation, new: str = "") -> str:
    """A replaced line keeps its list marker. An inserted one is an indented bullet, so no step is renumbered."""
    lines = text.split("\n")
    old = lines[number - 1]
    marker = _marker(old)
    new = " ".join(new[len(_marker(new)) :].split())
    end = line_end(text).removesuffix("\n")
    if operation == "remove":
        del lines[number - 1]
    elif operation == "replace":
        lines[number - 1] = marker + new + ("\r" if old.endswith("\r") else "")
    else:
        numbered = marker.strip()[:1].isdigit()
        if operation == "insert_before":
            lines.insert(number - 1, ("- " if numbered else marker) + new + end)
        elif number == len(lines):  # the file has no final newline
            lines[-1] += end
            lines.append((" " * len(marker) + "- " if numbered else marker) + new)
        else:
            lines.insert(number, (" " * len(marker) + "- " if numbered else marker) + new + end)
    return "\n".join(lines)


def _marker(line: str) -> str:
    found = _MARKER.match(line.rstrip("\r"))
    return found.group() if found else ""


def replace_command(text: str, stated: str, new: str) -> str:
    """Wherever a code span, or a line with its continuations, is that whole command. Else once, in plain prose."""
    spaced = r"(?:[ \t]|\\\r?\n)+".join(map(re.escape, stated.split()))
    whole = re.compile(rf"(?<=`){spaced}(?=`)|^([ \t]*){spaced}(?=[ \t]*(?:#.*)?\r?$)", re.MULTILINE)
    if whole.search(text) or " -" not in stated:
        return whole.sub(lambda found: (found[1] or "") + new, text)
    return re.sub(rf"(?m)^([^`\n]* ){spaced}(?![\w/=-]|\.\w| +-)", lambda found: found[1] + new, text, count=1)


def fenced_lines(text: str) -> set[int]:
    """The numbers of the lines that open a code block or lie within it."""
    inside, fenced = set(), False
    for number, line in enumerate(text.split("\n"), 1):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        inside |= {number} if fenced else set()
    return inside


def section(text: str, first: int, about: str, limit: int, line: int = 0) -> dict[int, str]:
    """Numbered lines from `first` on: all if they fit in `limit` characters, else those around the likeliest one."""
    lines = {n: row.rstrip() for n, row in enumerate(text.split("\n"), 1) if n >= first and row.strip()}
    if not lines:
        return {}
    wanted = terms(about)
    centre = line if line in lines else max(lines, key=lambda n: len(wanted & terms(lines[n])))
    shown: dict[int, str] = {}
    size = 0
    for number in sorted(lines, key=lambda n: abs(n - centre)):
        size += len(lines[number]) + 8
        if shown and size > limit:
            break
        shown[number] = lines[number]
    return dict(sorted(shown.items()))


def append_section(text: str, heading: str, body: str) -> str:
    section = "\n".join(["", f"## {heading}", "", *body.splitlines(), ""]).replace("\n", line_end(text))
    return text + ("" if text.endswith("\n") else line_end(text)) + section


def plain_line(line: str) -> str:
    """A line without its heading or list marker, for finding it again elsewhere."""
    line = line.strip().lstrip("#")
    return " ".join(line[len(_marker(line)) :].split())


def blocks(text: str) -> list[str]:
    """Paragraphs, lists and whole code blocks."""
    found: list[list[str]] = [[]]
    fenced = False
    for line in text.splitlines():
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if line.strip() or fenced:
            found[-1].append(line)
        else:
            found.append([])
    return ["\n".join(block) for block in found if block]


def put_first(text: str, paragraph: str) -> str:
    """At the top of a SKILL.md's body, under its title."""
    title = re.compile(r"(?:\s*# .*\n)?").match(text, body_offset(text))
    start, end = title.end() if title else 0, line_end(text)
    return f"{text[:start]}{end}{paragraph}{end}{'' if text.startswith(end, start) else end}{text[start:]}"
