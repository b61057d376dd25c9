"""`setup --schedule`: makes whatever is missing, and keeps whatever the user changed."""

from pathlib import Path
from typing import Literal

from hsi.domain.errors import HsiError
from hsi.domain.value import Value
from hsi.host.cron.schedule import JOBS, Job, create_job, is_untouched, our_jobs, script_text
from hsi.store.files import write_text
from hsi.store.lock import run_lock


class Scheduled(Value):
    name: str
    schedule: str
    state: Literal["created", "exists", "paused", "missing"]  # `missing` only in a check
    id: str = ""
    script: str
    script_state: Literal["written", "current", "edited", "outdated"]  # `outdated` only in a check


def schedule(home: Path, check: bool) -> tuple[Scheduled, ...]:
    if check:
        return tuple(_ensure(home, job, check) for job in JOBS)
    with run_lock(home, "setup"):  # Hermes accepts two jobs of one name
        return tuple(_ensure(home, job, check) for job in JOBS)


def _ensure(home: Path, job: Job, check: bool) -> Scheduled:
    existed = any(found.name == job.name for found in our_jobs(home))
    path = home / "scripts" / job.script
    script = _ensure_script(path, script_text(home, job), check)
    if not existed and not check:
        create_job(job)
    found = next((found for found in our_jobs(home) if found.name == job.name), None)
    if not found and not check:
        raise HsiError(f"Hermes accepted the job {job.name}, but it is not there; see `hermes cron list`")
    return Scheduled(
        name=job.name,
        schedule=found.schedule if found else job.schedule,
        state="missing" if not found else "created" if not existed else "exists" if found.active else "paused",
        id=found.id if found else "",
        script=str(path),
        script_state=script,
    )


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
