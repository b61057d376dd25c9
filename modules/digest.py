"""Chats as the extractor sees them. Tool output is cut hard, and the user's words are not."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hsi.domain.transcript import Transcript, Turn, day
from hsi.text.words import both_ends

MAX_CALL_CHARS = 24_000  # more than this in one call, and models overlook lessons
MAX_CHATS_A_CALL = 50
_AIM = 9_000  # characters of one chat, beside the user's own
_SCALES = (3.0, 2.2, 1.6, 1.25, 1.0, 0.8, 0.6, 0.45)
_PAGE, _LEAST_OF_A_PAGE = 200, 90  # characters
_CROWDED = 0.6  # at this scale and below, filler is left out
_NEAR = 3  # turns after a failure or the user's words, which tell what was made of it
_CARRIED_OVER = 4  # turns, from one part of a long chat into the next


def shown_turn(turn: Turn, scale: float = 1.0, answered: bool = False) -> tuple[str, Any]:
    """Its label and its text. An assistant's turn that the user `answered` tells what the answer means."""

    def cut(text: str, chars: int) -> str:
        padded = "  " in text or "\t" in text
        return both_ends(re.sub(r"[ \t]{2,}", " ", text) if padded else text, int(chars * scale))

    if turn.speaker == "user":
        return "user", both_ends(turn.text, 600) if turn.seen else turn.text
    if turn.speaker != "tool":
        return turn.speaker, cut(turn.text, 600 if answered else 240)
    label = re.sub(r"[^\w.-]", "_", turn.tool or "tool") + " FAILED" * turn.failed + " in background" * turn.background
    result = 500 if turn.failed or turn.tool == "skill_view" else 220 if turn.shell else 110
    # A few characters from the ends of a page or a file tell nothing. An error that passed for a success is short.
    pointless = result * scale < _LEAST_OF_A_PAGE and len(turn.text) > _PAGE
    return label, [
        cut(turn.call, 260 if turn.shell or turn.failed else 180),
        "…" if pointless else cut(turn.text, result),
    ]


def _shown(turns: Sequence[Turn], scale: float) -> list[tuple[str, Any]]:
    following = [turn.speaker for turn in turns[1:]] + [""]
    shown = [shown_turn(turn, scale, after == "user") for turn, after in zip(turns, following, strict=False)]
    return [
        (label, "" if scale <= _CROWDED and _is_filler(turns, i) else text) for i, (label, text) in enumerate(shown)
    ]


def _is_filler(turns: Sequence[Turn], index: int) -> bool:
    """The agent saying what it does next, or reading one more file, with no failure and no word of the user's near."""
    turn, near = turns[index], turns[max(0, index - _NEAR) : index + 2]
    if index < _NEAR or index + 1 == len(turns) or any(one.failed or one.speaker == "user" for one in near):
        return False
    pages = [one.speaker == "tool" and not one.shell and len(one.text) > _PAGE for one in turns[index - 1 : index + 1]]
    return turn.speaker == "assistant" or (all(pages) and turn.tool == turns[index - 1].tool)


def _size(shown: tuple[str, Any]) -> int:
    """Bytes follow tokens in every script."""
    return 8 + len(shown[0]) + len(str(shown[1]).encode(errors="replace")) if shown[1] else 0


def _scale(turns: Sequence[Turn], aim: int) -> float:
    """The mildest cut that meets the aim."""
    fitting = (s for s in _SCALES if sum(_size(one) for one in _shown(turns, s) if one[0] != "user") <= aim)
    return next(fitting, _SCALES[-1])


def _sizes(turns: Sequence[Turn], limit: int) -> list[int]:
    return [_size(one) for one in _shown(turns, _scale(turns, min(_AIM, limit // 2)))]


def calls(chats: Iterable[Transcript], context_chars: int) -> list[list[Transcript]]:
    """Long chats are split, and short ones share a call."""
    limit, packed, room = min(context_chars, MAX_CALL_CHARS), list[list[Transcript]](), 0
    for part in (part for chat in chats for part in _parts(chat, limit)):
        size = 60 + sum(_sizes(part.turns, limit))
        if size > room or len(packed[-1]) == MAX_CHATS_A_CALL:
            packed.append([])
            room = limit
        packed[-1].append(part)
        room -= size
    return packed


def _parts(chat: Transcript, limit: int) -> Iterator[Transcript]:
    turns = [piece for turn in chat.turns for piece in _pieces(turn, limit * 5 // 6)]
    start, used, before = 0, 0, list[Turn]()
    for index, size in enumerate(_sizes(turns, limit)):
        if used + size > limit and not all(turn.seen for turn in turns[start:index]):
            yield chat.model_copy(update={"turns": (*before, *turns[start:index])})
            asked = [turn for turn in turns[: max(0, index - _CARRIED_OVER)] if turn.speaker == "user"][-1:]
            before = [turn.model_copy(update={"seen": True}) for turn in (*asked, *turns[:index][-_CARRIED_OVER:])]
            start, used = index, 0
        used += size
    yield chat.model_copy(update={"turns": (*before, *turns[start:])})


def _pieces(turn: Turn, size: int) -> list[Turn]:
    if turn.speaker != "user" or turn.seen or len(turn.text) <= size:
        return [turn]
    return [turn.model_copy(update={"text": turn.text[at : at + size]}) for at in range(0, len(turn.text), size)]


class Digest:
    """The chats of one call, with their turns numbered straight through."""

    def __init__(self, chats: Sequence[Transcript], context_chars: int) -> None:
        self.shown: dict[str, dict[str, Any]] = {}
        self.places: dict[int, tuple[Transcript, int]] = {}
        for count, chat in enumerate(chats, 1):
            page = {"date": day(chat.at), "project": chat.project, "skills": list(chat.loaded)}
            scale = _scale(chat.turns, min(_AIM, context_chars // 2))
            for index, (label, text) in enumerate(_shown(chat.turns, scale)):
                number, turn = len(self.places) + 1, chat.turns[index]
                self.places[number] = chat, index
                dated = f" on {day(turn.at)}" if label == "user" and day(turn.at) != day(chat.at) else ""
                page[f"{number} {label}{dated}{' (read before)' * turn.seen}"] = text
            self.shown[f"chat {count}"] = page
