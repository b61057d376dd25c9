"""What a chat teaches, and what is known of earlier lessons."""

from collections.abc import Sequence
from typing import Literal

from hsi.domain.knowledge import Note
from hsi.domain.transcript import Turn
from hsi.domain.value import Shown, Value

Scope = Literal["user", "machine", "project", "job", "persona"]
Sureness = Literal["stated", "shown", "hint"]
How = Literal["followed", "broken", "said_again", "mentioned", "undo", "maybe_undo"]


class Missed(Value):
    """Words of the user's in an earlier chat, which gave no change."""

    chat: str
    at: float
    words: str


class Lesson(Shown, Value):
    """One plain statement, with the turns that it rests on."""

    text: str
    scope: Scope = "user"
    sure: Sureness = "stated"
    quotes: tuple[str, ...] = ()
    turns: tuple[Turn, ...] = ()
    id: str = ""
    at: float = 0.0
    chats: tuple[str, ...] = ()
    project: str = ""
    loaded: tuple[str, ...] = ()
    request: str = ""  # what the agent had been asked when a call failed
    steps_before: tuple[str, ...] = ()  # the commands that had worked until then
    entry: Note | None = None  # the stored entry that it comes from, in place of a chat
    retires: tuple[str, ...] = ()  # stored values that the editor says it outdates
    reread: bool = False  # from a chat that release 0.1.0 had reviewed
    imported: float = 0.0  # when a run was handed its chat, which may be of any age
    joins: tuple[str, ...] = ()  # the ids of other lessons that are part of this one
    glitch: bool = False  # a hint only because the resolver took it for one
    kept: bool = False  # the user asked for it to be written, in its last turn
    repeated_in: tuple[str, ...] = ()  # the chats that had it again before any run had read the first
    missed: tuple[Missed, ...] = ()  # where they had said it before, as a model reads it
    unheeded: str = ""  # the stored words, although which the user had to say it again

    @property
    def owners_words(self) -> str:
        return "\n".join(turn.text for turn in self.turns if turn.speaker == "user")

    @property
    def calls(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.speaker == "tool"]

    def joined(self, others: "Sequence[Lesson]", text: str = "") -> "Lesson":
        """With the evidence of the others, too."""
        every = sorted([*others, self], key=lambda lesson: lesson.at)
        update = {
            name: tuple(dict.fromkeys(item for lesson in every for item in getattr(lesson, name)))
            for name in ("quotes", "turns", "chats", "loaded", "joins", "missed", "repeated_in")
        }
        update["turns"] = tuple(sorted(update["turns"], key=lambda turn: turn.at))
        update["joins"] += tuple(lesson.id for lesson in others)
        return self.model_copy(update={**update, "text": text or self.text})


class Bearing(Value):
    """A model's judgement of how a later chat bears on something stored."""

    how: How
    chat: str
    at: float
    quote: str
    entry: Note | None = None
    episode: str = ""  # the change of ours that it is about
    loaded: tuple[str, ...] = ()  # the skills that the chat loaded


class Earlier(Value):
    """Something learned, hinted at or taken away, which the planner holds a new lesson against."""

    status: Literal["hint", "written", "stored", "waiting", "said again", "refused", "deleted", "passed over"]
    text: str
    at: float  # of what was taken away: when it was last known to be there
    gone_by: float = 0.0  # and when it was first known to be gone
    lesson: Lesson | None = None
    chat: str = ""  # of a message that was passed over
    reason: str = ""  # that the user gave for refusing it
