"""How far each chat has been read, and the lessons that are not, or not yet, in a skill or in memory."""

from collections import Counter
from collections.abc import Callable, Iterable, Reversible, Sequence
from functools import reduce
from pathlib import Path
from typing import TypeVar

from hsi.domain.decision import Proposal
from hsi.domain.episode import Episode
from hsi.domain.feedback import Feedback
from hsi.domain.lesson import Bearing, Lesson
from hsi.domain.transcript import Transcript
from hsi.store.feedback import read_feedback
from hsi.store.files import Stored, load, runtime_dir, save

MAX_HINTS = 200
MAX_INBOX = 300
MAX_PASSED_OVER = 200
MAX_BEARINGS = 600  # of each kind

T = TypeVar("T")
Span = tuple[float, float]


class Lessons(Stored):
    upgraded_at: float = 0.0  # when release 0.1.0 last ran here
    read: dict[str, tuple[Span, ...]] = {}  # by chat
    waiting: tuple[Lesson, ...] = ()  # found, and not yet decided for good
    ended: tuple[Proposal, ...] = ()  # hints, the inbox, and what was skipped or blocked; oldest first
    bearings: tuple[Bearing, ...] = ()
    to_read: tuple[Transcript, ...] = ()  # messages that the user asked to keep
    heard_until: float = 0.0  # feedback up to this time is taken into account

    @property
    def inbox_is_full(self) -> bool:
        return len(self.inbox) >= MAX_INBOX

    @property
    def inbox(self) -> list[Proposal]:
        return [proposal for proposal in self.ended if proposal.inbox]

    def after_reading(
        self, chats: Sequence[Transcript], lessons: Sequence[Lesson], bearings: Sequence[Bearing]
    ) -> "Lessons":
        spans: dict[str, tuple[Span, ...]] = {}
        for chat in chats:
            spans[chat.id] = (*spans.get(chat.id, ()), (chat.at, chat.turns[-1].at))
        return self.with_progress(Lessons(read=spans, waiting=tuple(lessons), bearings=tuple(bearings)))

    def with_progress(self, more: "Lessons") -> "Lessons":
        read = {chat: tuple(dict.fromkeys((*self.read.get(chat, ()), *spans))) for chat, spans in more.read.items()}
        waiting = {lesson.id: lesson for lesson in (*self.waiting, *more.waiting)}
        update = {
            "read": self.read | read,
            "waiting": (*waiting.values(),),
            "bearings": _latest(dict.fromkeys((*self.bearings, *more.bearings)), lambda one: (one.how, MAX_BEARINGS)),
            "to_read": tuple(chat for chat in self.to_read if chat.at not in dict(read.get(chat.id, ()))),
        }
        return self.model_copy(update=update)

    def having_heard(self, feedback: Feedback) -> "Lessons":
        about = feedback.proposal.evidence.id if feedback.proposal else None
        update = {
            "ended": tuple(one for one in self.ended if one.evidence.id != about),
            "waiting": (*(one for one in self.waiting if one.id != about), *filter(None, [feedback.kept])),
            "to_read": (*self.to_read, *filter(None, [feedback.chat])),
            "heard_until": feedback.at,
        }
        return self.model_copy(update=update) if feedback.at > self.heard_until else self

    def after(self, proposal: Proposal) -> "Lessons":
        """A lesson that may yet be written stays waiting."""
        lesson = proposal.decision.lesson
        if proposal.undecided or not (proposal.final or proposal.bucket in ("apply", "skip")):
            return self
        done = {proposal.evidence.id, *(lesson.joins if lesson else ())}
        ended = [one for one in self.ended if one.evidence.id not in done]
        if proposal.inbox:
            ended = _with_room_in_inbox([*ended, proposal])
        elif lesson and not lesson.entry and proposal.bucket != "apply":
            ended.append(proposal.model_copy(update={"change": None}))
        waiting = tuple(one for one in self.waiting if one.id not in done)
        return self.model_copy(update={"waiting": waiting, "ended": _latest(ended, _room_for)})

    def without_written(self, episodes: Iterable[Episode]) -> "Lessons":
        """A run may have died between writing a lesson and noting that here."""
        lessons = [lesson for episode in episodes if (lesson := episode.decision.lesson) and not lesson.entry]
        done = {id for lesson in lessons for id in (lesson.id, *lesson.joins)}
        return self.model_copy(update={"waiting": tuple(one for one in self.waiting if one.id not in done)})

    def since(self, since: float, kept: Iterable[str]) -> "Lessons":
        """Without the chats and waiting lessons from before that time, other than those `kept`."""
        kept = set(kept)
        read = {chat: spans for chat, spans in self.read.items() if max(end for _, end in spans) >= since}
        waiting = tuple(lesson for lesson in self.waiting if lesson.at >= since or lesson.id in kept)
        return self.model_copy(update={"read": read, "waiting": waiting})


def _with_room_in_inbox(ended: list[Proposal]) -> list[Proposal]:
    """The oldest changes go, but their lessons can still be found and kept."""
    over = [one for one in ended if one.inbox][:-MAX_INBOX]
    reason = "the inbox was full, and this had waited longest"
    left = (one.ended("skip", reason, change=None, inbox=False, needs_user=False) for one in over)
    return [*(one for one in ended if one not in over), *(one for one in left if one.decision.lesson)]


def _room_for(one: Proposal) -> tuple[str, int]:
    return ("inbox", MAX_INBOX) if one.inbox else ("hint", MAX_HINTS) if one.hint else ("other", MAX_PASSED_OVER)


def _latest(items: Reversible[T], room_for: Callable[[T], tuple[str, int]]) -> tuple[T, ...]:
    """As many of each kind as that kind has room for."""
    counts, kept = Counter[str](), []
    for item in reversed(items):
        kind, room = room_for(item)
        counts[kind] += 1
        kept += [item] * (counts[kind] <= room)
    return tuple(reversed(kept))


def _path(home: Path) -> Path:
    return runtime_dir(home) / "ledgers" / "lessons.json"


def read_lessons(home: Path) -> Lessons:
    """Only a run writes this file. Feedback that was given since, or meanwhile, is added here."""
    reviewed = runtime_dir(home) / "evidence" / "reviewed.json"
    saved = load(_path(home), Lessons) or Lessons(upgraded_at=reviewed.stat().st_mtime if reviewed.exists() else 0)
    return reduce(Lessons.having_heard, read_feedback(home), saved)


def save_lessons(home: Path, lessons: Lessons) -> None:
    save(_path(home), lessons)
