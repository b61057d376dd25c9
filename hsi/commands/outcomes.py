"""Brings the outcome of every change up to date. No model."""

import re
import time
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from hsi.domain.decision import Proposal
from hsi.domain.knowledge import Knowledge
from hsi.domain.outcome import Observation
from hsi.domain.settings import Settings
from hsi.domain.value import digest
from hsi.host.history.sessions import history_mark, read_sessions
from hsi.host.knowledge.snapshot import knowledge_mark, read_knowledge
from hsi.observe.redact import has_secret
from hsi.sources.failures import FailureClusters
from hsi.sources.review import ReviewWrites
from hsi.sources.watcher import Watcher
from hsi.store.ledger import Ledger
from hsi.store.lessons import read_lessons
from hsi.store.outcomes import Outcomes, save_outcomes, saved_outcomes

MAX_OBSERVATIONS = 30


def dismiss_objections(home: Path, proposals: Iterable[Proposal]) -> None:
    """Words that were no objection to that change, or may not have been."""
    ids = [
        said.id
        for p in proposals
        if p.evidence.cause == "objected" and (p.bucket == "skip" or p.inbox)
        for said in p.evidence.said
    ]
    if ids:
        saved = saved_outcomes(home)
        save_outcomes(home, saved.model_copy(update={"dismissed": (*saved.dismissed, *ids)[-200:], "mark": ""}))


def refresh_outcomes(home: Path, settings: Settings, knowledge: Knowledge | None = None) -> Outcomes:
    earlier, episodes, now = saved_outcomes(home), Ledger(home).episodes(), time.time()
    bearings = read_lessons(home).bearings
    today = (now // 86_400, time.timezone)  # failures are counted by the local day
    mark = digest(history_mark(home), knowledge_mark(), str((len(episodes), today, bearings[-1:])))
    if earlier.mark == mark:
        return earlier
    knowledge, since = knowledge or read_knowledge(settings), now - settings.outcome_days * 86_400
    watcher, clusters = Watcher(episodes, knowledge, since, earlier.dismissed), FailureClusters()
    review = ReviewWrites(earlier.review)
    for session in read_sessions(home, since, settings.owner_ids):
        review.add(session)
        watcher.add(session)
        clusters.add(session)
    answered = {episode.evidence.failure.signature for episode in episodes if episode.evidence.failure}
    ranked = sorted(clusters, key=lambda cluster: (-len(cluster.chats), -cluster.count))

    def observed(linked: bool) -> tuple[Observation, ...]:
        seen = (cluster.observation(answered) for cluster in ranked)
        return tuple(islice((one for one in seen if (one.signature in answered) == linked), MAX_OBSERVATIONS))

    watcher.note(bearings)
    by_episode = watcher.outcomes(earlier.by_episode, now)
    recent = sorted(watcher.last_worked.items(), key=lambda item: -item[1])[:500]
    worked = {name: at for name, at in recent if re.fullmatch(r"[\w.+-]{1,30}", name) and not has_secret(name)}
    outcomes = Outcomes(
        by_episode=by_episode,
        linked=observed(True),
        unlinked=observed(False),
        last_worked=worked,
        dismissed=earlier.dismissed,
        review=review.account(knowledge),
        mark=mark,
    )
    save_outcomes(home, outcomes)
    return outcomes
