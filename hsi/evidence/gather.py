"""One streaming pass over the history, and the ranked work that comes of it."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge
from hsi.domain.session import Session
from hsi.evidence.attribution import loaded_skills
from hsi.evidence.authors import AgentWrites
from hsi.evidence.conversations import Conversations
from hsi.evidence.failures import FailureClusters
from hsi.evidence.inventory import inventory
from hsi.evidence.uses import SkillUses
from hsi.evidence.workflows import Workflows

MAX_FAILURES = 300  # a run's; most are settled in code, so the model's budget does not bound them


@dataclass(frozen=True)
class Gathered:
    evidence: list[Evidence]  # most promising first
    left_over: list[float]  # when each item past the limit happened; they wait
    cluster_sizes: list[int]
    writes: AgentWrites


def gather(
    sessions: Iterable[Session],
    knowledge: Knowledge,
    *,
    reviewed: Container[str] = (),
    limit: int = 120,
    window_chars: int = 4000,
) -> Gathered:
    """Evidence not yet `reviewed`. Reviewed failures still count in their clusters."""
    clusters, conversations = FailureClusters(), Conversations(reviewed, window_chars)
    workflows, writes, uses = Workflows(), AgentWrites(), SkillUses()
    for session in sessions:
        workflows.add(session)
        writes.add(session)
        uses.add(session)
        clusters.add(session)
        conversations.add(session)
    failures = sorted((c for c in clusters if c.id not in reviewed), key=lambda c: (-c.score, -c.last_at))
    windows = sorted(conversations.windows, key=lambda window: (-window.score, -window.last_at))
    evidence = [_with_uses(cluster.evidence(knowledge), uses, knowledge) for cluster in failures[:MAX_FAILURES]]
    evidence += conversations.evidence(windows[:limit])
    evidence += workflows.evidence(knowledge, reviewed)
    evidence += (item for item in inventory(knowledge) if item.id not in reviewed)
    return Gathered(
        evidence=sorted(evidence, key=lambda item: (-item.score, item.at)),
        left_over=[c.last_at for c in failures[MAX_FAILURES:]] + [window.last_at for window in windows[limit:]],
        writes=writes,
        cluster_sizes=sorted((cluster.count for cluster in clusters), reverse=True)[:50],
    )


def _with_uses(evidence: Evidence, uses: SkillUses, knowledge: Knowledge) -> Evidence:
    if not evidence.failure or not evidence.failure.recovery:
        return evidence
    found = tuple(use for skill in loaded_skills(evidence, knowledge) for use in uses.of(skill))
    return evidence.model_copy(update={"uses": found})
