"""Failed tool calls, counted by signature, for the report's trends."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from hsi.compat import error_line, failure_signature
from hsi.domain.outcome import Observation
from hsi.domain.session import Event, Session
from hsi.observe.redact import clip
from hsi.sources.chats import is_shell
from hsi.text import shell


def signature(event: Event) -> str:
    return failure_signature(event.tool, event.args["command"] if is_shell(event) else None, event.text)


@dataclass(slots=True)
class Cluster:
    signature: str
    latest: Event
    chats: set[str] = field(default_factory=set)
    days: Counter[int] = field(default_factory=Counter)

    @property
    def count(self) -> int:
        return self.days.total()

    def observation(self) -> Observation:
        return Observation(
            signature=self.signature,
            strength="strong" if len(self.chats) > 2 else "medium" if len(self.chats) > 1 else "weak",
            summary=f"{clip(shell.command_of(self.latest), 120)}: {error_line(clip(self.latest.text, 400))[:160]}",
            days={time.strftime("%Y-%m-%d", time.gmtime(day * 86_400)): n for day, n in sorted(self.days.items())},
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
                cluster.days[int(event.at // 86_400)] += 1
