"""Answers for a chat: cut into pages that fit one message, with users' text kept as text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from hsi.reporting.line import printable

COMMAND = "/self-improvement"
ROOM = 3400  # of Telegram's 4,096, which leaves enough for a last line and for cron's wrapping
_ROW_CHARS = 800
_FENCE = "```"
# What ends a fence, and what Hermes or a platform acts on even inside one: attachments, images and mentions.
_ACTIVE = re.compile(r"`(?=``)|MEDIA(?=:)|!(?=\[)|<(?=img|[!@])|\[(?=\[)|@(?=everyone|here)", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    text: str = ""
    quoted: bool = False  # holds text that is not ours


Block = Sequence[Row]  # stays on one page if it can


def quoted(*texts: object) -> list[Row]:
    return [Row(line, True) for text in texts for line in str(text).splitlines()]


def paginate(blocks: Iterable[Block]) -> list[list[Row]]:
    pages: list[list[Row]] = [[]]
    for block in blocks:
        rows = [part for row in block for part in _parts(row)]
        for together in [rows] if fits(rows) else [[row] for row in rows]:
            if not fits([*pages[-1], *together]):
                pages.append([])
            pages[-1] += together
    return pages


def page(blocks: Iterable[Block], number: int, request: str) -> list[Row]:
    """`request` is what the user types, less the page, to get the same answer."""
    pages = paginate(blocks)
    if not 1 <= number <= len(pages):
        return [Row(f"There is no page {number}: the last is page {len(pages)}.")]
    following = f" Next: `{COMMAND} {request} page {number + 1}`" * (number < len(pages))
    return pages[number - 1] + [Row(), Row(f"Page {number} of {len(pages)}.{following}")] * (len(pages) > 1)


def first_page(blocks: Iterable[Block], rest: str) -> list[Row]:
    """For what must not be asked for twice. `rest` says where the remainder is."""
    first, *others = paginate(blocks)
    return first + [Row(f"… {rest}")] * bool(others)


def plain(rows: Iterable[Row]) -> str:
    return "\n".join(printable(row.text) for row in rows).strip("\n")


def markdown(rows: Iterable[Row]) -> str:
    """Outside a fence, a gateway would format a diff away, and upload any file whose path it finds."""
    lines = []
    for is_quoted, run in groupby(rows, lambda row: row.quoted):
        texts = [_ACTIVE.sub("\\g<0>\N{ZERO WIDTH SPACE}", printable(row.text)) for row in run]
        lines += [_FENCE, *texts, _FENCE] if is_quoted else texts
    return "\n".join(lines).strip("\n")


def _parts(row: Row) -> Iterator[Row]:
    return (Row(row.text[at : at + _ROW_CHARS], row.quoted) for at in range(0, len(row.text) or 1, _ROW_CHARS))


def fits(rows: Sequence[Row]) -> bool:
    """Telegram counts UTF-16 units, and Hermes counts them after it has escaped the marks."""
    text = markdown(rows)
    escapes = sum(len(re.findall(r"[`\\]" if row.quoted else r"[^\w\s]|_", row.text)) for row in rows)
    return len(text.encode("utf-16-le", "replace")) // 2 + escapes <= ROOM
