"""Chats from a file. Each record shows its own format, so the file's name does not matter."""

import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from hsi.domain.errors import UsageError
from hsi.domain.transcript import Transcript
from hsi.domain.value import listed
from hsi.host.history.rows import read_rows
from hsi.host.history.speech import Speaker
from hsi.readers.exports import Exports, is_session
from hsi.readers.json_values import Found, json_values
from hsi.readers.messages import chat_of, from_messages, is_message, rows_of
from hsi.readers.trajectories import Trajectories
from hsi.store.files import first_problem

_LINES_NAMED = 10
_NO_CHAT = "it is not a chat: a list of messages, or an object with `messages` or `conversations`, was expected"


def read_transcripts(
    path: str | os.PathLike[str],
    *,
    own_prompts: bool = False,
    owner_ids: Iterable[str] = (),
    notices: list[str] | None = None,
) -> Iterator[Transcript]:
    """The chats in a file of OpenAI messages, `hermes sessions export` or Hermes trajectories. Streams, and redacts.

    Args:
        own_prompts: you typed the prompts in the trajectories. Otherwise they are nobody's, as in a batch run.
        owner_ids: your ids in the gateway chats of an export.
        notices: a list that takes the bad lines, which are then passed over. Without it, the first one raises.
    """
    file = _File(Path(path).expanduser(), own_prompts, tuple(map(str, listed(owner_ids))), strict=notices is None)
    try:
        yield from _latest(chat for chat in file.chats() if chat.turns)
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise UsageError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if file.faults and not file.good:
        raise UsageError(file.faults[0])
    if notices is not None:
        notices += file.notices()


class _File:
    def __init__(self, path: Path, own_prompts: bool, owner_ids: tuple[str, ...], strict: bool) -> None:
        self._path, self._own_prompts, self._strict = path, own_prompts, strict
        self._exports, self._trajectories = Exports(owner_ids), Trajectories()
        self._unowned, self._bad = False, 0
        self.faults: list[str] = []
        self.good = 0

    def chats(self) -> Iterator[Transcript]:
        for line, value, problem in _records(json_values(self._path)):
            try:
                if not problem:
                    yield from self._read(value)
                    self.good += 1
            except UsageError as error:
                problem = str(error)
            except (ValueError, TypeError, LookupError, RecursionError) as error:
                problem = f"it is not a chat ({first_problem(error) if isinstance(error, ValueError) else repr(error)})"
            if problem:
                self._bad += 1
                self.faults += [f"{self._path}, line {line}: {problem}"] * (self._bad <= _LINES_NAMED)
                if self._strict:
                    raise UsageError(self.faults[0])
        yield from self._exports.rest()

    def notices(self) -> Iterator[str]:
        yield from self.faults
        if self._bad > len(self.faults):
            yield f"{self._path} has {self._bad:,} bad lines in all"
        if not self.good:
            yield f"{self._path} holds no chat"
        if self._unowned:
            yield f"the prompts in {self._path} were not taken for yours; if you typed them, add --own-prompts"

    def _read(self, record: Any) -> Iterator[Transcript]:
        record = {"messages": record} if isinstance(record, list) else record
        if not isinstance(record, Mapping) or not record.keys() & {"messages", "conversations"}:
            raise UsageError(_NO_CHAT)
        at = record.get("timestamp") or record.get("created_at")
        if "messages" not in record:
            self._unowned = not self._own_prompts
            rows = rows_of(self._trajectories.messages(record["conversations"]), at)
            yield chat_of(read_rows(rows, Speaker(self._own_prompts)))
        elif is_session(record):
            yield from self._exports.add(record)
        else:  # any `id` here may be a row number, which another file uses for another chat
            yield from_messages(record["messages"], at=at)


def _records(values: Iterable[Found]) -> Iterator[Found]:
    """A list of chats comes apart, and messages that stand by themselves come together."""
    loose: Found | None = None
    for found in values:
        if is_message(found.value):
            loose = loose or Found(found.line, [])
            loose.value.append(found.value)
            continue
        if loose and not found.problem:
            yield loose
            loose = None
        if isinstance(found.value, list) and not any(map(is_message, found.value)):
            yield from (Found(found.line, item) for item in found.value)
        else:
            yield found
    if loose:
        yield loose


def _latest(chats: Iterable[Transcript]) -> Iterator[Transcript]:
    """A log may save a chat again each time that it grows. Its earlier turns keep their times."""
    held, mark = None, ""
    for chat in chats:
        marks = chat.marks()
        if held and held.id == mark and chat.id == marks[-1] and mark in marks[:-1]:
            chat = chat.in_time([turn.at for turn in (*held.turns, *chat.turns[len(held.turns) :])])
        elif held:
            yield held
        held, mark = chat, marks[-1]
    if held:
        yield held
