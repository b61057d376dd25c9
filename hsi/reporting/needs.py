"""What needs the user, the most pressing first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hsi.domain.episode import Episode
from hsi.domain.finding import Finding
from hsi.domain.knowledge import Knowledge
from hsi.domain.outcome import Outcome
from hsi.host.knowledge.writes import pending_approvals
from hsi.reporting.alarms import APPROVE, MAKE_ROOM, RAISE_BUDGET
from hsi.reporting.results import Need
from hsi.store.reviewed import Reviewed
from hsi.store.runs import RunLine


def needs(
    knowledge: Knowledge,
    reviewed: Reviewed,
    findings: Sequence[Finding],
    recurred: Sequence[tuple[Episode, Outcome]],
    runs: Sequence[RunLine],
) -> Iterator[Need]:
    if approvals := pending_approvals():
        yield Need(kind="approval", what=f"Writes await your approval ({approvals})", remedy=APPROVE)
    for store, cause in knowledge.closed.items():
        if "is turned off" not in cause:  # a store that the user turned off is no problem
            yield Need(kind="closed_store", what=f"The {store} store takes no writes", remedy=cause)
    yield from _resting(reviewed)
    for finding in findings:
        if finding.kind == "contradiction":
            because = (finding.why,)
            yield Need(kind="contradiction", what="Two entries disagree", because=because, remedy=finding.remedy)
    for episode, outcome in recurred:
        yield Need(
            kind="recurred",
            what=f"A change to {episode.change.target.removeprefix('skill:')} did not hold",
            because=(outcome.summary,),
            remedy="the next `improve` looks at it again, or you can edit it yourself",
        )
    if lost := sum(run.aged_out for run in runs if not run.dry_run):
        yield Need(kind="aged_out", what=f"Evidence aged out before any run reached it ({lost})", remedy=RAISE_BUDGET)


def _resting(reviewed: Reviewed) -> Iterator[Need]:
    """Items that rest for one reason are one need."""
    waiting, asking = defaultdict[str, list[str]](list), defaultdict[tuple[str, str], list[str]](list)
    for item in sorted(reviewed.resting.values(), key=lambda item: -item.at):
        if item.waits:
            waiting[item.target].append(item.because)
        elif item.needs_user:
            asking[item.target.removesuffix(":"), item.reason].append(item.because)
    for store, facts in waiting.items():
        what = f"{'A fact waits' if len(facts) == 1 else 'Facts wait'} for room in the full {store} store"
        yield Need(kind="waiting_fact", what=what, because=tuple(dict.fromkeys(facts)), remedy=MAKE_ROOM)
    for (target, reason), because in asking.items():
        what = f"Left for you to decide{f': {target}' if target else ''}"
        yield Need(kind="decision", what=what, because=tuple(dict.fromkeys(filter(None, because))), remedy=reason)
