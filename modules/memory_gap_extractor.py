from collections.abc import Iterator, Sequence
from typing import Any

import dspy

from hsi.domain.episode import Episode
from hsi.domain.knowledge import Knowledge, Note
from hsi.domain.lesson import Bearing, Lesson
from hsi.domain.transcript import Transcript, Turn, day
from hsi.domain.value import digest
from hsi.guards.lessons import stands_in
from hsi.modules.digest import Digest
from hsi.modules.inputs import Chats, as_chats, as_knowledge
from hsi.modules.role import RoleModule
from hsi.modules.shown import entries_by_id
from hsi.observe.redact import redact
from hsi.signatures.memory_gap_extractor import EntryFinding, FoundBearing, FoundLesson
from hsi.text import shell
from hsi.text.literals import literals, occurs
from hsi.text.words import nearest, shorten

LATEST_SHOWN = 10  # of our changes; and as many again of those to skills that the chats touch on


class MemoryGapExtractor(RoleModule):
    """Reads chats for their lessons, and reviews stored entries."""

    role = "memory_gap_extractor"

    def forward(
        self, chats: Chats, knowledge: Knowledge | None = None, changes: Sequence[Episode] = ()
    ) -> dspy.Prediction:
        """Returns `lessons`, and the `bearings` of these chats on what is stored and on our earlier `changes`."""
        chats, knowledge = as_chats(chats), as_knowledge(knowledge)
        pages, entries = Digest(chats, self.context_chars), entries_by_id(knowledge)
        ours = {f"c{number}": episode for number, episode in enumerate(_worth_showing(changes, chats), 1)}
        stored = {key: note.shown for key, note in entries.items()} | {key: _in_short(e) for key, e in ours.items()}
        answer = self.ask("predict", stored=stored, chats=pages.shown)
        authors = {note: episode.id for episode in changes for note in episode.change.written_notes(knowledge)}
        authors |= {key: episode.id for key, episode in ours.items()}
        lessons = {lesson.id: lesson for found in answer.lessons if (lesson := _lesson(found, pages))}
        noted = [(found, one) for found in answer.bearings if (one := _bearing(found, pages, entries, authors))]
        by_id = {episode.id: episode for episode in changes}
        for found, bearing in noted:
            if bearing.how == "said_again" and (lesson := _unheeded(found, bearing, by_id.get(bearing.episode), pages)):
                lessons[lesson.id] = lesson
        return dspy.Prediction(lessons=list(lessons.values()), bearings=[bearing for _, bearing in noted])

    def review_entries(
        self, notes: Sequence[Note], knowledge: Knowledge
    ) -> dict[Note, tuple[EntryFinding, Note | None]]:
        """What each of the notes is, and the other entry that it has a problem with."""
        entries = entries_by_id(knowledge)
        asked = [key for key, note in entries.items() if note in notes]
        answer = self.ask("review", entries={key: note.shown for key, note in entries.items()}, review=asked)
        return {
            entries[found.entry]: (found, entries.get(found.other) if found.other != found.entry else None)
            for found in answer.findings
            if found.entry in asked
        }


def _worth_showing(changes: Sequence[Episode], chats: Sequence[Transcript]) -> list[Episode]:
    """Memory is shown whole anyway."""
    older = [episode for episode in changes[:-LATEST_SHOWN] if episode.change.skills and episode.decision.lesson]
    loaded = {name for chat in chats for name in chat.loaded}
    said = " ".join(turn.text for chat in chats for turn in chat.turns if turn.speaker == "user")
    near = nearest(said, list(map(_in_short, older)), LATEST_SHOWN // 2)
    used = [index for index, episode in enumerate(older) if loaded.intersection(episode.change.skills)]
    chosen = list(dict.fromkeys([*near, *reversed(used)]))[:LATEST_SHOWN]
    return [*(older[index] for index in sorted(chosen)), *changes[-LATEST_SHOWN:]]


def _unheeded(found: FoundBearing, bearing: Bearing, episode: Episode | None, pages: Digest) -> Lesson | None:
    """What had to be said again is reworded where it stands. From a skill that was not loaded, it goes to memory."""
    learned, scope = episode.decision.lesson if episode else None, "machine"
    if episode and episode.at > bearing.at:  # the user said it before it was stored
        return None
    if bearing.entry:
        text = stored = bearing.entry.shown
        scope, loaded = "user" if bearing.entry.store == "user" else scope, []
    elif episode and learned and episode.change.skills:
        text, stored = learned.text, f"in skill {episode.change.skills[0]}: {learned.text}"
        loaded = [name for name in episode.change.skills[:1] if name in bearing.loaded]
    elif episode and (
        added := redact(" ".join(edit.added for edit in episode.change.without_compaction().memory_edits))
    ):
        text = stored = added
        scope, loaded = "user" if episode.change.target == "user" else scope, []
    else:
        return None
    quotes = [{"turn": found.turn, "words": found.words}]
    stated = {"text": text, "scope": "job" if loaded else scope, "sure": "stated", "quotes": quotes}
    lesson = _lesson(FoundLesson.model_validate(stated), pages)
    return lesson and lesson.model_copy(update={"unheeded": stored, "loaded": tuple(loaded)})


def _in_short(episode: Episode) -> str:
    change = episode.change.without_compaction()
    added, removed = (" ".join(getattr(edit, part) for edit in change.edits).strip() for part in ("added", "removed"))
    what = episode.decision.fact.text if episode.decision.fact and change.skills else added or removed
    return f"{day(episode.at)} {change.kind} {change.target}: {shorten(redact(what), 160)}"


def _lesson(found: FoundLesson, pages: Digest) -> Lesson | None:
    cited = [
        pages.places[n] for n in (*(q.turn for q in found.quotes), *found.failed, *found.worked) if n in pages.places
    ]
    text = redact(found.text.strip())
    new = [(chat, index) for chat, index in cited if not chat.turns[index].seen]
    if not (text and new):
        return None
    chat, last = max(new, key=lambda place: place[0].turns[place[1]].at)
    failed = {pages.places[number] for number in found.failed if number in pages.places}
    cited += [(chat, index) for index in _support(text, chat.turns, [one.turns[i] for one, i in cited])]
    # What a user's words refer to stands in the turn before them.
    cited += [
        (one, index - 1)
        for one, index in cited
        if index and (one.turns[index - 1].speaker, one.turns[index].speaker) == ("assistant", "user")
    ]
    turns = [
        one.turns[index].model_copy(update={"failed": True})
        if (one, index) in failed and one.turns[index].speaker == "tool"
        else one.turns[index]
        for one, index in pages.places.values()
        if any(one is other and index == place for other, place in cited)
    ]
    at = chat.turns[last].at
    return Lesson(
        id=digest(chat.id, text),
        text=text,
        scope=found.scope,
        sure="stated" if chat.kept else found.sure,
        kept=chat.kept,
        quotes=tuple(dict.fromkeys(redact(quote.words) for quote in found.quotes)),
        turns=tuple(turns),
        at=at,
        chats=tuple(dict.fromkeys(one.id for one, _ in cited)),
        project=chat.project,
        loaded=chat.loaded,
        reread=at < chat.reviewed_until,
        **_moment(chat.turns[: min((index for one, index in failed if one is chat), default=0)]),
    )


def _support(text: str, turns: Sequence[Turn], cited: list[Turn]) -> Iterator[int]:
    """The turns that hold a value of the lesson which no cited turn does. Models cite the point, not each detail."""

    def said(turn: Turn) -> str:
        return turn.call if turn.speaker == "tool" else turn.text * (turn.speaker == "user")

    def printed(turn: Turn) -> str:
        return turn.text * (turn.shell or turn.failed)

    for value in sorted(literals(text) | {command.casefold() for _, command in shell.commands_in(text) if command}):
        for part in (said, printed):
            if any(occurs(value, part(turn)) for turn in cited):
                break
            holders = [index for index, turn in enumerate(turns) if occurs(value, part(turn))]
            if holders:
                cited.append(turns[holders[-1]])
                yield holders[-1]
                break


def _moment(before: Sequence[Turn]) -> dict[str, Any]:
    """Where the agent stood when a call failed, for rehearsal."""
    asked = max((index for index, turn in enumerate(before) if turn.speaker in ("user", "other")), default=0)
    steps = [shorten(turn.call, 200) for turn in before[asked:] if turn.shell and turn.worked]
    return {"request": shorten(before[asked].text, 400) if before else "", "steps_before": tuple(steps[-4:])}


def _bearing(found: FoundBearing, pages: Digest, entries: dict[str, Note], authors: dict[str, str]) -> Bearing | None:
    if found.turn not in pages.places:
        return None
    chat, index = pages.places[found.turn]
    turn, entry = chat.turns[index], entries.get(found.stored)
    episode = authors.get(entry.id if entry else found.stored, "")
    if turn.seen or not (entry or episode) or not stands_in(found.words, turn):
        return None
    if found.how not in ("followed", "broken") and turn.speaker != "user":
        return None
    entry = entry and Note(store=entry.store, text=redact(entry.text), heading=entry.heading)
    quote = redact(found.words)
    return Bearing(
        how=found.how, chat=chat.id, at=turn.at, quote=quote, entry=entry, episode=episode, loaded=chat.loaded
    )
