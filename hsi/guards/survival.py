"""The commands and values of the old text survive, unless the lesson outdates them."""

from collections.abc import Iterator

from hsi.domain.change import Change
from hsi.domain.lesson import Lesson
from hsi.text.literals import literals, occurs, sort_of


def lost(change: Change, lesson: Lesson) -> Iterator[str]:
    """A value may go when the lesson names it, or gives one of its sort. Words are for the evaluator to miss."""
    named = [lesson.text, lesson.owners_words, *(turn.call for turn in lesson.calls if turn.failed)]
    named += lesson.retires if lesson.sure == "stated" else ()
    old, kept = ("\n".join(getattr(edit, part) or "" for edit in change.edits) for part in ("removed", "after"))
    arrived = [sort_of(value) for edit in change.edits for value in literals(edit.added) if not occurs(value, old)]
    for value in sorted(literals(old)):
        if occurs(value, kept) or occurs(value, "\n".join(named)):
            continue
        if sort_of(value) in arrived:
            arrived.remove(sort_of(value))
        else:
            yield f"keep {value}; the lesson does not outdate it"
