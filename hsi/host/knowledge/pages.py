"""Gathers what the health checks need from a home. Nothing that a skill names is opened, run or fetched."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hsi.domain.knowledge import Skill, Store, body_offset
from hsi.domain.settings import Settings
from hsi.health.memory import MemoryFile
from hsi.health.page import Page, Surroundings
from hsi.host.cron.jobs import CronJobs
from hsi.host.knowledge.curator import Telemetry
from hsi.host.knowledge.memory import memory_path
from hsi.host.knowledge.skill_files import read_bytes
from hsi.host.probe import optional, required


def read_pages(home: Path, skills: Iterable[Skill], settings: Settings, now: float) -> tuple[list[Page], Surroundings]:
    cron, telemetry = CronJobs(home), Telemetry(home / "skills")
    lenient, strict = required("agent.skill_utils.parse_frontmatter"), optional("agent.skill_utils.yaml_load")
    read_disabled = optional("agent.skill_utils.get_disabled_skill_names")
    disabled = read_disabled() if read_disabled else ()
    fits_platform = optional("agent.skill_utils.skill_matches_platform")
    pages = []
    for skill in skills:
        folder = os.path.dirname(skill.path)
        frontmatter, problem, line = _frontmatter(skill.text, strict or (lambda yaml: lenient(f"---{yaml}---\n")[0]))
        hidden = skill.protection == "plugin" or skill.name in disabled
        with suppress(TypeError):  # `platforms` of a shape that Hermes does not expect
            hidden = hidden or bool(fits_platform and not fits_platform(frontmatter))
        pages.append(
            Page(
                skill=skill,
                folder=os.path.basename(folder),
                exists=partial(_exists, str(home), folder),
                frontmatter=frontmatter,
                problem=problem,
                problem_line=line,
                unreadable=not skill.text and read_bytes(skill.path) != b"",
                last_used=telemetry.last_used(skill.name),
                scheduled=skill.name.lower() in cron.scheduled,
                indexed=not hidden,
            )
        )
    return pages, Surroundings(now, cron.states, settings.replacements, _retired_by_hermes())


def read_memory_file(store: Store) -> MemoryFile:
    path = str(memory_path(store))
    return MemoryFile(path, (read_bytes(path) or b"").decode(errors="replace").replace("\r\n", "\n"))


def _frontmatter(text: str, parse: Callable[[str], Any]) -> tuple[dict[Any, Any], str, int]:
    """With what is wrong and on which line. Hermes's own reader hides that, and guesses."""
    if not (end := body_offset(text)):
        return {}, "", 1
    try:
        parsed = parse(text[text.index("\n") : text.rindex("---", 0, end)])
    except Exception as error:  # besides YAML's own errors, an impossible date is a ValueError
        mark = getattr(error, "problem_mark", None)
        return {}, getattr(error, "problem", None) or "a value cannot be read", mark.line + 1 if mark else 1
    return (parsed or {}, "", 1) if isinstance(parsed, dict | None) else ({}, "it holds no `key: value` lines", 2)


def _exists(home: str, folder: str, path: str) -> bool:
    if path.startswith("//"):  # on Windows, even looking would contact that host
        return True
    if path.startswith("$HERMES_HOME/"):
        path = home + path.removeprefix("$HERMES_HOME")
    return os.path.exists(os.path.join(folder, os.path.expanduser(path) if path.startswith("~/") else path))


def _retired_by_hermes() -> dict[str, str]:
    if not optional("hermes_cli.xai_retirement.find_retired_xai_refs"):
        return {}
    try:  # the list is private, so it may change shape
        known = sys.modules["hermes_cli.xai_retirement"]._RETIRED_MODELS
        return {name: str(entry.get("replacement") or "") for name, entry in known.items()}
    except AttributeError:
        return {}
