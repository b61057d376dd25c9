"""The user's word on one item, and the items that they can speak of."""

from typing import Literal

from hsi.domain.decision import Proposal
from hsi.domain.lesson import Earlier, Lesson, Missed
from hsi.domain.transcript import Transcript, Turn
from hsi.domain.value import Shown, Value, digest

Verb = Literal["accept", "reject", "undo", "keep"]
Status = Literal[
    "waiting",  # a finished change, in the inbox
    "question",  # whether the user really had to say something twice, or wants a lesson left out
    "learned",
    "undone",
    "hint",
    "skipped",
    "blocked",
    "queued",  # for the next run
    "rejected",
    "unread",
]
SHORT_ID = 8
KEEP = "Remember this from now on: {}"  # `keep`, as a turn of the owner's


class Item(Shown, Value):
    """A change, a lesson or a message, and what became of it. All text here is already redacted."""

    id: str
    status: Status
    at: float
    lesson: str = ""
    words: str = ""  # the user's words, or the failure, behind it
    reason: str = ""
    target: str = ""  # "skill:<name>", "memory", "user" or "external"
    diff: str = ""
    text: str = ""  # of a waiting change: the new text, which `accept` takes an edited version of
    preview: bool = False  # from a dry run
    actions: tuple[Verb, ...] = ()  # that it takes
    undoes: str = ""  # the id of the change that this one takes back

    @property
    def short_id(self) -> str:
        return self.id[:SHORT_ID]


class FeedbackResult(Shown, Value):
    done: bool  # if not, nothing was changed
    message: str
    id: str = ""  # of the item
    change: str = ""  # the id of the change that was written
    old_text: str = ""  # when an undo could not put it back


class Feedback(Value):
    """One line of the feedback ledger, which is never expired."""

    v: Literal[1] = 1  # the format version
    at: float
    action: Verb
    item: str
    reason: str = ""
    proposal: Proposal | None = None  # as the user saw it
    text: str | None = None  # their own wording, if they edited it
    chat: Transcript | None = None  # in place of a proposal: a message that gave no lesson, to be read again
    change: str = ""  # the id of the episode that it wrote

    @property
    def lesson(self) -> Lesson | None:
        return self.proposal.decision.lesson if self.proposal else None

    @property
    def kept(self) -> Lesson | None:
        """The user has made the lesson their own, so it is their latest word."""
        if self.action != "keep" or not (lesson := self.lesson):
            return None
        said = Turn(speaker="user", text=KEEP.format(lesson.text), at=self.at)
        update = {
            "id": digest("kept", lesson.id, str(self.at)),
            "turns": (*lesson.turns, said),
            "quotes": (*lesson.quotes, said.text),
            "joins": (*lesson.joins, lesson.id),
        }
        return lesson.model_copy(update=update | {"sure": "stated", "at": self.at, "reread": False, "kept": True})

    @property
    def refusal(self) -> Earlier | None:
        """For the planner. An undo gets there through the outcome of its change."""
        if self.action != "reject" or not self.proposal or self.proposal.decision.operation == "restore":
            return None  # to reject an undo is to want the lesson
        text = self.lesson.text if self.lesson else self.proposal.because
        return Earlier(status="refused", text=text, at=self.at, gone_by=self.at, reason=self.reason)


def question_id(missed: Missed) -> str:
    return digest("question", missed.chat, missed.words)


def item_id(proposal: Proposal) -> str:
    """It names the diff too, so that the user accepts nothing but what they saw."""
    return digest("item", proposal.evidence.id, proposal.change.diff if proposal.change else "")
