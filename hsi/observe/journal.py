"""The hooks' journal: a JSONL file a day, which many processes append to at once."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

VERSION = 1

_FOLDER = ("self-improvement", "state")
_DAY = 86_400
_NAME = re.compile(r"\d{4}-\d\d-\d\d\.jsonl")
_APPEND = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
_TAIL_BYTES = 65_536  # more than the largest event


def append(home: Path | str, kind: str, session: str, fields: dict[str, Any], at: float | None = None) -> None:
    """Add one event in one write, so that writers need no lock. `fields` must be redacted already."""
    at = time.time() if at is None else at
    event = {"v": VERSION, "at": at, "type": kind, "session": session, **fields}
    line = json.dumps(event, ensure_ascii=False).encode(errors="replace") + b"\n"
    file = _open(os.path.join(home, *_FOLDER, _name(at)))  # quicker than a Path
    try:
        os.write(file, b"\n" + line if _is_torn(file) else line)
    finally:
        os.close(file)


def journal_files(home: Path, since: float) -> list[Path]:
    """The files that may hold events from `since` on, oldest first."""
    try:
        names = os.listdir(_folder(home))
    except (FileNotFoundError, NotADirectoryError):
        return []
    first = _name(since)
    return [_folder(home) / name for name in sorted(names) if _NAME.fullmatch(name) and name >= first]


def read_events(home: Path, since: float) -> Iterator[dict[str, Any]]:
    for path in journal_files(home, since):
        with suppress(FileNotFoundError), path.open("rb") as lines:  # another run may have expired it
            yield from (event for event in _events(lines) if event["at"] >= since)


def last_event_at(home: Path) -> float | None:
    for path in reversed(journal_files(home, 0)):
        with suppress(FileNotFoundError), path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            if event := next(_events(reversed(file.readlines())), None):
                return event["at"]
    return None


def expire(home: Path, keep_days: float, now: float) -> int:
    """Delete the days that ended more than `keep_days` ago, and return how many."""
    first = _name(now - keep_days * _DAY)
    old = [path for path in journal_files(home, 0) if path.name < first]
    for path in old:
        path.unlink(missing_ok=True)
    return len(old)


def _folder(home: Path | str) -> Path:
    return Path(home, *_FOLDER)


def _name(at: float) -> str:
    return time.strftime("%Y-%m-%d.jsonl", time.gmtime(max(0, at)))


def _open(path: str) -> int:
    try:
        return os.open(path, _APPEND, 0o600)
    except FileNotFoundError:
        for folder in (Path(path).parents[1], Path(path).parent):  # one by one, as parents would not get the mode
            folder.mkdir(0o700, parents=True, exist_ok=True)
        return os.open(path, _APPEND, 0o600)


def _is_torn(file: int) -> bool:
    """Whether a crash or a full disk left the last line unfinished."""
    if not (size := os.lseek(file, 0, os.SEEK_END)):
        return False
    os.lseek(file, size - 1, os.SEEK_SET)
    return os.read(file, 1) != b"\n"


def _events(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for line in lines:
        try:
            event = json.loads(line)
        except ValueError:
            continue
        match event:
            case {"v": version, "at": int() | float(), "type": str(), "session": str()} if version == VERSION:
                yield event
