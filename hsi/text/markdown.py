"""Editing Markdown by line, while keeping its structure and its own line ends."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token

from hsi.domain.knowledge import body_offset
from hsi.text.words import terms

_MARKER = re.compile(r"\s*(?:(?:[-*+]|\d+[.)]) +)?")
_PARSER = MarkdownIt("commonmark").enable("table").disable("inline")
_WHOLE = ("paragraph_open", "table_open", "fence", "code_block", "html_block", "heading_open")


@dataclass(frozen=True)
class LineEdit:
    """`text` takes the place of the lines `first` to `last`, counted from 1, or with `insert` follows `last`."""

    first: int
    last: int
    text: str
    insert: bool = False


def line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def first_body_line(text: str) -> int:
    return text.count("\n", 0, body_offset(text)) + 1


def _parsed(text: str) -> list[Token]:
    return _PARSER.parse("\n" * (first_body_line(text) - 1) + text[body_offset(text) :].replace("\r", ""))


def _blocks(text: str, kinds: tuple[str, ...] = _WHOLE) -> list[tuple[str, int, int]]:
    """The kind, first line and last line of each block; by default, of those that nothing may be put into."""
    return [(t.type, t.map[0] + 1, t.map[1]) for t in _parsed(text) if t.map and t.type in kinds]


def edited(text: str, edits: Iterable[LineEdit], markdown: bool = True) -> str:
    """Raises ValueError, with a reason that the editor can act on, for lines that overlap or are not there."""
    end = line_end(text)
    closed = text.endswith("\n") or not text
    lines = (text if closed else text + end).split("\n")[:-1]
    splices = []
    for edit in edits:
        new = edit.text.replace("\r", "").rstrip().split("\n") if edit.text.strip() else []
        if edit.insert and new:
            after = min(max(edit.last, first_body_line(text) - 1 if markdown else 0), len(lines))
            after, new = _placed(after, new, text, lines) if markdown else (after, new)
            splices.append((after, after, new))
        elif not edit.insert:
            if not 1 <= edit.first <= edit.last <= len(lines):
                raise ValueError(f"there are no lines {edit.first} to {edit.last}")
            splices.append((edit.first - 1, edit.last, new))
    result: list[str] = []
    done = 0
    for start, stop, new in sorted(splices, key=lambda splice: splice[:2]):
        if start < done:
            raise ValueError("two edits overlap")
        result += [*lines[done:start], *(line + end[:-1] for line in new)]
        done = stop
    joined = "".join(f"{line}\n" for line in [*result, *lines[done:]])
    return joined if closed else joined.removesuffix(end)


def _placed(after: int, new: list[str], text: str, lines: list[str]) -> tuple[int, list[str]]:
    """Moves an insertion to the end of its sentence, table, fence or step, and keeps it apart from its neighbours."""
    found = _blocks(text)
    for kind, first, last in found:
        if kind == "table_open" and first <= after <= last + 1 and all(_is_row(row, lines[first - 1]) for row in new):
            return min(max(after, first + 1), last), new
    kind, _, last = next((block for block in found if block[1] <= after <= block[2]), ("", after, after))
    items = [(a, b) for _, a, b in _blocks(text, ("list_item_open",)) if kind and a <= after <= b]
    for first, end in reversed(items):  # what is not indented under an item follows all that is
        if _indent(new[0]) <= _indent(lines[first - 1]):
            last = max(n for n in range(first, end + 1) if lines[n - 1].strip())
    following = lines[last] if last < len(lines) else ""
    is_item = bool(_marker(new[0]).strip())
    gap_before = bool(kind and new[0].strip() and not (items and is_item))
    gap_after = bool(following.strip() and not (_marker(following) and _marker(new[0])))
    return last, [*[""] * gap_before, *new, *[""] * gap_after]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_row(line: str, header: str = "|") -> bool:
    """A table may be written without its outer bars."""
    return line.lstrip().startswith("|") if header.lstrip().startswith("|") else "|" in line


def damage(before: str, after: str) -> str | None:
    """What an edit did to the fences and tables of a Markdown text."""
    if _open_fences(after) > _open_fences(before):
        return "a code fence is left open"
    return "a table is broken apart" if _stray_rows(after) > _stray_rows(before) else None


def _open_fences(text: str) -> int:
    """Those that end with the file or their list item, and those that run on into the next one."""
    return sum(
        fence.content.count("\n") != fence.map[1] - fence.map[0] - 2
        or re.search(rf"(?m)^ *{fence.markup}\w", fence.content) is not None
        for fence in _parsed(f"{text}\n")
        if fence.type == "fence" and fence.map
    )


def _stray_rows(text: str) -> int:
    """Rows outside a table, and lines inside one that are no row."""
    lines = text.split("\n")
    return sum(
        not _is_row(line, lines[first - 1]) if kind == "table_open" else _is_row(line)
        for kind, first, last in _blocks(text, ("table_open", "paragraph_open"))
        for line in lines[first - 1 : last]
    )


def fenced_lines(text: str) -> set[int]:
    return {n for kind, first, last in _blocks(text) if kind == "fence" for n in range(first, last + 1)}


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
