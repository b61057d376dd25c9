"""The ways in which an unattended loop stops quietly. Each warning ends with its remedy."""

import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from hsi.domain.settings import Settings
from hsi.host.cron.schedule import JobState, script_minutes
from hsi.host.history.pulse import last_message_at
from hsi.store.runs import RunLine
from hsi.text.words import shorten

APPROVE = "review them in a chat with `/skills pending` and `/memory pending`"
RAISE_BUDGET = "raise the settings budget.calls, budget.tokens or budget.changes, or run `improve` more often"
MAKE_ROOM = "remove an entry, or raise memory.memory_char_limit or memory.user_char_limit in config.yaml"
_HOOK_SECONDS = 3600  # a turn's message may be stored long after its first hook
_LATE_SECONDS = 4500  # longer than cron lets a script hold up the others


def silent_hooks(home: Path, settings: Settings, known_since: float | None) -> Iterator[str]:
    """`known_since` is the last event, or else a time when we were installed: earlier chats prove nothing."""
    spoke = last_message_at(home)
    journal_starts = time.time() - settings.journal_days * 86_400
    if spoke and known_since and spoke > max(known_since + _HOOK_SECONDS, journal_starts):
        yield (
            "the hooks are silent, though there have been chats; run `hermes plugins enable hermes-self-improvement`, "
            "then `hermes gateway restart` and restart any open chat"
        )


def stalled_jobs(home: Path, settings: Settings, jobs: Sequence[JobState]) -> Iterator[str]:
    active = [job for job in jobs if job.active]
    if late := [job.name for job in active if job.next_run_at and job.next_run_at < time.time() - _LATE_SECONDS]:
        yield (
            f"cron is not firing {', '.join(late)}; jobs need a running gateway: "
            "see `hermes cron status`, and start one with `hermes gateway install`"
        )
    for job in active:
        if job.script and not (home / "scripts" / Path(job.script).expanduser()).is_file():
            yield f"the script of {job.name} is gone; run `hermes self-improvement setup --schedule`"
        elif job.error:
            lines = job.error.splitlines()
            cause = next((line for line in lines if line.startswith("error: ")), job.error).removeprefix("error: ")
            yield f"{job.name} failed: {shorten(' '.join(cause.split()), 200)}; retry with `hermes cron run {job.id}`"
        elif job.delivery_error:
            yield f"{job.name} did not reach {job.deliver}: {shorten(job.delivery_error, 200)}"
    if active and settings.budget.minutes > script_minutes():
        yield "cron may kill a run before budget.minutes is over; lower that, or raise cron.script_timeout_seconds"


def piling_up(recent: Sequence[RunLine]) -> Iterator[str]:
    """`recent` is the last few real runs of `improve`, oldest first."""
    sizes = [run.backlog for run in recent]
    if len(sizes) >= 3 and 0 < sizes[-2] < sizes[-1] and all(a <= b for a, b in pairwise(sizes[-3:])):
        yield f"the backlog is growing ({' → '.join(map(str, sizes[-3:]))}); {RAISE_BUDGET}"
    if lost := sum(run.aged_out for run in recent):
        yield f"evidence aged out before any run reached it ({lost} lately); {RAISE_BUDGET}"
