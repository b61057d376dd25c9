"""`setup --schedule` makes whatever is missing, and `--unschedule` removes it. Both keep a script the user edited."""

from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from hsi.domain.errors import HsiError
from hsi.domain.settings import Settings
from hsi.domain.value import Value
from hsi.host.cron.delivery import LOCAL, deliver_to
from hsi.host.cron.schedule import JOBS, Job, JobState, create_job, is_untouched, our_jobs, remove_job, script_text
from hsi.store.files import write_text
from hsi.store.lock import run_lock


class Scheduled(Value):
    name: str
    schedule: str
    state: Literal["created", "exists", "paused", "missing"]  # `missing` only in a check
    id: str = ""
    script: str
    script_state: Literal["written", "current", "edited", "outdated"]  # `outdated` only in a check
    cost: str = ""  # the most that the settings let it spend
    deliver: str = LOCAL  # in a check, where it would


class Unscheduled(Value):
    """In a check, what would happen."""

    jobs: tuple[str, ...]
    scripts: tuple[str, ...]
    kept_scripts: tuple[str, ...]  # edited


def schedule(home: Path, settings: Settings, check: bool, deliver: str | None = None) -> tuple[Scheduled, ...]:
    """Without `deliver`, the digest goes where it went before."""
    with nullcontext() if check else run_lock(home, "setup"):  # Hermes accepts two jobs of one name
        return tuple(_ensure(home, job, settings, check, deliver if job.chat_step else None) for job in JOBS)


def unschedule(home: Path, check: bool) -> Unscheduled:
    jobs = {job.id: job for job in our_jobs(home)}.values()
    paths = [path for job in JOBS if (path := home / "scripts" / job.script).is_file()]
    ours = [path for path in paths if is_untouched(path.read_text("utf-8", errors="replace"))]
    if not check:
        for job in jobs:
            remove_job(job)
        if left := our_jobs(home):  # its script stays, or it would fail at every tick
            raise HsiError(f"the job {left[0].name} is still there; see `hermes cron list`")
        for path in ours:
            path.unlink()
    return Unscheduled(
        jobs=tuple(job.name for job in jobs),
        scripts=tuple(map(str, ours)),
        kept_scripts=tuple(str(path) for path in paths if path not in ours),
    )


def _ensure(home: Path, job: Job, settings: Settings, check: bool, deliver: str | None) -> Scheduled:
    existed = _find(home, job)
    target = deliver or (existed.deliver if existed else LOCAL)
    if job.chat_step and target != LOCAL:
        job = job._replace(steps=(job.chat_step,))
    path = home / "scripts" / job.script
    script = _ensure_script(path, script_text(home, job), check)
    if deliver and deliver != LOCAL and script == "edited" and b"--digest" not in path.read_bytes():
        raise HsiError(f"the digest is not sent, as you edited {path}: have it run `{job.chat_step}`, or delete it")
    if not existed and not check:
        create_job(job)
    found = _find(home, job)
    if not found and not check:
        raise HsiError(f"Hermes accepted the job {job.name}, but it is not there; see `hermes cron list`")
    if found and found.deliver != target and not check:
        deliver_to(found.id, target)
    when = found.schedule if found else job.schedule
    return Scheduled(
        name=job.name,
        schedule=when,
        state="missing" if not found else "created" if not existed else "exists" if found.active else "paused",
        id=found.id if found else "",
        script=str(path),
        script_state=script,
        cost=_cost(job, settings, when),
        deliver=target,
    )


def _find(home: Path, job: Job) -> JobState | None:
    return next((found for found in our_jobs(home) if found.name == job.name), None)


def _cost(job: Job, settings: Settings, when: str) -> str:
    commands, budget = {step.split()[0] for step in job.steps}, settings.budget
    if "improve" in commands:
        daily = f", so {budget.tokens * job.runs_a_day:,} tokens a day" if when == job.schedule else ""
        return (
            f"up to {budget.calls:,} model calls and {budget.tokens:,} tokens a run{daily} "
            "(budget.calls, budget.tokens); nothing when there is nothing new"
        )
    if "calibrate" in commands:
        return f"up to {settings.calibration.calls:,} model calls a run (calibration.calls)"
    return "nothing, as it calls no model"


def _ensure_script(path: Path, text: str, check: bool) -> Literal["written", "current", "edited", "outdated"]:
    stored = path.read_text("utf-8", errors="replace") if path.exists() else None
    if stored == text:
        return "current"
    if stored is not None and not is_untouched(stored):
        return "edited"
    if check:
        return "outdated"
    write_text(path, text).chmod(0o700)
    return "written"
