"""Runs and failures, summed up over time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta

from hsi.domain.decision import BUCKETS
from hsi.domain.episode import Episode
from hsi.domain.outcome import Outcome
from hsi.domain.transcript import day as day_of
from hsi.domain.usage import Usage
from hsi.reporting.results import Activity, FailureTrend, Mark, Trends
from hsi.store.outcomes import Outcomes
from hsi.store.runs import RunLine

CHART_DAYS = 30
_FAILURES_SHOWN = 6  # of those with a change, and of those without


def trends(runs: Sequence[RunLine], since: float, now: float) -> Trends:
    days = tuple(str(date.fromtimestamp(now) - timedelta(days=back)) for back in reversed(range(CHART_DAYS)))
    tokens = Counter[str]()
    for run in runs:
        tokens[day_of(run.at)] += run.usage.tokens
    return Trends(
        period=_activity([run for run in runs if run.at >= since]),
        previous=_activity([run for run in runs if since - (now - since) <= run.at < since]),
        days=days,
        tokens={day: tokens[day] for day in days if tokens[day]},
    )


def _activity(runs: Sequence[RunLine]) -> Activity:
    real = [run for run in runs if run.command == "improve" and not run.dry_run]
    by_role = Counter[str]()
    for run in runs:
        by_role.update(run.usage.tokens_by_role)
    return Activity(
        runs=len(real),
        failed=sum(run.status == "failed" for run in real),
        dry_runs=sum(run.command == "improve" and run.dry_run for run in runs),
        calibrations=sum(run.command == "calibrate" for run in runs),
        candidates=sum(run.candidates for run in real),
        buckets={bucket: sum(run.action_summary.get(bucket, 0) for run in real) for bucket in BUCKETS},
        backlog=real[-1].backlog if real else 0,
        last_error=real[-1].error if real else "",
        usage=Usage(
            calls=sum(run.usage.calls for run in runs),
            input_tokens=sum(run.usage.input_tokens for run in runs),
            output_tokens=sum(run.usage.output_tokens for run in runs),
            tokens_by_role=dict(by_role.most_common()),
            models=tuple(dict.fromkeys(model for run in runs for model in run.usage.models)),
        ),
    )


def failure_trends(outcomes: Outcomes, episodes: Sequence[Episode], days: Sequence[str]) -> tuple[FailureTrend, ...]:
    """Failures that a change answers, then those that keep coming back without one."""
    marks = defaultdict[str, list[Mark]](list)
    for episode in episodes:
        if failure := episode.evidence.failure:
            verdict = outcomes.by_episode.get(episode.id, Outcome()).verdict
            mark = Mark(day=day_of(episode.at), change=episode.id, target=episode.change.target, verdict=verdict)
            marks[failure.signature].append(mark)
    found: list[FailureTrend] = []
    for observations, least in ((outcomes.linked, 1), (outcomes.unlinked, 2)):
        charted = [
            FailureTrend(
                summary=seen.summary,
                days={day: times for day, times in seen.days.items() if day in days},
                changes=tuple(marks[seen.signature]),
            )
            for seen in observations
        ]
        found += [trend for trend in charted if sum(trend.days.values()) >= least][:_FAILURES_SHOWN]
    return tuple(found)
