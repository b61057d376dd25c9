"""Cron jobs and the skills they need. Read from the file: Hermes's loader may rewrite it, or hide an error."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hsi.health.page import JobState

_WORD = re.compile(r"[a-z0-9]+(?:[._-]+[a-z0-9]+)*")
_PATH_PART = re.compile(r"""(?<=[/\\"'])[^/\\"'\n]+""")
_MAX_SCRIPT_BYTES = 1_000_000


class CronJobs:
    def __init__(self, home: Path) -> None:
        self._naming: dict[str, list[str]] = defaultdict(list)
        self._home = home
        self._using: dict[str, list[str]] = defaultdict(list)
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
        users = dict.fromkeys(job for job in self._using.get(name, []) if job not in jobs)
        named = [f"cron job '{job}' names it" for job in dict.fromkeys(jobs)]
        return named + [f"cron job '{job}' uses its files" for job in users]

    def _add(self, job: dict[str, Any]) -> None:
        title, prompt = str(job.get("name") or job.get("id")), str(job.get("prompt") or "").lower()
        listed = job.get("skills") or []
        listed = [job.get("skill"), *([listed] if isinstance(listed, str) else listed)]
        bare = {re.split("[/:]", str(name).strip().lower())[-1] for name in listed if name}
        for name in bare | set(_WORD.findall(prompt)):
            self._naming[name].append(title)
        for name in _folders_used(job, self._home):
            self._using[name].append(title)
        self._prompts.append((title, prompt))
        state = _state(job)
        if state == "active":
            self.scheduled |= bare
        for key in (str(job[field]).strip().lower() for field in ("id", "name") if job.get(field)):
            # Names may repeat, and then the liveliest job counts.
            self._states[key] = min(state, self._states.get(key, state), key=("active", "paused", "finished").index)


def _folders_used(job: dict[str, Any], home: Path) -> set[str]:
    """The names on the way from the skills to the job's workdir, and all that its scripts may use as a folder."""
    names: set[str] = set()
    if workdir := job.get("workdir"):
        folder, skills = (Path(os.path.realpath(os.path.expanduser(path))) for path in (workdir, home / "skills"))
        names.update(folder.relative_to(skills).parts if folder.is_relative_to(skills) else ())
    for text in _scripts(home / "scripts" / os.path.expanduser(job["script"]), set()) if job.get("script") else ():
        for part in _PATH_PART.findall(text):
            names.update([part, *_WORD.findall(part.lower())[:1]])
        names.update(word for word in _WORD.findall(text.lower()) if not word.isalpha())  # these are never prose
    return {name.lower() for name in names}


def _scripts(path: Path, seen: set[Path]) -> Iterator[str]:
    """The text of a script, and of those in or under its folder that it runs or imports."""
    if path in seen or not os.path.isfile(path):
        return
    seen.add(path)
    with suppress(OSError), path.open("rb") as file:
        yield (text := file.read(_MAX_SCRIPT_BYTES).decode(errors="replace"))
        words = set(re.findall(r"[\w-]+", text))
        near = [other for other in path.parent.iterdir() if other.stem in words]
        for other in (*near, *(inner for folder in near if folder.is_dir() for inner in folder.iterdir())):
            yield from _scripts(other, seen) if other.stem in words else ()


def _state(job: dict[str, Any]) -> JobState:
    if job.get("state") == "completed":
        return "finished"
    return "paused" if job.get("state") == "paused" or not job.get("enabled", True) else "active"
