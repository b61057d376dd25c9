"""`report --digest`: the day's news, for the user's own chat. No model."""

from collections.abc import Iterable
from typing import Literal

from hsi.commands.items import items
from hsi.commands.report import ReportResult
from hsi.commands.results import ImproveArtifact
from hsi.domain.feedback import Item, item_id
from hsi.domain.value import Value
from hsi.host.runtime import hermes_home
from hsi.store.files import load
from hsi.store.runs import RunLine, artifact_path


class Digest(Value):
    status: Literal["ok", "nothing_new"]
    changes: tuple[Item, ...]  # made in the period, and still in place
    waiting: tuple[Item, ...]  # the whole inbox, what came in the period first
    failure: str  # of the period's last run: silence must not hide that nothing is being learned


def digest(report: ReportResult) -> Digest:
    """What has only gone on waiting is no news."""
    since = report.at - report.since_hours * 3600
    runs = [run for run in report.runs if run.command == "improve"]
    changes = tuple(item for item in items() if item.status == "learned" and item.at >= since)
    # An item bears the date of its chat, which a run may reach days later.
    arrived = {item.id for item in report.inbox if item.at >= since and item.status != "question"} | _offered(runs)
    waiting = tuple(sorted(report.inbox, key=lambda item: item.id not in arrived))
    failure = (runs[-1].error or "no reason given") if runs and runs[-1].status == "failed" else ""
    news = changes or failure or any(item.id in arrived for item in waiting)
    return Digest(status="ok" if news else "nothing_new", changes=changes, waiting=waiting, failure=failure)


def _offered(runs: Iterable[RunLine]) -> set[str]:
    artifacts = (load(artifact_path(hermes_home(), run.id, "improve"), ImproveArtifact) for run in runs)
    return {item_id(proposal) for artifact in artifacts if artifact for proposal in artifact.proposals}
