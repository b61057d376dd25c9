"""The chats that a run reads: the home's own, and those of a history that the user hands it."""

import heapq
import itertools
import math
import os
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from hsi.commands.backlog import reading_tokens
from hsi.domain.errors import UsageError
from hsi.domain.knowledge import Knowledge
from hsi.domain.session import Session
from hsi.domain.settings import Settings
from hsi.domain.transcript import STEP, UNDATED, KnownChat, Transcript
from hsi.host.history.sessions import chat_ids, read_sessions
from hsi.readers.files import read_transcripts
from hsi.readers.messages import seconds
from hsi.sources import chats
from hsi.sources.authors import AgentWrites
from hsi.sources.copies import Copies
from hsi.sources.gather import Gathered, gather
from hsi.store.history import Read, ever_read, known_chats, save_known_chats
from hsi.store.lessons import Lessons
from hsi.store.reviewed import Reviewed

READING_SHARE = 0.4  # of the token budget; the rest is for deciding what was found
Source = str | os.PathLike[str] | Transcript
Sources = Source | Iterable[Source]


@dataclass
class History:
    """`given` chats are read whatever their age, oldest first, and ahead of the home's."""

    home: Path
    settings: Settings
    now: float
    given: Sources | None = None
    own_prompts: bool = False
    notices: list[str] = field(default_factory=list)

    def gather(self, since: float, knowledge: Knowledge, lessons: Lessons, reviewed: Reviewed) -> Gathered:
        tokens = max(1, self.settings.budget.tokens * READING_SHARE)
        decided = reviewed.decided.keys() | reviewed.resting.keys()
        read, oldest, stored = lessons.read, _Oldest(tokens), None
        if self.given is not None:
            read, stored = ever_read(self.home, read), _Stored(self.home, self.settings.owner_ids)
            for chat in self._unread(self.given, stored, dict(read)):
                oldest.add(chat)
            for chat in stored.asked_for(decided, lessons.upgraded_at):  # what is more recent is read as usual
                for stretch in chats.unread_of(chat, [*read.get(chat.id, ()), (since, math.inf)]):
                    oldest.add(stretch)
        sessions = read_sessions(self.home, since, self.settings.owner_ids)
        left = tokens - oldest.tokens
        found = gather(sessions, knowledge, read=read, reviewed=decided, upgraded_at=lessons.upgraded_at, tokens=left)
        found.chats[:0] = (chats.imported(chat, self.now) for chat in oldest.chats())
        found.imports_left, found.left_over_tokens = oldest.left, found.left_over_tokens + oldest.left_tokens
        if stored:  # an old chat must not bring back what the agent deleted before the window, either
            stored.writes.by_review, found.writes = found.writes.by_review, stored.writes
        return found

    def note_left(self, count: int) -> None:
        if count:
            self.notices.append(f"not yet read of the history given: {count:,} chat(s); give it again to go on")

    def _unread(self, given: Sources, stored: "_Stored", read: Read) -> Iterator[Transcript]:
        known = known_chats(self.home)
        copies = Copies(known)
        for chat in (_dated(chat) for chat in self._chats(given) if chat.turns):
            if (shared := stored.shared_with(chat)) == len(chat.turns):
                continue
            chat = copies.placed(chat)
            spans = (*read.get(chat.id, ()), *((turn.at, turn.at) for turn in chat.turns[:shared]))
            for stretch in chats.unread_of(chat, spans):
                read[chat.id] = (*read.get(chat.id, ()), (stretch.at, stretch.turns[-1].at))  # for a second copy
                yield stretch
        # In a dry run too, for `--from-run`. It says which chat is which, and not that any was read.
        if tuple(copies.known.values()) != known:
            save_known_chats(self.home, copies.known.values())

    def _chats(self, given: Sources) -> Iterator[Transcript]:
        alone = isinstance(given, str | os.PathLike | Transcript) or not isinstance(given, Iterable)
        sources: Iterable[object] = [given] if alone else given  # type: ignore[assignment]
        for source in sources:
            if isinstance(source, Transcript):
                yield source
            elif isinstance(source, str | os.PathLike):
                owner_ids = self.settings.owner_ids
                yield from read_transcripts(
                    source, own_prompts=self.own_prompts, owner_ids=owner_ids, notices=self.notices
                )
            else:
                raise UsageError(
                    f"`history` takes paths and Transcripts, and not a {type(source).__name__}; "
                    "hsi.Transcript.from_messages makes one"
                )


def _dated(chat: Transcript) -> Transcript:
    """Either all of its turns have a date, or none has."""
    times = [seconds(turn.at) if turn.at > UNDATED else 0.0 for turn in chat.turns]
    first = next(filter(None, times), STEP)
    return chat.in_time([at or first for at in times])


class _Stored:
    """All the chats of state.db. Its copy is the one to read, as it knows best who spoke and when."""

    def __init__(self, home: Path, owner_ids: tuple[str, ...]) -> None:
        self._home, self._owner_ids, self._roots = home, owner_ids, chat_ids(home)
        self._spans: dict[str, chats.Span] = {}
        self._asked: set[str] = set()
        self.writes = AgentWrites()
        for session in self._sessions():
            self.writes.add(session)
            times = [event.at for event in session.events]
            self._spans[session.id] = min(times), max(times) + len(times) * STEP

    def shared_with(self, chat: Transcript) -> int:
        """How many of its first turns state.db has."""
        id = self._roots.get(chat.id, chat.id)
        start, end = self._spans.get(id, (0, 0))
        if start <= chat.turns[0].at <= end:
            shared = sum(turn.at <= end for turn in chat.turns)
        else:
            known, shared = self._by_words.find(chat.marks(whoever_spoke=True))
            id = known.id if known else ""
        self._asked.add(id)
        return shared

    def asked_for(self, reviewed: Container[str], upgraded_at: float) -> Iterator[Transcript]:
        for session in self._sessions() if self._asked - {""} else ():
            if session.id in self._asked:
                events = [event for event in session.events if not event.by_review]
                until = chats.reviewed_until(session, reviewed, upgraded_at)
                yield chats.transcript(session, [], events, until).in_time()

    @cached_property
    def _by_words(self) -> Copies:
        def known() -> Iterator[KnownChat]:
            for session in self._sessions():  # without tool output, which is slow to redact and no part of a mark
                events = [replace(e, text="") if e.kind == "tool" else e for e in session.events if not e.by_review]
                if events:
                    yield KnownChat.of(chats.transcript(session, [], events), named=True)

        return Copies(known())

    def _sessions(self) -> Iterator[Session]:
        return read_sessions(self._home, 0, self._owner_ids)


class _Oldest:
    """Holds the oldest chats that fill the budget, and only counts the others."""

    def __init__(self, budget: float) -> None:
        self._budget, self._order = budget, itertools.count()
        self._heap: list[tuple[float, int, int, Transcript]] = []
        self.tokens = self.left = self.left_tokens = 0

    def add(self, chat: Transcript) -> None:
        heapq.heappush(self._heap, (-chat.at, -next(self._order), tokens := reading_tokens(chat), chat))
        self.tokens += tokens
        while self.tokens - self._heap[0][2] >= self._budget:
            tokens = heapq.heappop(self._heap)[2]
            self.tokens, self.left, self.left_tokens = self.tokens - tokens, self.left + 1, self.left_tokens + tokens

    def chats(self) -> Sequence[Transcript]:
        return [chat for *_, chat in sorted(self._heap, reverse=True)]
