"""Lessons and entries as the roles after the extractor see them."""

from typing import Any

from hsi.domain.knowledge import STORES, Knowledge, Note
from hsi.domain.lesson import Lesson
from hsi.domain.transcript import day
from hsi.guards.lessons import owners_quotes
from hsi.text.words import both_ends


def entries_by_id(knowledge: Knowledge) -> dict[str, Note]:
    notes = knowledge.notes()
    by_store = {store: [note for note in notes if note.store == store] for store in STORES}
    return {f"{store[0]}{number}": note for store, found in by_store.items() for number, note in enumerate(found, 1)}


def for_writing(lesson: Lesson) -> dict[str, Any]:
    """With the exact words and calls that the editor may copy from."""
    calls = [
        (turn.failed, both_ends(turn.call if turn.shell else f"{turn.tool} {turn.call}", 400)) for turn in lesson.calls
    ]
    return {
        "text": lesson.text,
        "date": day(lesson.at),
        "user's words": [quote for quote in owners_quotes(lesson) if quote != lesson.text],
        "said again, although stored": lesson.unheeded,
        "failed": list(dict.fromkeys(call for failed, call in calls if failed)),
        "worked": list(dict.fromkeys(call for failed, call in calls if not failed)),
    }
