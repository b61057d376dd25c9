"""What it takes to read a chat only once, however old it is. Opened only by a run that is given a history."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from hsi.domain.transcript import KnownChat
from hsi.store.files import Stored, append, load, read_lines, runtime_dir, save

Read = dict[str, tuple[tuple[float, float], ...]]


class _Known(Stored):
    chats: tuple[KnownChat, ...] = ()


class _ReadEarlier(Stored):
    read: Read


def _path(home: Path, name: str) -> Path:
    return runtime_dir(home) / "ledgers" / name


def known_chats(home: Path) -> tuple[KnownChat, ...]:
    return (load(_path(home, "imported.json"), _Known) or _Known()).chats


def save_known_chats(home: Path, chats: Iterable[KnownChat]) -> None:
    save(_path(home, "imported.json"), _Known(chats=tuple(chats)))


def retire_read(home: Path, before: Read, after: Mapping[str, object]) -> None:
    """Keeps the places of the chats that the ledger of lessons is about to forget."""
    if gone := {chat: spans for chat, spans in before.items() if chat not in after}:
        append(_path(home, "read-earlier.jsonl"), _ReadEarlier(read=gone))


def ever_read(home: Path, recent: Read) -> Read:
    read = dict(recent)
    for line in read_lines(_path(home, "read-earlier.jsonl"), _ReadEarlier):
        read |= {chat: (*spans, *read.get(chat, ())) for chat, spans in line.read.items()}
    return read
