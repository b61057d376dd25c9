"""Carries an edit over to a text that others have changed since."""

import re
from difflib import SequenceMatcher

_HEADING = re.compile(r"(#{1,6}) ")


def carried_over(before: str, after: str, now: str) -> str | None:
    """`now`, changed as `before` was to give `after`. None if the lines that this needs are no longer there."""
    old, new, lines = (text.splitlines(keepends=True) for text in (before, after, now))
    place = {
        start + step: there + step
        for start, there, size in _matcher(old, lines).get_matching_blocks()
        for step in range(size)
    }
    foreign = set(range(len(lines))) - set(place.values())
    place |= {-1: -1, len(old): len(lines)}
    ending = _ending(now)
    dropped: set[int] = set()
    added: dict[int, list[str]] = {}
    for kind, start, end, first, last in _matcher(old, new).get_opcodes():
        if kind == "equal":
            continue
        if any(old[index].strip() and index not in place for index in range(start, end)):
            return None
        ours = [place[index] for index in range(start, end) if index in place]
        fenced = any(lines[index].lstrip().startswith(("```", "~~~")) for index in ours)
        if fenced and foreign.intersection(range(ours[0], ours[-1])):
            return None
        if not (ours or start - 1 in place or end in place):
            return None
        at = ours[0] if ours else place[start - 1] + 1 if start - 1 in place else place[end]
        coming = new[first:last]
        if not ours and _strays(old, start, coming, place, _heading_above(lines, at)):
            return None
        if ending not in (_ending(before), _ending(after)):
            coming = [re.sub(r"\r?\n", ending, line) for line in coming]
        dropped.update(ours)
        added.setdefault(at, []).extend(coming)
    dropped -= _still_needed(lines, dropped, foreign)
    result = [
        line
        for index in range(len(lines) + 1)
        for line in (*added.get(index, ()), *(lines[index : index + 1] if index not in dropped else ()))
    ]
    return "".join(line if line.splitlines() != [line] else line + ending for line in result[:-1]) + "".join(
        result[-1:]
    )


def _ending(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _strays(old: list[str], start: int, coming: list[str], place: dict[int, int], heading: int) -> bool:
    """Whether new lines would land in another section, with no line of their own section beside them."""
    if _HEADING.match("".join(coming).lstrip()):
        return False
    above = next((index for index in reversed(range(start)) if old[index].strip()), -1)
    below = next((index for index in range(start, len(old)) if old[index].strip()), None)
    if above in place or (below is not None and below in place and not _HEADING.match(old[below])):
        return False
    return place.get(_heading_above(old, start)) != heading


def _heading_above(lines: list[str], at: int) -> int:
    return next((index for index in reversed(range(at)) if _HEADING.match(lines[index])), -1)


def _matcher(one: list[str], other: list[str]) -> "SequenceMatcher[str]":
    return SequenceMatcher(None, [line.rstrip() for line in one], [line.rstrip() for line in other], autojunk=False)


def _still_needed(lines: list[str], dropped: set[int], foreign: set[int]) -> set[int]:
    """The headings and blank lines under which others have put lines of their own."""
    needed: set[int] = set()
    below, spaced = None, False  # the next line with text that stays, if it is not from the edit's own time
    for index, line in reversed(list(enumerate(lines))):
        if index in dropped:
            if below is None or not (_level(line) < _level(below) if line.strip() else not spaced):
                continue
            needed.add(index)
        spaced = not line.strip()
        if not spaced:
            below = line if index in foreign or index in needed else None
    return needed


def _level(line: str) -> int:
    return len(found[1]) if (found := _HEADING.match(line)) else 7
