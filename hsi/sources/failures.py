"""Failed tool calls, counted by signature, for the report's trends."""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from hsi.compat import error_line, failure_signature
from hsi.domain.outcome import Observation
from hsi.domain.session import RESULT_CHARS, Event, Session
from hsi.domain.transcript import day
from hsi.observe.redact import clip
from hsi.sources.chats import is_shell
from hsi.text import shell

_redacted = lru_cache(maxsize=16)(clip)  # each watched change asks about the same failure in turn


def signature(event: Event) -> str:
    return _signature(event, event.text)


def signatures(event: Event) -> set[str]:
    """As release 0.1.0 stored it, and as a lesson does, which has only the ends of the output, redacted."""
    return {signature(event), _signature(event, _redacted(event.text, RESULT_CHARS))}


def _signature(event: Event, text: str) -> str:
    return failure_signature(event.tool, event.args["command"] if is_shell(event) else None, text)


@dataclass(slots=True)
class Cluster:
    signature: str
    latest: Event
    chats: set[str] = field(default_factory=set)
    days: Counter[str] = field(default_factory=Counter)

    @property
    def count(self) -> int:
        return self.days.total()

    def observation(self, answered: Container[str]) -> Observation:
        """Under the signature by which a change of ours knows it, if one has `answered` it."""
        return Observation(
            signature=next((one for one in sorted(signatures(self.latest)) if one in answered), self.signature),
            strength="strong" if len(self.chats) > 2 else "medium" if len(self.chats) > 1 else "weak",
            summary=f"{clip(shell.command_of(self.latest), 120)}: {error_line(clip(self.latest.text, 400))[:160]}",
            days=dict(sorted(self.days.items())),
        )


class FailureClusters:
    """Fed one session at a time, oldest first."""

    def __init__(self) -> None:
        self._clusters: dict[str, Cluster] = {}

    def __iter__(self) -> Iterator[Cluster]:
        return iter(self._clusters.values())

    def add(self, session: Session) -> None:
        for event in session.events:
            if event.failed and not event.by_review:
                key = signature(event)
                cluster = self._clusters.setdefault(key, Cluster(key, event))
                cluster.latest = event
                cluster.chats.add(session.id)
                cluster.days[day(event.at)] += 1
