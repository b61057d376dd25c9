"""Cron jobs and the skills they need. Read from the file: Hermes's loader may rewrite it, or hide an error."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from hsi.health.page import JobState

_WORD = re.compile(r"[a-z0-9]+(?:[._-]+[a-z0-9]+)*")


class CronJobs:
    def __init__(self, home: Path) -> None:
        self._naming: dict[str, list[str]] = defaultdict(list)
        self._prompts: list[tuple[str, str]] = []
        self._readable = True
        self._states: dict[str, JobState] = {}
        self.scheduled: set[str] = set()  # the skills that active jobs load
        try:
            stored = json.loads((home / "cron" / "jobs.json").read_text(encoding="utf-8-sig"), strict=False)
            for job in stored if isinstance(stored, list) else stored.get("jobs", []):
                self._add(job)
        except FileNotFoundError:
            pass
        except (OSError, ValueError, AttributeError, TypeError):  # the last two: valid JSON of another shape
            self._readable = False

    @property
    def states(self) -> dict[str, JobState] | None:
        """By id and by name, in lower case. None when the jobs cannot be read."""
        return self._states if self._readable else None

    def needing(self, name: str) -> list[str]:
        """Why cron needs this skill, in short phrases."""
        if not self._readable:
            return ["the cron jobs cannot be read, and one may name it"]
        name = name.lower()
        jobs = self._naming.get(name, [])
        if not _WORD.fullmatch(name):  # a name with spaces, or in a script that has none
            jobs = jobs + [job for job, prompt in self._prompts if name in prompt]
        return [f"cron job '{job}' names it" for job in dict.fromkeys(jobs)]

    def _add(self, job: dict[str, Any]) -> None:
        title, prompt = str(job.get("name") or job.get("id")), str(job.get("prompt") or "").lower()
        listed = job.get("skills") or []
        listed = [job.get("skill"), *([listed] if isinstance(listed, str) else listed)]
        bare = {re.split("[/:]", str(name).strip().lower())[-1] for name in listed if name}
        for name in bare | set(_WORD.findall(prompt)):
            self._naming[name].append(title)
        self._prompts.append((title, prompt))
        state = _state(job)
        if state == "active":
            self.scheduled |= bare
        for key in (str(job[field]).strip().lower() for field in ("id", "name") if job.get(field)):
            # Names may repeat, and then the liveliest job counts.
            self._states[key] = min(state, self._states.get(key, state), key=("active", "paused", "finished").index)


def _state(job: dict[str, Any]) -> JobState:
    if job.get("state") == "completed":
        return "finished"
    return "paused" if job.get("state") == "paused" or not job.get("enabled", True) else "active"
