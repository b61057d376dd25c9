"""What a run knows beyond the chats in hand and the files as they stand."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hsi.domain.change import Change
from hsi.domain.episode import Episode
from hsi.domain.lesson import Bearing, Earlier, Lesson, Missed
from hsi.domain.rehearsal import Use


@dataclass
class Past:
    earlier: list[Earlier] = field(default_factory=list)
    changes: list[Episode] = field(default_factory=list)  # our own that still stand, oldest first
    dates: dict[str, float] = field(default_factory=dict)  # by note id: when it was last said or written
    saved: dict[str, float] = field(default_factory=dict)  # by note id: when the agent or its review stored it
    uses: dict[str, tuple[Use, ...]] = field(default_factory=dict)  # by skill: moments that a patch must not spoil
    conventions: dict[str, str] = field(default_factory=dict)  # by project: its AGENTS.md
    passed_over: list[Missed] = field(default_factory=list)  # messages that were read, and gave no change
    by_review: set[str] = field(default_factory=set)  # the entries and skills that Hermes's own review wrote
    # By note id or skill name, where no chat dates it: the latest that it can have been written.
    written_by: dict[str, float] = field(default_factory=dict)

    def newer_than(self, lesson: Lesson) -> set[str]:
        """An imported chat can be of any age, so against it, what may be newer counts as newer."""
        dates = [*self.dates.items(), *(self.written_by.items() if lesson.imported else ())]
        return {key for key, at in dates if at > lesson.at > 0}

    def outdates_a_newer_skill(self, change: Change, lesson: Lesson) -> str:
        newer = self.newer_than(lesson)
        return next(
            (f"skill {e.skill} may be newer than this chat" for e in change.edits if e.skill in newer and e.removed), ""
        )

    def note(self, new: Earlier) -> None:
        """In place of the hints that it took up."""
        taken = (new.lesson.id, *new.lesson.joins) if new.lesson else ()
        self.earlier = [*(one for one in self.earlier if not (one.lesson and one.lesson.id in taken)), new]

    def in_order(self, bearings: Iterable[Bearing]) -> list[Bearing]:
        """The words that the agent then stored an entry from are no repeat of it."""
        return [
            one.model_copy(update={"how": "mentioned"})
            if one.how == "said_again" and one.entry and self.saved.get(one.entry.id, 0) > one.at
            else one
            for one in bearings
        ]

    def said_again(self, bearings: Iterable[Bearing]) -> None:
        """An entry that the user repeated is as new as that."""
        for bearing in bearings:
            if bearing.how in ("said_again", "mentioned") and (entry := bearing.entry):
                self.dates[entry.id] = max(bearing.at, self.dates.get(entry.id, 0))
                self.earlier.append(Earlier(status="said again", text=entry.shown, at=bearing.at))
