"""`report`: what was learned, from what, and whether it held. No model."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hsi.commands.health import Health, last_scan, scan
from hsi.commands.items import Known, waiting
from hsi.commands.outcomes import refresh_outcomes
from hsi.domain.episode import Episode
from hsi.domain.errors import HsiError, UsageError
from hsi.domain.knowledge import Knowledge
from hsi.domain.outcome import Outcome
from hsi.domain.settings import Settings
from hsi.host.knowledge.snapshot import read_knowledge
from hsi.host.runtime import hermes_home
from hsi.host.settings import load_settings
from hsi.reporting.changes import followed_up_at, new_facts, saved_chars, verdict_times, view
from hsi.reporting.inbox import for_soul, inbox
from hsi.reporting.needs import needs
from hsi.reporting.repeats import weeks
from hsi.reporting.results import CalibrationView, Carried, HealthView, ReportResult
from hsi.reporting.review import review_views
from hsi.reporting.trends import CHART_DAYS, failure_trends, trends
from hsi.store.candidates import calibration_history
from hsi.store.files import fault_notices
from hsi.store.ledger import Ledger
from hsi.store.lessons import Lessons, read_lessons
from hsi.store.outcomes import Outcomes, saved_outcomes
from hsi.store.reviewed import Reviewed, read_reviewed
from hsi.store.runs import read_runs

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
    moved = _moved(home, outcomes, now, notices)
    shown = [(e, outcome) for e, outcome in judged if max(e.at, moved.get(e.id, 0)) >= since]
    shown.sort(key=lambda pair: (pair[0].at < since, -pair[0].evidence.score, -pair[0].at))
    recurred = [
        (episode, outcome)
        for episode, outcome in judged
        if outcome.verdict == "recurred"
        and outcome.at >= now - settings.outcome_days * DAY
        and not followed_up_at(episode, outcome, episodes)
    ]
    faults: list[str] = []
    runs = read_runs(home, min(since - since_hours * 3600, now - CHART_DAYS * DAY), faults)
    notices += fault_notices(faults)
    calibrations = calibration_history(home, notices)[::-1][:_CALIBRATIONS_SHOWN]
    in_period, over_time = [run for run in runs if run.at >= since], trends(runs, since, now)
    verdicts = Counter[str](outcome.verdict for _, outcome in judged)
    lessons = _lessons(home, notices)
    in_inbox = _inbox(home, knowledge, notices)
    offered = {one.item.id: one.proposal.change for one in in_inbox if one.proposal and one.proposal.change}
    needs_user = (
        *needs(knowledge, _reviewed(home, notices), health.findings, recurred, in_period),
        *for_soul(lessons, now - settings.history_days * DAY),
        *inbox(lessons),  # last, as there may be many
    )
    return ReportResult(
        at=now,
        since_hours=since_hours,
        changes=tuple(view(episode, outcome, episodes, since) for episode, outcome in shown),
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
        inbox=tuple(one.item for one in in_inbox),
        review=tuple(review_views(outcomes.review, offered)),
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


def _moved(home: Path, outcomes: Outcomes, now: float, notices: list[str]) -> dict[str, float]:
    try:
        return verdict_times(home, outcomes.by_episode, now)
    except HsiError as error:
        notices.append(str(error))
        return {}


def _reviewed(home: Path, notices: list[str]) -> Reviewed:
    try:
        return read_reviewed(home)
    except HsiError as error:
        notices.append(str(error))
        return Reviewed()


def _lessons(home: Path, notices: list[str]) -> Lessons:
    try:
        return read_lessons(home)
    except HsiError as error:
        notices.append(str(error))
        return Lessons()


def _inbox(home: Path, knowledge: Knowledge, notices: list[str]) -> list[Known]:
    try:
        return waiting(home, knowledge)
    except HsiError as error:
        notices.append(str(error))
        return []


def _carried(health: Health, standing: Sequence[Episode], since: float) -> Carried:
    moves = [episode for episode in standing if episode.change.kind == "memory_to_skill"]
    return Carried(
        stores=health.stores,
        index_chars=health.index_chars,
        moved_procedures=len(moves),
        saved_chars=sum(map(saved_chars, moves)),
        new_facts=tuple(fact for episode in standing if episode.at >= since for fact in new_facts(episode)),
    )
