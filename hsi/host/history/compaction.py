"""Drops the copies that compaction and branching make, and keeps what the user really did say twice.

Hermes marks no copy. But copies come as one block (the chat's first rows, a summary, its last rows) that repeats
earlier rows in their order, so a row is a copy only while it continues such a block.
"""

import re
from collections.abc import Hashable, Iterable, Iterator

from hsi.host.history.speech import SUMMARIES
from hsi.host.history.state_db import Row

_SUMMARY_END = re.compile(r"--- END OF CONTEXT SUMMARY[^\n]*---")
_CALL_ID = re.compile(r'(?<!\\)"id": ?"([^"]*)"')
_MAX_HEAD = 20
_MAX_MISSES = 2  # one row of a block may be reworded; two new ones in a row mean that the chat went on


def without_copies(sessions: Iterable[list[Row]]) -> list[Row]:
    """One chat's rows, from the sessions that it was split into."""
    chat = _Chat()
    for rows in sessions:
        live = max((index + 1 for index, row in enumerate(rows) if row.compacted), default=0)
        for index, row in enumerate(rows):
            if index in (0, live):
                chat.start_block()
            for part in _unmerged(row):
                chat.add(part)
    return chat.rows


class _Chat:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._keys: list[Hashable] = []
        self._summaries: set[str] = set()
        self.start_block()

    def start_block(self) -> None:
        self._next, self._end = 0, len(self._keys)  # the rows that the block may still repeat
        self._misses, self._in_head = 0, True

    def add(self, row: Row) -> None:
        if row.role != "tool" and row.content.startswith(SUMMARIES):
            return self._add_summary(row)
        key = _key(row)
        if self._misses < _MAX_MISSES:
            try:
                self._next, self._misses = self._keys.index(key, self._next, self._end) + 1, 0
                return
            except ValueError:
                self._misses, self._in_head = self._misses + 1, False
        self.rows.append(row)
        self._keys.append(key)

    def _add_summary(self, row: Row) -> None:
        if not self._in_head:  # of an earlier compaction, where only the summary shows that a block began
            longest = min(_MAX_HEAD, len(self._keys) // 2)
            if head := next((n for n in range(longest, 0, -1) if self._keys[-n:] == self._keys[:n]), 0):
                del self.rows[-head:], self._keys[-head:]
        self.start_block()
        self._in_head = False
        if row.content not in self._summaries:
            self._summaries.add(row.content)
            self.rows.append(row)
            self._keys.append(row.content)


def _key(row: Row) -> Hashable:
    """Calls and results go by id, since compaction shortens their text."""
    if row.tool_calls:
        return row.role, tuple(_CALL_ID.findall(row.tool_calls))
    return row.role, row.call_id or row.content


def _unmerged(row: Row) -> Iterator[Row]:
    """To keep roles alternating, Hermes may put the summary inside the first row after it."""
    if row.role == "tool" or not row.content.startswith(SUMMARIES):
        yield row
        return
    summary, *rest = _SUMMARY_END.split(row.content, 1)
    yield row._replace(role="user", content=summary.strip(), tool_calls=None)
    if (text := "".join(rest).strip()) or row.tool_calls:
        yield row._replace(content=text)
