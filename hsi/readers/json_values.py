"""The JSON values in a file, one at a time: a value to a line, an indented document, or one huge list."""

import gzip
import io
import json
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, TextIO

CHUNK = 1 << 20  # characters
_decode = json.JSONDecoder().raw_decode
_VALUE = re.compile(r"[^\s,\ufeff\0]")  # files that were joined have a byte order mark in the middle
_NEXT_RECORD = re.compile(r"\n(?=[\[{])")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


class Found(NamedTuple):
    line: int
    value: Any = None
    problem: str = ""


def json_values(path: Path) -> Iterator[Found]:
    """A list that is too large to hold comes as its items."""
    with ExitStack() as stack:
        data: Any = stack.enter_context(path.open("rb"))
        if data.peek(2).startswith(b"\x1f\x8b"):
            data = stack.enter_context(gzip.open(data))
        yield from _Scanner(io.TextIOWrapper(data, json.detect_encoding(data.peek(4)[:4]), "surrogateescape"))


class _Scanner:
    def __init__(self, file: TextIO) -> None:
        self._file, self._text, self._at, self._line = file, "", 0, 1
        self._list_line = 0  # where the list that is being taken apart began

    def __iter__(self) -> Iterator[Found]:
        while self._skip_to(_VALUE):
            if self._list_line and self._text[self._at] == "]":
                self._list_line = 0
                self._move_to(self._at + 1)
            elif found := self._value():
                yield found
        if self._list_line:
            yield Found(self._list_line, problem="the list that begins here never ends")

    def _value(self) -> Found | None:
        """None when it has to be tried again."""
        try:
            value, end = _decode(self._text, self._at)
        except RecursionError:
            return self._passed_over(self._at, "it is nested too deeply")
        except json.JSONDecodeError as error:
            if self._text.find("\n", error.pos) < 0:  # no token spans lines, so only now may more text mend it
                if self._text[self._at] == "[" and not self._list_line and len(self._text) - self._at > CHUNK:
                    self._list_line = self._line
                    self._move_to(self._at + 1)
                    return None
                if self._read_more():
                    return None
            return self._passed_over(error.pos, f"it is not JSON ({error.msg.removesuffix(' at')})")
        if odd := _NOT_UTF8.search(self._text, self._at, end):
            found = Found(self._line_of(odd.start()), problem="it is not UTF-8; save the file as UTF-8")
        else:
            found = Found(self._line, value)
        self._move_to(end)
        return found

    def _passed_over(self, fault: int, problem: str) -> Found:
        """Goes on at the next line that begins a record. A line that was cut short shows its fault only there."""
        following = _NEXT_RECORD.search(self._text, self._at, fault + 1)
        first, line = self._line, self._line_of(following.start() if following else min(fault, len(self._text) - 1))
        self._skip_to(_NEXT_RECORD)
        self._list_line = 0
        several = f"; lines {first} to {self._line} are left out" if line > first or self._line > line + 1 else ""
        return Found(line, problem=problem + several)

    def _skip_to(self, pattern: re.Pattern[str]) -> bool:
        while not (found := pattern.search(self._text, self._at)):
            self._move_to(max(self._at, len(self._text) - 1))
            if not self._read_more():
                self._at = len(self._text)
                return False
        self._move_to(found.start())
        return True

    def _read_more(self) -> bool:
        if more := self._file.read(max(CHUNK, len(self._text) - self._at)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _line_of(self, at: int) -> int:
        return self._line + self._text.count("\n", self._at, at)

    def _move_to(self, at: int) -> None:
        self._line, self._at = self._line_of(at), at
