"""The user's own words, packed into windows. Wording ranks a window and never drops one."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

from hsi.domain.evidence import Evidence, Said, Strength
from hsi.domain.session import Session
from hsi.domain.text import clauses, is_question, names_a_place, sentences, terms
from hsi.domain.value import digest
from hsi.evidence.failures import is_shell, loaded_name
from hsi.observe.redact import clip

MESSAGES_PER_WINDOW = 6
MAX_MESSAGE = 1500  # of a longer one, usually a paste, the start and the end are shown
_KEPT_RAW = 8000
_LATER_SHOWN = 2
_STANDING = re.compile(
    r"always|never|from now on|remember|no longer|stop |every time|in general|moved|for good"
    r"|今後|これから|いつも|常に|覚えて|やめて|以后|今后|总是|记住|不要|不再|앞으로|항상|기억|하지 마"
    r"|siempre|nunca|toujours|jamais|immer|ab jetzt|sempre|всегда|никогда"
)


@dataclass(slots=True)
class _Message:
    id: str
    text: str
    at: float
    after: str  # the end of what the assistant had just said; never shown or stored


@dataclass(slots=True)
class Window:
    """Consecutive unreviewed messages of one chat, not yet redacted."""

    chat: str
    messages: list[_Message]
    loaded: tuple[str, ...]
    worked: list[str]
    score: float

    @property
    def last_at(self) -> float:
        return self.messages[-1].at


class Conversations:
    """Fed one session at a time, oldest first."""

    def __init__(self, reviewed: Container[str], window_chars: int) -> None:
        self._reviewed, self._window_chars = reviewed, window_chars
        self.windows: list[Window] = []
        self._everything: list[_Message] = []

    def add(self, session: Session) -> None:
        fresh: list[_Message] = []
        loaded: dict[str, None] = {}
        worked: list[tuple[float, str]] = []
        answer = ""
        for event in session.events:
            if event.kind == "user" and event.text.strip():
                text = event.text if len(event.text) <= _KEPT_RAW else clip(event.text, MAX_MESSAGE)
                message = _Message(digest(session.id, event.text), text, event.at, answer)
                self._everything.append(message)
                if message.id not in self._reviewed:
                    fresh.append(message)
                answer = ""
            elif event.kind == "assistant":
                answer = event.text[-500:]
            elif name := loaded_name(event):
                loaded[name] = None
            elif is_shell(event) and not event.failed and len(event.args["command"]) < 400:
                worked.append((event.at, event.args["command"]))
        for messages in self._packed(fresh):
            cues = sum(bool(_STANDING.search(message.text[:MAX_MESSAGE].casefold())) for message in messages)
            score = 2 + 2 * min(cues, 2) + 0.5 * any(message.after for message in messages)
            commands = [command for at, command in worked if at >= messages[0].at][:12]
            self.windows.append(Window(session.id, messages, tuple(loaded)[-6:], commands, score))

    def _packed(self, messages: list[_Message]) -> Iterator[list[_Message]]:
        pack: list[_Message] = []
        size = 0
        for message in messages:
            length = min(len(message.text), MAX_MESSAGE)
            if pack and (len(pack) == MESSAGES_PER_WINDOW or size + length > self._window_chars):
                yield pack
                pack, size = [], 0
            pack.append(message)
            size += length
        if pack:
            yield pack

    def evidence(self, windows: list[Window]) -> list[Evidence]:
        """Redacts the chosen windows alone, and finds what the user said later on each."""
        found = []
        for window, later in zip(windows, self._later_words(windows), strict=True):
            strength: Strength = "strong" if window.score >= 6 else "medium" if window.score >= 4 else "weak"
            found.append(
                Evidence(
                    kind="conversation",
                    id=digest(*(message.id for message in window.messages)),
                    strength=strength,
                    score=window.score,
                    at=window.last_at,
                    chats=(window.chat,),
                    loaded=window.loaded,
                    said=tuple(_said(message, MAX_MESSAGE) for message in window.messages),
                    later=tuple(_said(message, 400) for message in later),
                    worked=tuple(clip(command, 400) for command in window.worked),
                )
            )
        return found

    def _later_words(self, windows: list[Window]) -> list[list[_Message]]:
        """One pass over all messages, scoring each against every window by the rare terms they share."""
        if not windows:
            return []
        wanted = [terms(" ".join(message.text[:MAX_MESSAGE] for message in window.messages)) for window in windows]
        any_wanted = set().union(*wanted)
        since = min(window.last_at for window in windows)
        messages = [message for message in self._everything if message.at > since]
        holders: dict[str, list[int]] = {}
        for index, message in enumerate(messages):
            for term in terms(message.text[:400]) & any_wanted:
                holders.setdefault(term, []).append(index)
        chosen = []
        for window, window_terms in zip(windows, wanted, strict=True):
            weights: dict[int, float] = {}
            for term in sorted(window_terms):
                if len(found := holders.get(term, [])) <= 40:  # a commoner term names no subject
                    for index in found:
                        if messages[index].at > window.last_at:
                            weights[index] = weights.get(index, 0) + 1 / len(found)
            best = sorted(weights, key=lambda index: (-weights[index], -index))[:_LATER_SHOWN]
            chosen.append([messages[index] for index in sorted(best) if weights[index] >= 0.5])
        return chosen


def _said(message: _Message, limit: int) -> Said:
    text = clip(message.text.strip(), limit)
    asked = " ".join(filter(is_question, sentences(message.after)))
    echoes = len(terms(text) & terms(asked)) >= (1 if text.isascii() else 3)
    fragment = not message.after and len(clauses(text)) == 1 and text[-1] not in ".!。！" and not names_a_place(text)
    casual = not _STANDING.search(text.casefold())
    return Said(id=message.id, text=text, at=message.at, answers=echoes and casual, fragment=fragment and casual)
