"""A chat as the program reads it. All text here is already redacted."""

import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, Literal

from hsi.domain.value import Shown, Value, digest

UNDATED = 1e8  # a time before this only gives an order: such a chat counts as older than all that has a date
STEP = 1e-3  # from one turn to the next, where only their order is known

Speaker = Literal[
    "user",  # the owner, in their own words
    "assistant",
    "tool",
    "other",  # other people, and whatever the host put into the chat
]


class Turn(Value):
    speaker: Speaker
    text: str = ""  # of a tool, its result
    at: float = 0.0
    tool: str = ""
    call: str = ""  # the shell command, or the arguments as JSON
    failed: bool = False
    shell: bool = False
    background: bool = False  # so the result only says that it started
    seen: bool = False  # read before, and here only so that what follows makes sense

    @property
    def worked(self) -> bool:
        return self.speaker == "tool" and not self.failed


class Transcript(Shown, Value):
    """One chat, or a stretch of one."""

    turns: tuple[Turn, ...]
    id: str = ""
    project: str = ""  # the folder that it worked in
    loaded: tuple[str, ...] = ()  # skills
    reviewed_until: float = 0.0  # release 0.1.0 had read it this far
    kept: bool = False  # it ends with the user's `keep`
    imported: float = 0.0  # when a run was handed it, as a history

    @classmethod
    def from_messages(
        cls, messages: Iterable[Any], *, id: str = "", at: datetime | float | str | None = None, project: str = ""
    ) -> "Transcript":
        """From messages in OpenAI's form, as dicts or an SDK's objects. Secrets are redacted.

        The `user` is taken for the owner, and system messages are left out. Without an `id`, the same messages
        always get the same one. Without `at` or a `timestamp` on the messages, the chat has no date.
        """
        from hsi.readers.messages import from_messages

        return from_messages(messages, id, at, project)

    @property
    def at(self) -> float:
        return next((turn.at for turn in self.turns if not turn.seen), 0.0)

    def marks(self, whoever_spoke: bool = False) -> list[str]:
        """For each turn, a name for the chat up to there. Times and tool output differ between its copies."""
        marks = [""]
        for turn in self.turns:
            speaker = "other" if whoever_spoke and turn.speaker == "user" else turn.speaker
            marks.append(digest(marks[-1], speaker, turn.tool + turn.call if speaker == "tool" else turn.text))
        return marks[1:]

    def in_time(self, times: Sequence[float] = ()) -> "Transcript":
        """With these times or its own, but no two the same, since progress is kept by time."""
        turns: list[Turn] = []
        for turn, at in zip(self.turns, times or [turn.at for turn in self.turns], strict=True):
            at = max(at, turns[-1].at + 1e-5) if turns else at
            turns.append(turn if turn.at == at else turn.model_copy(update={"at": at}))
        return self.model_copy(update={"turns": tuple(turns)})


class KnownChat(Value):
    """Enough to know a chat again, without its words."""

    id: str
    named: bool  # it came with an id and a date of its own
    marks: tuple[str, ...]
    unowned: tuple[str, ...]  # the marks of a copy that does not say who the owner is
    times: tuple[float, ...]

    @classmethod
    def of(cls, chat: Transcript, named: bool) -> "KnownChat":
        marks, unowned = tuple(chat.marks()), tuple(chat.marks(whoever_spoke=True))
        return cls(id=chat.id, named=named, marks=marks, unowned=unowned, times=tuple(turn.at for turn in chat.turns))


def in_order(chats: Iterable[Transcript]) -> Iterator[Transcript]:
    """Chats with no date count as having happened in the order given."""
    last = 0.0
    for chat in chats:
        if 0 < chat.at < UNDATED:
            chat = chat.in_time([last + STEP] * len(chat.turns))
            last = chat.turns[-1].at
        yield chat


def day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(at)) if at > UNDATED else ""
