"""Saves a run's work as it goes, so that a kill costs only the items in hand."""

import threading
from collections.abc import Iterable, Sequence
from functools import reduce
from pathlib import Path

from hsi.domain.decision import Proposal
from hsi.domain.knowledge import Knowledge
from hsi.domain.transcript import Transcript
from hsi.store.lessons import Lessons, save_lessons
from hsi.store.reviewed import Reviewed, save_reviewed


class Progress:
    def __init__(self, home: Path, setup: str, lessons: Lessons, reviewed: Reviewed, *, saving: bool) -> None:
        self._home, self._setup, self._reviewed, self._saving = home, setup, reviewed, saving
        self._lessons = self._on_disk = lessons
        self._ahead: dict[tuple[str, float], Lessons] = {}  # answers that wait for an earlier, slower one
        self._lock = threading.Lock()

    def begin(self, waiting: Iterable[float]) -> None:
        """Notes when each unread chat happened, so that it does not age out even if no run ever ends well."""
        self._reviewed = self._reviewed.model_copy(update={"waiting": tuple(waiting), "mark": ""})
        if self._saving:
            save_lessons(self._home, self._lessons)  # first, or this home would look upgraded
            save_reviewed(self._home, self._reviewed)

    def answered(self, chats: Sequence[Transcript], found: Lessons) -> None:
        with self._lock:
            self._ahead[chats[0].id, chats[0].at] = found
            self._save()

    def keep(self, lessons: Lessons, read: Sequence[Transcript] = ()) -> Lessons:
        """`lessons` now hold the answer about the chats `read`."""
        with self._lock:
            for chat in read[:1]:
                self._ahead.pop((chat.id, chat.at), None)
            self._lessons = lessons
            self._save()
        return lessons

    def decided(self, proposal: Proposal, knowledge: Knowledge) -> None:
        kept_with_the_lessons = proposal.evidence.kind == "conversation" and proposal.bucket == "skip"
        if self._saving and not (proposal.undecided or kept_with_the_lessons):
            after = self._reviewed.after([proposal], knowledge, self._setup, 0, ())
            self._reviewed = after.model_copy(update={"waiting": self._reviewed.waiting})
            save_reviewed(self._home, self._reviewed)

    def close(self) -> None:
        """A call that outlives its run must not write, as another run may hold the lock by then."""
        with self._lock:
            self._saving = False

    def _save(self) -> None:
        whole = reduce(Lessons.with_progress, self._ahead.values(), self._lessons)
        if self._saving and whole != self._on_disk:
            save_lessons(self._home, whole)
            self._on_disk = whole
