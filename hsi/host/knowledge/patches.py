"""An edit as patches that fail, rather than overwrite, once the text under them has changed.

Where Hermes finds no exact match it settles for lines that look alike. A piece that starts and ends inside a line
seldom looks like one, and Hermes's own matcher is asked whether it does.
"""

import difflib
import re
from collections.abc import Iterator

from hsi.domain.staged import Patch
from hsi.host.probe import required

# Characters of context on the left and right, in the order tried.
_CONTEXTS = ((8, 8), (16, 0), (0, 16), (4, 4), (8, 0), (0, 8), (24, 24), (40, 0), (0, 40), (2, 0), (0, 2), (0, 0))
_WORDS = re.compile(r"\s+|\S+")
_MAX_LINES = 4  # of one piece; half of a longer one's lines are enough for a loose match


def strict_patches(before: str, after: str) -> list[Patch] | None:
    """In the order in which they apply. None when some part of the edit has no such patch."""
    if "\r" in before + after:  # a patch turns every line end of the file into LF
        return None
    text, patches = before, []
    for start, end, new in reversed(list(_changes(before, after))):
        if not (patch := _strict(text, start, end, new)):
            return None
        text = text[:start] + new + text[end:]
        patches.append(patch)
    return patches if text == after else None


def _changes(before: str, after: str) -> Iterator[tuple[int, int, str]]:
    """Where each changed stretch of `before` starts and ends, and what it becomes."""
    old, new = ([f"\n{line}" for line in text.split("\n")] for text in (before, after))
    old[0], new[0] = old[0][1:], new[0][1:]
    for tag, first, last, new_first, new_last in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        if tag == "equal":
            continue
        start, gone, come = sum(map(len, old[:first])), old[first:last], new[new_first:new_last]
        for was, now in zip(gone, come, strict=True) if len(gone) == len(come) else [("".join(gone), "".join(come))]:
            head = _shared(_WORDS.findall(was), _WORDS.findall(now))
            tail = _shared(_WORDS.findall(was[head:])[::-1], _WORDS.findall(now[head:])[::-1])
            if was != now:
                yield start + head, start + len(was) - tail, now[head : len(now) - tail]
            start += len(was)


def _shared(first: list[str], second: list[str]) -> int:
    """The length of the words that both begin with."""
    length = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        length += len(one)
    return length


def _strict(text: str, start: int, end: int, new: str) -> Patch | None:
    replace, wanted = required("tools.fuzzy_match.fuzzy_find_and_replace"), text[:start] + new + text[end:]
    for left, right in _CONTEXTS:
        first, last = max(0, start - left), min(len(text), end + right)
        patch = Patch(old=text[first:last], new=text[first:start] + new + text[end:last])
        # The new text has to be unique too, since finding it later is the only sign of an approval.
        if (text.count(patch.old), text.count(patch.new), wanted.count(patch.new)) != (1, 0, 1):
            continue
        if (
            len(patch.old) < 2
            or patch.old.count("\n") >= _MAX_LINES
            or replace(text, patch.old, patch.new)[0] != wanted
        ):
            continue
        touched = (text[:first] + piece + text[last:] for piece in _touched(patch.old))
        if not any(replace(other, patch.old, "", replace_all=True)[1] for other in touched):
            return patch
    return None


def _touched(piece: str) -> Iterator[str]:
    """With the least that someone might write into each of its lines, and between them."""
    for line in re.finditer(r".{2,}", piece):
        middle = (line.start() + line.end()) // 2
        yield f"{piece[:middle]}¤{piece[middle:]}"
    for line_end in re.finditer("\n", piece):
        yield f"{piece[: line_end.end()]}¤\n{piece[line_end.end() :]}"
