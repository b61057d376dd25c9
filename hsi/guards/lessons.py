"""A lesson is as sure as its turns can make it, whatever the extractor claims."""

from hsi.domain.lesson import Lesson
from hsi.domain.transcript import Turn
from hsi.text.words import bare


def stands_in(quote: str, turn: Turn) -> bool:
    """Spacing, case and punctuation aside. A quote may leave something out, with an ellipsis."""
    text = bare(f"{turn.call} {turn.text}".replace("\\n", " "))
    pieces = [bare(piece) for piece in quote.replace("\\n", " ").replace("...", "…").split("…")]
    return any(pieces) and all(piece in text for piece in pieces)


def owners_quotes(lesson: Lesson) -> list[str]:
    return [q for q in lesson.quotes if any(turn.speaker == "user" and stands_in(q, turn) for turn in lesson.turns)]


def grounded(lesson: Lesson) -> tuple[Lesson, str]:
    """The lesson with its true quotes and no surer than they are, and why it may not be learned at all, if so."""
    quotes = tuple(quote for quote in lesson.quotes if any(stands_in(quote, turn) for turn in lesson.turns))
    if not quotes:
        return lesson, "its quotes do not stand in the turns that it cites"
    lesson = lesson.model_copy(update={"quotes": quotes})
    if owners_quotes(lesson):
        demoted = lesson.sure == "shown" and not _went_through(lesson)
    elif lesson.scope in ("user", "persona"):
        return lesson, "only your own words can say what you want"
    elif not lesson.calls:
        return lesson, "it rests neither on your words nor on anything that the agent ran"
    elif lesson.sure == "stated":
        return lesson, "it is given as your wish, but the words are not yours"
    else:
        demoted = not _went_through(lesson)
    return (lesson.model_copy(update={"sure": "hint"}) if demoted else lesson), ""


def _went_through(lesson: Lesson) -> bool:
    """A failure and a success. What a page or a file merely says shows nothing."""
    return {turn.failed for turn in lesson.calls} == {True, False}
