"""Everything that a run has to look at, and what it knows of the past."""

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hsi.compat import transcript_of
from hsi.domain.decision import Proposal
from hsi.domain.episode import Episode
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge
from hsi.domain.lesson import Earlier, Lesson
from hsi.domain.outcome import Outcome
from hsi.domain.past import Past
from hsi.domain.transcript import UNDATED, Transcript
from hsi.health.records import followed
from hsi.host.knowledge.memory import memory_path
from hsi.sources.chats import record_of_chat
from hsi.sources.consequences import refusals, remembered
from hsi.sources.gather import Gathered
from hsi.store.feedback import read_feedback
from hsi.store.lessons import Lessons
from hsi.store.notes import gone_notes, read_notes
from hsi.store.outcomes import saved_outcomes
from hsi.store.reviewed import Reviewed

TOKENS_A_TOKEN_READ = 4.5  # for the whole run, as measured on real chats
ITEM_TOKENS = 1200  # what deciding and writing one lesson takes


@dataclass
class Backlog:
    lessons: list[Lesson]  # found by an earlier run
    chats: list[Transcript]
    upkeep: list[Evidence]

    @classmethod
    def of(
        cls,
        lessons: Lessons,
        reviewed: Reviewed,
        gathered: Gathered,
        upkeep: Iterable[Evidence],
        closed: Container[str],
    ) -> "Backlog":
        # Release 0.1.0 kept the words of a fact that waited for room, since their chat may be gone.
        held = [transcript_of(item).model_copy(update={"id": key}) for key, item in reviewed.held.items()]
        chats = [*(chat for chat in held if chat.id not in lessons.read), *lessons.to_read, *gathered.chats]
        return cls(
            [lesson for lesson in lessons.waiting if lesson.id not in closed],
            [chat for chat in chats if record_of_chat(chat).id not in closed],
            sorted((item for item in upkeep if item.id not in closed), key=lambda item: -item.score),
        )

    def __bool__(self) -> bool:
        return bool(self.lessons or self.chats or self.upkeep)

    def unread(self, lessons: Lessons) -> list[Transcript]:
        def is_read(chat: Transcript) -> bool:
            spans = lessons.read.get(chat.id, ())
            return all(turn.seen or any(start <= turn.at <= end for start, end in spans) for turn in chat.turns)

        return [chat for chat in self.chats if not is_read(chat)]

    def waiting(self, lessons: Lessons) -> list[float]:
        """When each unread chat began that the next run will find by itself."""
        return [chat.at for chat in self.unread(lessons) if not chat.imported]

    def left(self, gathered: Gathered, lessons: Lessons, items: int) -> tuple[int, int]:
        """How many chats and open `items` are left, and roughly how many tokens they will take."""
        unread = self.unread(lessons)
        tokens = (gathered.left_over_tokens + sum(map(reading_tokens, unread))) * TOKENS_A_TOKEN_READ
        chats = len(gathered.left_over) + gathered.imports_left + len(unread)
        return chats + items, int(round(tokens + items * ITEM_TOKENS, -2))

    def open_items(self, lessons: Lessons, proposals: Sequence[Proposal], closed: Container[str]) -> int:
        """The lessons and upkeep that the run did not decide."""
        ended = {proposal.evidence.id for proposal in proposals if not proposal.undecided}
        ids = {*(lesson.id for lesson in lessons.waiting), *(item.id for item in self.upkeep)}
        return sum(id not in ended and id not in closed for id in ids)


def reading_tokens(chat: Transcript) -> int:
    """Roughly, once all but the user's words are cut."""
    return sum(15 + len(turn.text if turn.speaker == "user" else turn.text[:200]) // 4 for turn in chat.turns)


def past_of(
    home: Path,
    gathered: Gathered,
    lessons: Lessons,
    judged: Sequence[tuple[Episode, Outcome]],
    knowledge: Knowledge,
    now: float,
) -> Past:
    past = gathered.past
    past.changes = [episode for episode, outcome in judged if outcome.verdict != "reverted"]
    for episode in past.changes:
        said_at = episode.evidence.at
        for note in episode.change.without_compaction().written_notes(knowledge):
            past.dates[note] = max(said_at, past.dates.get(note, 0))
    if any(chat.imported for chat in gathered.chats) or any(lesson.imported for lesson in lessons.waiting):
        latest = _written_by(home, knowledge, now)
        past.written_by = {key: at for key, at in latest if past.dates.get(key, 0) < UNDATED}
    decided: list[Proposal | Episode] = [*past.changes, *lessons.ended]
    past.earlier += filter(None, map(remembered, decided))
    answered: list[Proposal | Episode] = [
        *(episode for episode, _ in judged),
        *(one for one in lessons.ended if one.inbox or one.hint),
    ]
    cited = {
        said.at
        for one in (*answered, *filter(None, (f.proposal for f in read_feedback(home))))
        for said in one.evidence.said
    }
    past.passed_over = [message for message in past.passed_over if message.at not in cited]
    past.earlier += refusals((episode for episode, _ in judged), {e.id: outcome for e, outcome in judged}, now)
    gone = gone_notes(home, followed(read_notes(home), knowledge, now), gathered.writes.deleted(knowledge, now))
    past.earlier += (_dated_by_its_cause(one, past.changes) for one in gone)
    past.said_again(lessons.bearings)
    past.by_review |= {note for note, (_, by_review) in gathered.writes.notes.items() if by_review}
    past.by_review |= {note for note, record in read_notes(home).items() if record.writer == "background_review"}
    account = saved_outcomes(home).review
    past.by_review |= {write.target.partition(":")[2] for write in account if write.created}
    past.by_review |= {note.id for note in knowledge.notes() if any(write.wrote(note.entry) for write in account)}
    for project in {*(chat.project for chat in gathered.chats), *(lesson.project for lesson in lessons.waiting)} - {""}:
        with suppress(OSError):
            past.conventions[project] = (Path(project) / "AGENTS.md").read_text("utf-8-sig", errors="replace")
    return past


def _written_by(home: Path, knowledge: Knowledge, now: float) -> Iterator[tuple[str, float]]:
    """For each entry and skill, the latest that it can have got its present wording."""

    def changed(path: Path) -> float:
        return os.path.getmtime(path) if os.path.exists(path) else now

    records = followed(read_notes(home), knowledge, now)
    for note in knowledge.notes():
        yield note.id, min(changed(memory_path(note.store)), max(records[note.id].created, records[note.id].reworded))
    for skill in knowledge.skills:
        yield skill.name, max(changed(Path(skill.path).parent / file) for file in skill.files)


def _dated_by_its_cause(gone: Earlier, changes: Sequence[Episode]) -> Earlier:
    """An entry that we took out ended when the user said so, however much later we read that."""
    for episode in reversed(changes):
        if episode.evidence.at and any(gone.text in edit.removed for edit in episode.change.memory_edits):
            return gone.model_copy(update={"at": episode.evidence.at, "gone_by": episode.evidence.at})
    return gone
