"""Adding, replacing and removing a memory entry."""

import re
from typing import Any

from hsi.domain.change import Change, Edit
from hsi.domain.decision import Fact
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import DELIMITER, Knowledge, Note, Store
from hsi.domain.text import folded_into, sentences, without_questions
from hsi.evidence.notes import nearest
from hsi.guards.transfer import MAX_COMPACTION_STEPS
from hsi.modules.predict import narrowed, one_of
from hsi.modules.tasks.task import Task, in_language_of
from hsi.observe.redact import has_secret
from hsi.signatures.editor import CompactionStep

_BULLET = re.compile(r"[-*+] +")


def memory_task(fact: Fact | None, evidence: Evidence, knowledge: Knowledge) -> Task:
    """Without a fact, the note is the lesson of a failure."""
    if fact and fact.related and fact.relation == "contradicts":
        return _update(fact, fact.related, evidence.note, knowledge)
    about = fact.text if fact else evidence.summary
    store = fact.store if fact and fact.store else "memory"
    shown = nearest(about, knowledge, store)

    def build(answer: Any) -> Change:
        text = " ".join(answer.text.split())
        for note in shown:  # small models copy the entries that they see in front of the new one
            if sentences(note.text) == sentences(text)[: len(sentences(note.text))]:
                text = text.removeprefix(note.text).strip() or text
        return Change(kind="add", target=store, edits=(Edit(place=store, after=text),))

    what = "the lasting point of what the user said" if fact else "which command works on this machine"
    return Task(
        instruction=f"Write one new note of one sentence, {in_language_of(about)}, that states {what}.",
        outputs={"text": str},
        build=build,
        current={f"e{number}": note.text for number, note in enumerate(shown, 1)},
        room=knowledge.room(store) - len(DELIMITER),
    )


def _update(fact: Fact, note: Note, later: Note | None, knowledge: Knowledge) -> Task:
    """`later` is the entry that superseded `note`, when memory held both. It goes once it adds nothing."""

    def build(answer: Any) -> Change:
        text = answer.text.strip()
        if text and note.within and (bullet := _BULLET.match(note.text)) and not _BULLET.match(text):
            text = bullet.group() + text
        edits = [Edit.of_note(note, text or None)]
        if later and text and not later.within and folded_into(later.text, text, note.text) and text != later.text:
            edits.append(Edit.of_note(later, None))
        return Change(kind="replace" if text else "remove", target=note.store, edits=tuple(edits))

    instruction = (
        f"Rewrite the current note, {in_language_of(note.text)}, so that it is true again. Keep its other facts."
    )
    if fact.retracts:
        instruction += " If nothing of it still holds, give an empty text."
    return Task(instruction, {"text": str}, build, {"note": note.text}, knowledge.room(note.store) + len(note.text))


def quoted(fact: Fact, store: Store) -> Change | None:
    """The user's own words, for when the editor cannot reword them faithfully. Not if they are mostly a question."""
    stated = without_questions(fact.text)
    if len(stated) * 2 < len(fact.text):
        return None
    return Change(kind="add", target=store, edits=(Edit(place=store, after=f"“{stated}”"),))


def move(note: Note, store: Store, knowledge: Knowledge) -> Change:
    """Word for word, and added before it is removed. After a crash the copy is there already."""
    copied = any((known.store, known.id) == (store, note.id) for known in knowledge.notes())
    edits = [Edit(place=store, after=note.shown)] * (not copied) + [Edit.of_note(note, None)]
    return Change(kind="move", target=store, edits=tuple(edits))


def remove(note: Note) -> Change:
    return Change(kind="remove", target=note.store, edits=(Edit.of_note(note, None),))


def compaction_task(change: Change, store: Store, knowledge: Knowledge) -> Task:
    """`change` with up to three steps in front of it that make room."""
    touched = {edit.before for edit in change.edits}
    notes = [note for note in knowledge.notes() if note.store == store and not has_secret(note.entry)]
    offered = {f"e{number}": note for number, note in enumerate(notes, 1) if note.entry not in touched}
    needed = -change.applied_to(knowledge).room(store)

    def build(answer: Any) -> Change:
        rewritten: dict[str, str] = {}  # a Markdown file is one entry, which several steps may change
        for key, text in {step.entry: step.text.strip() for step in answer.compaction[:MAX_COMPACTION_STEPS]}.items():
            note = offered[key]
            now = note.model_copy(update={"within": rewritten.get(note.entry, note.within)})
            rewritten[note.entry] = Edit.of_note(now, text or None).after or ""
        steps = [Edit(place=store, before=old, after=new or None) for old, new in rewritten.items() if new != old]
        return change.model_copy(update={"edits": (*steps, *change.edits), "compaction": len(steps)})

    return Task(
        instruction=(
            f"The store is full. Free at least {needed} characters in at most {MAX_COMPACTION_STEPS} steps. "
            "Shorten a note, or fold one note into another and give it an empty text. Keep every fact, name and value."
        ),
        outputs={"compaction": list[narrowed(CompactionStep, entry=one_of(offered or ["none"]))]},  # type: ignore[misc]
        build=build if offered else lambda answer: change,
        current={key: note.text for key, note in offered.items()},
    )
