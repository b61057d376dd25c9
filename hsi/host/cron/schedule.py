"""Our three jobs in Hermes's cron. Read from the file, which Hermes's loader may rewrite; changed through Hermes."""

import importlib.util
import json
import os
import shlex
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from hsi.domain.errors import HsiError
from hsi.domain.value import Value, digest
from hsi.host.config import read_config, section
from hsi.host.probe import optional, required


class Job(NamedTuple):
    name: str
    schedule: str
    script: str
    steps: tuple[str, ...]
    runs_a_day: int = 1  # on that schedule
    chat_step: str = ""  # in place of the steps, once its output goes to a chat


JOBS = (
    Job(
        "self-improvement-autonomous-maintenance",
        "10 */3 * * *",
        "self-improvement-maintenance.sh",
        ("status --brief", "improve --brief", "report --since-hours 24 --brief"),
        runs_a_day=8,
    ),
    Job("self-improvement-calibrate", "0 3 * * *", "self-improvement-calibrate.sh", ("calibrate --scheduled --brief",)),
    Job(
        "self-improvement-digest",
        "0 8 * * *",
        "self-improvement-digest.sh",
        ("report --since-hours 24 --brief",),
        chat_step="report --since-hours 24 --digest",
    ),
)

_HEADER = "#!/usr/bin/env bash\n# From `hermes self-improvement setup --schedule`, which keeps it once edited. {}\n"
_BODY = """\
# The profile that holds this copy, so that a cloned profile works on itself.
HERMES_HOME=$(cd "$(dirname "$0")/.." && pwd)
[ -f "$HERMES_HOME/cron/jobs.json" ] || HERMES_HOME={home}
export HERMES_HOME PYTHONUTF8=1
{python_path}
# Cron's PATH may lack Hermes. -P keeps other scripts in this folder from being imported.
hermes=({python} -P -m hermes_cli.main)
[ -x "${{hermes[0]}}" ] || hermes=(hermes)
# Without this, `hermes profile use` would send the default profile's job to another profile.
[ -f "$HERMES_HOME/active_profile" ] && hermes+=(--profile default)

# Nothing to do once the plugin is disabled or removed. Any other reason for it not to load fails the job.
if plugins=$("${{hermes[@]}}" plugins list --plain); then
  grep -w hermes-self-improvement <<<"$plugins" | grep -qvw disabled || exit 0
fi

failed=0
{steps}
exit $failed
"""


class JobState(Value):
    name: str
    id: str
    schedule: str
    script: str = ""
    active: bool = True
    next_run_at: float | None = None
    last_run_at: float | None = None
    error: str = ""  # of its last run
    deliver: str = "local"
    delivery_error: str = ""


def our_jobs(home: Path) -> list[JobState]:
    """Known by name, or by script if the user renamed them."""
    path = home / "cron" / "jobs.json"
    try:
        stored = json.loads(path.read_text(encoding="utf-8-sig"), strict=False)
        return list(_ours(stored if isinstance(stored, list) else stored.get("jobs", [])))
    except FileNotFoundError:
        return []
    except (OSError, ValueError, AttributeError, TypeError):  # the last two: valid JSON of another shape
        raise HsiError(f"{path} cannot be read; see `hermes cron list`") from None


def _ours(stored: list[dict[str, Any]]) -> Iterator[JobState]:
    for job in JOBS:
        for found in stored:
            if found.get("name") == job.name or found.get("script") == job.script:
                failed = found.get("last_status") == "error"
                yield JobState(
                    name=job.name,
                    id=str(found.get("id")),
                    schedule=str(found.get("schedule_display") or ""),
                    script=str(found.get("script") or ""),
                    active=bool(found.get("enabled", True)) and found.get("state") != "paused",
                    next_run_at=_seconds(found.get("next_run_at")),
                    last_run_at=_seconds(found.get("last_run_at")),
                    error=str(found.get("last_error") or "no reason given") if failed else "",
                    deliver=str(found.get("deliver") or "local"),
                    delivery_error=str(found.get("last_delivery_error") or ""),
                )


def _seconds(stamp: Any) -> float | None:
    with suppress(TypeError, ValueError):
        return datetime.fromisoformat(stamp).timestamp()
    return None


def create_job(job: Job) -> None:
    create = required("cron.jobs.create_job")
    try:
        create(prompt="", schedule=job.schedule, name=job.name, script=job.script, no_agent=True, deliver="local")
    except Exception as error:
        raise HsiError(f"Hermes did not create {job.name}: {error}") from error
    _notify()


def remove_job(job: JobState) -> None:
    remove = required("cron.jobs.remove_job")
    try:
        remove(job.id)
    except Exception as error:
        raise HsiError(f"Hermes did not remove {job.name}: {error}") from error
    _notify()


def _notify() -> None:
    if notify := optional("cron.scheduler._notify_provider_jobs_changed"):  # an external scheduler must be told
        notify()


def script_text(home: Path, job: Job) -> str:
    """Every step runs, so that a failed `improve` still leaves a report, and any failure fails the job."""
    body = _BODY.format(
        home=shlex.quote(str(home.absolute())),
        python=shlex.quote(sys.executable),
        python_path=_python_path(),
        steps="\n".join(f'"${{hermes[@]}}" self-improvement {step} || failed=1' for step in job.steps),
    )
    return _HEADER.format(digest(body)) + body


def is_untouched(script: str) -> bool:
    body = script.split("\n", 2)[-1]
    return script == _HEADER.format(digest(body)) + body


def _python_path() -> str:
    """Hermes may run from a checkout that only its launcher puts on the path."""
    spec = importlib.util.find_spec("hermes_constants")
    folder = Path(spec.origin).parent if spec and spec.origin else None
    if not folder or folder == Path(sysconfig.get_path("purelib")):
        return ""
    return f'export PYTHONPATH={shlex.quote(str(folder))}"${{PYTHONPATH:+{os.pathsep}$PYTHONPATH}}"\n'


def script_minutes() -> float:
    """What a run may plan to take. Cron kills a script at its limit, and the last model call needs time to end."""
    configured = section(read_config(), "cron").get("script_timeout_seconds")
    for given in (os.environ.get("HERMES_CRON_SCRIPT_TIMEOUT"), configured):
        with suppress(ValueError):
            if (seconds := float(str(given))) > 0:
                return seconds / 72
    return 50
