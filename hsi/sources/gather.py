"""One streaming pass over the history, and the work that comes of it."""

import math
from collections import deque
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from hsi.domain.knowledge import Knowledge
from hsi.domain.lesson import Missed
from hsi.domain.past import Past
from hsi.domain.session import Event, Session
from hsi.domain.transcript import Transcript
from hsi.observe.redact import clip
from hsi.sources import chats
from hsi.sources.authors import AgentWrites
from hsi.sources.failures import FailureClusters
from hsi.sources.uses import SkillUses

MESSAGES_RECALLED = 500  # that were read before, and that a new lesson may turn out to repeat


@dataclass
class Gathered:
    chats: list[Transcript] = field(default_factory=list)  # oldest first
    left_over: list[float] = field(default_factory=list)  # when each stretch past the limit began; they wait
    left_over_tokens: int = 0
    imports_left: int = 0  # chats of a history that are past the limit, and have to be given again
    past: Past = field(default_factory=Past)
    cluster_sizes: list[int] = field(default_factory=list)
    writes: AgentWrites = field(default_factory=AgentWrites)


def gather(
    sessions: Iterable[Session],
    knowledge: Knowledge,
    *,
    read: Mapping[str, Sequence[chats.Span]] = {},
    reviewed: Container[str] = (),
    upgraded_at: float = 0,
    tokens: float = math.inf,
) -> Gathered:
    """What is not yet `read`, for about as many `tokens`. Only that much is redacted and held in memory."""
    found, clusters, uses = Gathered(), FailureClusters(), SkillUses()
    said = deque[tuple[str, Event]](maxlen=MESSAGES_RECALLED)
    for session in sessions:
        for collector in (found.writes, uses, clusters):
            collector.add(session)
        spans = read.get(session.id, ())
        said += ((session.id, e) for e in session.events if e.kind == "user" and any(a <= e.at <= b for a, b in spans))
        for before, stretch in chats.unread(session, spans):
            if tokens > 0:
                until = chats.reviewed_until(session, reviewed, upgraded_at)
                found.chats.append(chats.transcript(session, before, stretch, until))
                tokens -= _tokens(stretch)
            else:
                found.left_over.append(stretch[0].at)
                found.left_over_tokens += _tokens(stretch)
    if found.chats:
        found.past.passed_over += (Missed(chat=id, at=event.at, words=clip(event.text, 300)) for id, event in said)
    found.cluster_sizes = sorted((cluster.count for cluster in clusters), reverse=True)[:50]
    found.past.saved |= {note: at for note, (at, _) in found.writes.notes.items()}
    found.past.dates |= found.past.saved
    found.past.uses |= {skill.name: use for skill in knowledge.skills if (use := uses.of(skill))}
    return found


def _tokens(stretch: list[Event]) -> int:
    """Roughly what reading it will cost, once all but the user's words are cut."""
    return sum(15 + min(len(event.text), 20_000 if event.kind == "user" else 200) // 4 for event in stretch)
