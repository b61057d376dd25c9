"""`report`: what was learned, from what, and whether it held. No model."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from hsi.commands.health import Health, last_scan, scan
from hsi.commands.items import Known, unwritten
from hsi.commands.outcomes import refresh_outcomes
from hsi.commands.resting import still_resting
from hsi.domain.episode import Episode
from hsi.domain.errors import HsiError, UsageError
from hsi.domain.knowledge import Knowledge
from hsi.domain.outcome import Outcome
from hsi.domain.settings import Settings
from hsi.host.knowledge.snapshot import read_knowledge
from hsi.host.runtime import hermes_home
from hsi.host.settings import load_settings
from hsi.reporting.changes import new_facts, saved_chars, verdict_times, view
from hsi.reporting.inbox import for_soul, inbox
from hsi.reporting.needs import dealt_with, decay, gone_wrong, left_open, stoppages
from hsi.reporting.repeats import weeks
from hsi.reporting.results import CalibrationView, Carried, HealthView, ReportResult
from hsi.reporting.review import review_views
from hsi.reporting.trends import CHART_DAYS, failure_trends, trends
from hsi.store.candidates import calibration_history
from hsi.store.contests import challengers
from hsi.store.files import fault_notices
from hsi.store.ledger import Ledger
from hsi.store.lessons import Lessons, read_lessons
from hsi.store.outcomes import Outcomes, saved_outcomes
from hsi.store.runs import read_runs

T = TypeVar("T")

__all__ = ["ReportResult", "report"]

DAY = 86_400
_CALIBRATIONS_SHOWN = 10


def report(*, since_hours: float = 24) -> ReportResult:
    """Brings outcomes and health up to date. A source that cannot be read becomes a notice."""
    if not 0 < since_hours < 1e6:
        raise UsageError("--since-hours must be a number of hours above 0")
    home, settings, now, notices = hermes_home(), load_settings(), time.time(), list[str]()
    since, knowledge, episodes = now - since_hours * 3600, read_knowledge(settings), Ledger(home).readable(notices)
    outcomes = saved_outcomes(home) if notices else _outcomes(home, settings, knowledge, notices)
    health = _health(home, settings, knowledge, notices)
    judged = [(episode, outcomes.by_episode.get(episode.id, Outcome())) for episode in episodes]
    moved: dict[str, float] = _readable(lambda: verdict_times(home, outcomes.by_episode, now), {}, notices)
    shown = {e.id for e in episodes if max(e.at, moved.get(e.id, 0)) >= since}
    not_held = {e.id for e, outcome in judged if outcome.verdict in ("recurred", "reverted")}
    views = {
        episode.id: view(episode, outcome, episodes, since, knowledge)
        for episode, outcome in sorted(judged, key=lambda pair: pair[0].at)[::-1]
        if episode.id in shown or episode.id in not_held
    }
    still_wrong = [
        views[episode.id]
        for episode, outcome in reversed(judged)
        if outcome.verdict == "recurred"
        and outcome.at >= now - settings.outcome_days * DAY
        and (outcome.cause == "objected" or not views[episode.id].followed_up_at)
        and not dealt_with(episode, outcome, knowledge)
    ]
    faults: list[str] = []
    runs = read_runs(home, min(since - since_hours * 3600, now - CHART_DAYS * DAY), faults)
    notices += fault_notices(faults)
    calibrations = calibration_history(home, notices)[::-1][:_CALIBRATIONS_SHOWN]
    in_period, over_time = [run for run in runs if run.at >= since], trends(runs, since, now)
    verdicts = Counter[str](outcome.verdict for _, outcome in judged)
    lessons = _readable(lambda: read_lessons(home), Lessons(), notices)
    known: list[Known] = _readable(lambda: unwritten(home, knowledge, lessons.without_written(episodes)), [], notices)
    in_inbox = [one for one in known if one.item.status in ("waiting", "question")]
    offered = {one.item.id: one.proposal.change for one in in_inbox if one.proposal and one.proposal.change}
    open_lessons = {one.proposal.evidence.id: one.item for one in known if one.proposal and not one.item.preview}
    needs_user = (
        *stoppages(knowledge, in_period),
        *gone_wrong(still_wrong),
        *decay(health.findings, knowledge),
        *left_open(_readable(lambda: still_resting(home, settings, knowledge), {}, notices), open_lessons, knowledge),
        *for_soul(home, lessons, now - settings.history_days * DAY),
        *inbox(one.item for one in in_inbox),  # last, as there may be many
    )
    told = {need.id for need in needs_user}
    return ReportResult(
        at=now,
        since_hours=since_hours,
        changes=tuple(change for change in views.values() if change.id in shown),
        verdicts={verdict: verdicts[verdict] for verdict in ("held", "pending", "recurred", "reverted")},
        needs_user=needs_user,
        failures=failure_trends(outcomes, episodes, over_time.days),
        health=HealthView(findings=health.findings, silenced=health.silenced, skills_checked=health.skills_checked),
        carried=_carried(health, [e for e, outcome in judged if outcome.verdict != "reverted"], since),
        trends=over_time,
        calibrations=tuple(
            CalibrationView(at=line.at, status=line.status, before=line.before, after=line.after, roles=line.roles)
            for line in calibrations
        ),
        runs=tuple(in_period),
        repeats=weeks(lessons, episodes, now),
        challengers=_readable(lambda: challengers(home), (), notices),
        inbox=tuple(one.item for one in in_inbox),
        review=tuple(review_views(outcomes.review, offered)),
        not_held=tuple(change for change in views.values() if change.id in not_held),
        not_learned=tuple(one.item for one in known if "keep" in one.item.actions and one.item.id not in told),
        notices=tuple(dict.fromkeys(notices)),
    )


def _outcomes(home: Path, settings: Settings, knowledge: Knowledge, notices: list[str]) -> Outcomes:
    try:
        return refresh_outcomes(home, settings, knowledge)
    except (HsiError, OSError) as error:
        notices.append(f"verdicts and failures are as last saved: {error}")
        return saved_outcomes(home)


def _health(home: Path, settings: Settings, knowledge: Knowledge, notices: list[str]) -> Health:
    try:
        return scan(home, settings, knowledge)
    except (HsiError, OSError) as error:
        notices.append(f"health is as last saved: {error}")
        return last_scan(home) or Health()


def _readable(read: Callable[[], T], otherwise: T, notices: list[str]) -> T:
    """One damaged file costs the report only its own part."""
    try:
        return read()
    except HsiError as error:
        notices.append(str(error))
        return otherwise


def _carried(health: Health, standing: Sequence[Episode], since: float) -> Carried:
    moves = [episode for episode in standing if episode.change.kind == "memory_to_skill"]
    return Carried(
        stores=health.stores,
        index_chars=health.index_chars,
        moved_procedures=len(moves),
        saved_chars=sum(map(saved_chars, moves)),
        new_facts=tuple(fact for episode in standing if episode.at >= since for fact in new_facts(episode)),
    )
