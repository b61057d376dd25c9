"""`status`: is the loop working? Quick, with no model and no scan of the history or of health."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Literal

from hsi import __version__
from hsi.commands.health import last_scan
from hsi.commands.models import missing_dspy
from hsi.commands.resting import unanswered
from hsi.domain.calibration import ChallengerView
from hsi.domain.errors import HsiError
from hsi.domain.roles import Role, RouteKey
from hsi.domain.settings import Settings
from hsi.domain.value import Shown, Value
from hsi.host.cron.schedule import JobState, our_jobs
from hsi.host.knowledge.lifecycle import CuratorState, curator_state
from hsi.host.knowledge.writes import pending_approvals
from hsi.host.models.routes import describe_routes
from hsi.host.review import review_switches
from hsi.host.runtime import hermes_home, hermes_version
from hsi.host.settings import load_settings
from hsi.observe import journal
from hsi.reporting import alarms
from hsi.reporting.inbox import for_soul, inbox
from hsi.reporting.results import Need
from hsi.store.contests import challengers
from hsi.store.files import fault_notices, runtime_dir
from hsi.store.ledger import Ledger
from hsi.store.lessons import Lessons, read_lessons
from hsi.store.notes import read_notes
from hsi.store.overlays import PromptInfo, read_overlays
from hsi.store.runs import RunLine, latest_runs

_RECENT_RUNS = 8  # a day of the schedule


class Curator(Value):
    state: CuratorState
    run_transitions: bool  # the setting run_curator_transitions


class HermesReview(Value):
    """Hermes's own background review, which we never change."""

    on: bool
    turn_off: tuple[str, ...]  # commands for the user


class HealthCounts(Value):
    """From the last scan, which `report` and `improve` make."""

    findings: int
    certain: int
    new: int
    silenced: int


class StatusResult(Shown, Value):
    status: Literal["ok", "warning"]
    version: str
    hermes_version: str | None
    runtime_dir: str
    routes: dict[RouteKey, str]
    prompts: dict[Role, PromptInfo]
    challengers: tuple[ChallengerView, ...]
    last_event_at: float | None
    last_run: RunLine | None
    last_success_at: float | None
    changes: int
    backlog: int
    waiting_facts: tuple[str, ...]  # for room in a full store
    inbox: tuple[Need, ...]
    suggestions: tuple[Need, ...]  # for SOUL.md
    pending_approvals: int
    jobs: tuple[JobState, ...]
    curator: Curator
    hermes_review: HermesReview
    health: HealthCounts | None
    warnings: tuple[str, ...]


def status() -> StatusResult:
    home, settings = hermes_home(), load_settings()
    overlays, last_event = read_overlays(home), journal.last_event_at(home)
    faults: list[str] = []
    recent = list(islice(_real_runs(home, faults), _RECENT_RUNS))[::-1]
    last = recent[-1] if recent else None
    curator, approvals = curator_state(), pending_approvals()
    jobs, waiting, lessons = list[JobState](), list[str](), Lessons()

    warnings = [*filter(None, [missing_dspy()]), *overlays.problems, *fault_notices(faults)]
    episodes = Ledger(home).readable(warnings)
    changes = len(episodes)
    missed = any(one.decision.lesson and one.decision.lesson.missed for one in episodes)
    with _as_warning(warnings):
        read_notes(home)  # `improve` stops at one that cannot be read
    with _as_warning(warnings):
        lessons = read_lessons(home)
    in_inbox: tuple[Need, ...] = ()
    with _as_warning(warnings):
        in_inbox = _inbox(home, settings, lessons, missed)
    contesting: tuple[ChallengerView, ...] = ()
    with _as_warning(warnings):
        contesting = challengers(home)
    if last and last.error:
        warnings.append(f"the last run failed: {last.error}")
    with _as_warning(warnings):
        warnings += alarms.silent_hooks(home, settings, last_event or _installed_by(home, recent))
    with _as_warning(warnings):
        jobs = our_jobs(home)
        warnings += alarms.stalled_jobs(home, settings, jobs)
    warnings += alarms.piling_up(recent)
    if approvals:
        warnings.append(f"writes await your approval ({approvals}); {alarms.APPROVE}")
    with _as_warning(warnings):
        waiting = [item.because for item in unanswered(home).values() if item.waits]
    if waiting:
        warnings.append(f"facts wait for room in a full store ({len(waiting)}); {alarms.MAKE_ROOM}")
    if curator == "disabled":
        warnings.append(
            "the Curator is disabled, so no skill ages; pause it instead: "
            "`hermes config set curator.enabled true`, then `hermes curator pause`"
        )
    return StatusResult(
        status="warning" if warnings else "ok",
        version=__version__,
        hermes_version=hermes_version(),
        runtime_dir=str(runtime_dir(home)),
        routes=describe_routes(settings),
        prompts=overlays.prompts,
        challengers=contesting,
        last_event_at=last_event,
        last_run=last,
        last_success_at=next((run.at for run in _real_runs(home) if run.status != "failed"), None),
        changes=changes,
        backlog=last.backlog if last else 0,
        waiting_facts=tuple(waiting),
        inbox=in_inbox,
        suggestions=for_soul(home, lessons, time.time() - settings.history_days * 86_400),
        pending_approvals=approvals,
        jobs=tuple(jobs),
        curator=Curator(state=curator, run_transitions=settings.run_curator_transitions),
        hermes_review=_hermes_review(),
        health=_health(home),
        warnings=tuple(warnings),
    )


def _inbox(home: Path, settings: Settings, lessons: Lessons, missed: bool) -> tuple[Need, ...]:
    """Skills are read only if something may wait, since the user may have made that change by hand."""
    last = next((run for run in latest_runs(home) if run.command == "improve" and run.status == "ok"), None)
    may_wait = lessons.inbox or (last and last.dry_run)
    if not (may_wait or missed or lessons.heard_until):  # questions follow a miss, or feedback
        return ()
    from hsi.commands.items import questions, waiting
    from hsi.host.knowledge.snapshot import read_knowledge

    return inbox(one.item for one in (waiting(home, read_knowledge(settings)) if may_wait else questions(home)))


def _real_runs(home: Path, faults: list[str] | None = None) -> Iterator[RunLine]:
    return (run for run in latest_runs(home, faults) if run.command == "improve" and not run.dry_run)


def _installed_by(home: Path, recent: list[RunLine]) -> float | None:
    times = [run.at for run in recent]
    with suppress(OSError):
        times.append((runtime_dir(home) / "evaluator" / "active-prompts.json").stat().st_mtime)  # from `setup`
    return min(times, default=None)


def _hermes_review() -> HermesReview:
    keys = review_switches()
    return HermesReview(on=bool(keys), turn_off=tuple(f"hermes config set {key} 0" for key in keys))


def _health(home: Path) -> HealthCounts | None:
    if not (scan := last_scan(home)):
        return None
    return HealthCounts(
        findings=len(scan.findings),
        certain=sum(finding.certain for finding in scan.findings),
        new=sum(finding.new for finding in scan.findings),
        silenced=scan.silenced,
    )


@contextmanager
def _as_warning(warnings: list[str]) -> Iterator[None]:
    """`status` is what people run when something is broken, so one unreadable file must not stop it."""
    try:
        yield
    except HsiError as error:
        warnings.append(str(error))
