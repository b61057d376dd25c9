"""Adding, replacing and removing a memory entry."""

import re
from typing import Any

from hsi.domain.change import Change, Edit
from hsi.domain.decision import Fact
from hsi.domain.knowledge import DELIMITER, Knowledge, Note
from hsi.evidence.notes import nearest
from hsi.modules.tasks.task import Task, in_language_of

_BULLET = re.compile(r"[-*+] +")


def memory_task(fact: Fact | None, about: str, knowledge: Knowledge) -> Task:
    """Without a fact, the note is the lesson of a failure."""
    if fact and fact.related and fact.relation == "contradicts":
        return _update(fact, fact.related, knowledge)
    store = fact.store if fact and fact.store else "memory"

    def build(answer: Any) -> Change:
        return Change(kind="add", target=store, edits=(Edit(place=store, after=" ".join(answer.text.split())),))

    what = "the lasting point of what the user said" if fact else "which command works on this machine"
    return Task(
        instruction=f"Write one new note, {in_language_of(about)}, that states {what}. Do not repeat a current note.",
        outputs={"text": str},
        build=build,
        current={f"e{number}": note.text for number, note in enumerate(nearest(about, knowledge, store), 1)},
        room=knowledge.room(store) - len(DELIMITER),
    )


def _update(fact: Fact, note: Note, knowledge: Knowledge) -> Task:
    def build(answer: Any) -> Change:
        text = answer.text.strip()
        if text and note.within and (bullet := _BULLET.match(note.text)) and not _BULLET.match(text):
            text = bullet.group() + text
        return Change(
            kind="replace" if text else "remove", target=note.store, edits=(Edit.of_note(note, text or None),)
        )

    instruction = (
        f"Rewrite the current note, {in_language_of(note.text)}, so that it is true again. Keep its other facts."
    )
    if fact.retracts:
        instruction += " If nothing of it still holds, give an empty text."
    return Task(instruction, {"text": str}, build, {"note": note.text}, knowledge.room(note.store) + len(note.text))
