"""The stretches of each chat that no run has read, redacted."""

import itertools
import json
import math
from collections.abc import Container, Iterator, Sequence

from hsi.compat import message_id
from hsi.domain.evidence import Evidence, Said
from hsi.domain.session import RESULT_CHARS, Event, Session
from hsi.domain.transcript import Speaker, Transcript, Turn
from hsi.domain.value import digest
from hsi.observe.redact import clip, redact, redact_value
from hsi.text.words import shorten

Span = tuple[float, float]
CONTEXT_TURNS = 6
_SPEAKER: dict[str, Speaker] = {"user": "user", "assistant": "assistant", "tool": "tool", "context": "other"}
_KEPT_CHARS = {"user": 20_000, "assistant": 3000, "tool": RESULT_CHARS, "context": 1500}


def is_shell(event: Event) -> bool:
    return event.kind == "tool" and isinstance(event.args.get("command"), str)


def loaded_name(event: Event) -> str:
    return str(event.args.get("name", "")) if event.tool == "skill_view" and not event.failed else ""


def unread(session: Session, read: Sequence[Span]) -> Iterator[tuple[list[Event], list[Event]]]:
    """Each unread stretch, after the few events before it. Without its owner or a failure, a chat teaches nothing."""
    events = [event for event in session.events if not event.by_review]
    for before, event in itertools.pairwise(events):  # progress is kept by time, so no two may share one
        event.at = max(event.at, before.at + 1e-5)
    done = 0
    for was_read, group in itertools.groupby(events, lambda e: any(start <= e.at <= end for start, end in read)):
        stretch = list(group)
        before_it = events[max(0, done - CONTEXT_TURNS) : done]
        if not was_read and any(event.kind == "user" or event.failed for event in (*before_it, *stretch)):
            yield before_it, stretch
        done += len(stretch)


def unread_of(chat: Transcript, read: Sequence[Span]) -> Iterator[Transcript]:
    """The same, of a chat that did not come as a session."""
    done = 0
    for was_read, group in itertools.groupby(chat.turns, lambda t: t.seen or any(a <= t.at <= b for a, b in read)):
        stretch = list(group)
        before = [turn.model_copy(update={"seen": True}) for turn in chat.turns[max(0, done - CONTEXT_TURNS) : done]]
        if not was_read and any(turn.speaker == "user" or turn.failed for turn in (*before, *stretch)):
            yield chat.model_copy(update={"turns": (*before, *stretch)})
        done += len(stretch)


def imported(chat: Transcript, now: float) -> Transcript:
    """Redacted and cut like any other, as the user's own code may have made it."""
    kept = {speaker: _KEPT_CHARS[kind] for kind, speaker in _SPEAKER.items()}
    turns = (
        turn.model_copy(update={"text": clip(turn.text, kept[turn.speaker]), "call": redact(turn.call)})
        for turn in chat.turns
    )
    about = {"project": redact(chat.project), "loaded": tuple(map(redact, chat.loaded))}
    return chat.model_copy(update={"turns": tuple(turns), "imported": now, "kept": False, **about})


def transcript(session: Session, before: list[Event], stretch: list[Event], reviewed_until: float = 0) -> Transcript:
    loaded = dict.fromkeys(redact(name) for event in session.events if (name := loaded_name(event)))
    return Transcript(
        id=session.id,
        turns=(*(_turn(event, seen=True) for event in before), *(_turn(event, seen=False) for event in stretch)),
        project=redact(session.project),
        loaded=tuple(loaded)[-8:],
        reviewed_until=reviewed_until,
    )


def record_of_chat(chat: Transcript) -> Evidence:
    """Stands for a stretch that gave no lesson, or could not be read."""
    said = [
        Said(text=shorten(turn.text, 300), at=turn.at)
        for turn in chat.turns
        if turn.speaker == "user" and not turn.seen
    ]
    return Evidence(
        kind="conversation",
        id=digest("chat", chat.id, str(chat.at)),
        strength="weak",
        at=chat.at,
        chats=(chat.id,),
        said=tuple(said[:20]),
        detail="" if said else "a chat without your words",
    )


def reviewed_until(session: Session, reviewed: Container[str], upgraded_at: float) -> float:
    """How far release 0.1.0 had read. It knew the owner's messages by id, and other chats only by their failures."""
    said = [event for event in session.events if event.kind == "user"]
    known = [
        index for index, event in enumerate(said) if upgraded_at and message_id(session.id, event.text) in reviewed
    ]
    if not known:
        return 0 if said else upgraded_at
    return said[known[-1] + 1].at if known[-1] + 1 < len(said) else math.inf


def _turn(event: Event, seen: bool) -> Turn:
    call = ""
    if is_shell(event):
        call = clip(event.args["command"].strip(), 1200)
    elif event.args:
        call = json.dumps(redact_value(event.args, 600), ensure_ascii=False, default=str)
    return Turn(
        speaker=_SPEAKER[event.kind],
        text=clip(event.text.strip(), _KEPT_CHARS[event.kind]),
        at=event.at,
        tool=event.tool,
        call=call,
        failed=event.failed,
        shell=is_shell(event),
        background=bool(event.args.get("background")),
        seen=seen,
    )
