"""Plain Python in, typed and redacted values out, for callers who use the program or a role by themselves."""

import os
import time
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

import pydantic

from hsi.domain.errors import UsageError
from hsi.domain.knowledge import Knowledge
from hsi.domain.lesson import Lesson
from hsi.domain.transcript import Transcript, Turn
from hsi.domain.value import Value, digest, listed
from hsi.observe.redact import redact
from hsi.store.files import first_problem

V = TypeVar("V", bound=Value)
Chats = str | Transcript | Iterable[Transcript | Mapping[str, Any] | Iterable[Mapping[str, Any]] | str]
Lessons = str | Lesson | Iterable[Lesson | Mapping[str, Any] | str]

_redact = lru_cache(maxsize=4096)(redact)  # the same skills are passed again for every lesson


def as_value(kind: type[V], given: object, name: str) -> V:
    try:
        return given if isinstance(given, kind) else kind.model_validate(given)
    except pydantic.ValidationError as error:
        raise UsageError(f"`{name}` is not a valid hsi.{kind.__name__} ({first_problem(error)})") from error


def as_knowledge(given: Knowledge | Mapping[str, Any] | None) -> Knowledge:
    if isinstance(given, str | os.PathLike):
        raise UsageError("`knowledge` takes an hsi.Knowledge; hsi.Knowledge.from_folder(path) reads one")
    return as_value(Knowledge, given or {}, "knowledge")


def as_chats(given: Chats) -> list[Transcript]:
    """Each is a `Transcript`, a list of OpenAI messages, or one thing that the user said. One alone will do."""
    chats: list[Any] = listed(given)
    if chats and all(isinstance(one, Mapping) and "role" in one for one in chats):
        chats = [chats]
    return [_named(without_secrets(_as_chat(chat))) for chat in chats]


def _as_chat(given: Any) -> Transcript:
    if isinstance(given, str):
        return Transcript(turns=(Turn(speaker="user", text=given, at=time.time()),))
    return Transcript.from_messages(given) if isinstance(given, list | tuple) else as_value(Transcript, given, "chats")


def _named(chat: Transcript) -> Transcript:
    """Chats are told apart by their ids."""
    return chat if chat.id else chat.model_copy(update={"id": digest(*(turn.call + turn.text for turn in chat.turns))})


def as_lesson(given: Lesson | Mapping[str, Any] | str, **defaults: Any) -> Lesson:
    """A text counts as the user's own words, and is its own id."""
    if isinstance(given, str):
        said = {"quotes": (given,), "turns": (Turn(speaker="user", text=given),), "at": time.time()}
        return without_secrets(Lesson.model_validate({"text": given, "id": given} | said | defaults))
    lesson = as_value(Lesson, given, "lesson")
    return lesson if lesson.id else lesson.model_copy(update={"id": lesson.text})


def as_lessons(given: Lessons, **defaults: Any) -> list[Lesson]:
    return [as_lesson(one, **defaults) for one in listed(given)]


def without_secrets(value: Any) -> Any:
    """The same value, with every text in it redacted."""
    if isinstance(value, str):
        return _redact(value)
    if isinstance(value, Value):
        clean = {name: without_secrets(item) for name, item in value if name not in ("id", "chats")}
        return value.model_copy(update=clean)
    if isinstance(value, dict):
        return {key: without_secrets(item) for key, item in value.items()}
    return type(value)(map(without_secrets, value)) if type(value) in (list, tuple) else value
