"""`report`: what was learned, and from what. No model."""

import time

from hsi.domain.decision import because
from hsi.domain.episode import Episode
from hsi.domain.errors import UsageError
from hsi.domain.value import Value
from hsi.host.runtime import hermes_home
from hsi.store.ledger import Ledger
from hsi.store.runs import RunLine, read_runs


class ChangeView(Value):
    id: str
    at: float
    kind: str
    target: str
    evidence: str
    diff: str

    @classmethod
    def of(cls, episode: Episode) -> "ChangeView":
        change, evidence = episode.change, because(episode.evidence, episode.decision)
        return cls(
            id=episode.id, at=episode.at, kind=change.kind, target=change.target, evidence=evidence, diff=change.diff
        )


class ReportResult(Value):
    status: str = "ok"
    since_hours: float
    runs: tuple[RunLine, ...]
    changes: tuple[ChangeView, ...]


def report(*, since_hours: float = 24) -> ReportResult:
    if not since_hours > 0:
        raise UsageError("--since-hours must be more than 0")
    home, since = hermes_home(), time.time() - since_hours * 3600
    episodes = sorted((e for e in Ledger(home).episodes() if e.at >= since), key=lambda e: -e.evidence.score)
    return ReportResult(
        since_hours=since_hours,
        runs=tuple(run for run in read_runs(home) if run.at >= since),
        changes=tuple(map(ChangeView.of, episodes)),
    )
