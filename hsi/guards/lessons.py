"""A lesson is as sure as its turns can make it, whatever the extractor claims."""

import unicodedata
from collections.abc import Sequence

from hsi.domain.lesson import Lesson
from hsi.domain.transcript import Transcript, Turn
from hsi.domain.value import digest
from hsi.observe.redact import redact
from hsi.text.words import bare


def stands_in(quote: str, turn: Turn) -> bool:
    """Spacing, case and punctuation aside. A quote may leave something out, with an ellipsis."""
    text = bare(f"{turn.call} {turn.text}".replace("\\n", " "))
    pieces = [bare(piece) for piece in quote.replace("\\n", " ").replace("...", "…").split("…")]
    if not any(pieces):  # an emoji can be a whole answer
        symbols = [char for char in quote if unicodedata.category(char) == "So"]
        return bool(symbols) and all(symbol in turn.text for symbol in symbols)
    for piece in filter(None, pieces):
        _, found, text = text.partition(piece)
        if not found:
            return False
    return True


def owners_quotes(lesson: Lesson) -> list[str]:
    return [q for q in lesson.quotes if any(turn.speaker == "user" and stands_in(q, turn) for turn in lesson.turns)]


def placed(lesson: Lesson, chats: Sequence[Transcript]) -> Lesson:
    """Redacted, and with no turn that the chats do not have. Without turns, it gets those that its quotes stand in."""
    lesson = lesson.model_copy(update={"text": redact(lesson.text), "quotes": tuple(map(redact, lesson.quotes))})
    real = {(turn.speaker, turn.call, turn.text) for chat in chats for turn in chat.turns}
    if any((turn.speaker, turn.call, turn.text) not in real for turn in lesson.turns):
        real |= {(speaker, redact(call), redact(text)) for speaker, call, text in real}  # as the extractor saw them
    turns = tuple(turn for turn in lesson.turns if (turn.speaker, turn.call, turn.text) in real)
    if lesson.id and lesson.chats and turns == lesson.turns:
        return _dated(lesson, chats)
    cited = [
        (chat, turn)
        for chat in chats
        for turn in chat.turns
        if (turn in turns if turns else any(stands_in(quote, turn) for quote in lesson.quotes))
    ]
    chat = cited[-1][0] if cited else chats[0]
    where = {"project": chat.project, "loaded": chat.loaded, "chats": tuple(dict.fromkeys(one.id for one, _ in cited))}
    when = {"id": digest(chat.id, lesson.text), "at": cited[-1][1].at if cited else chat.at}
    return _dated(lesson.model_copy(update=where | when | {"turns": tuple(turn for _, turn in cited)}), chats)


def _dated(lesson: Lesson, chats: Sequence[Transcript]) -> Lesson:
    """As the chat with its last word."""
    last = (chat for chat in chats if chat.id in lesson.chats and any(turn.at == lesson.at for turn in chat.turns))
    return lesson.model_copy(update={"imported": next(last, chats[0]).imported})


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
    """A failure, then a success. What a page merely says shows nothing, and nor does a start in the background."""
    calls = lesson.calls
    first = next((index for index, turn in enumerate(calls) if turn.failed), len(calls))
    return any(turn.worked and not turn.background for turn in calls[first:])
