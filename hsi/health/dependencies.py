"""Checks the files, cron jobs and models that a skill declares, and the jobs that its text gives by id."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hsi.domain.finding import DependencyKind, Finding, FindingKind
from hsi.domain.knowledge import body_offset
from hsi.health.page import JobState, Page, Surroundings
from hsi.text.frontmatter import NAME_KEYS, line_of

_FILE_KINDS: tuple[DependencyKind, ...] = ("scripts", "references")
_UNCHECKABLE = re.compile(r"://|[*?<>{}$\[\0]")  # a URL, a glob or a placeholder
_JOB_IN_TEXT = re.compile(r"(?:job[_ ]id\W{1,4}|cron (?:job|run|edit|pause|resume) \W?)([0-9a-f]{12})(?![0-9A-Za-z-])")
_JOB_TROUBLE: dict[JobState | None, tuple[FindingKind, str, str]] = {
    None: ("missing_cron_job", "the skill relies on a cron job that does not exist", "create the job, or drop it"),
    "finished": ("finished_cron_job", "this cron job has finished and will not run again", "drop it from the skill"),
    "paused": ("inactive_cron_job", "this cron job is paused or disabled", "resume it with `hermes cron resume`"),
}


def broken_dependencies(page: Page, around: Surroundings) -> Iterator[Finding]:
    yield from _files(page)
    yield from _jobs(page, around.jobs)
    yield from _models(page, around)


def _declared(page: Page, kind: DependencyKind) -> list[str]:
    dependencies = page.frontmatter.get("dependencies")
    if not isinstance(dependencies, dict):  # a list names pip packages
        return []
    items = dependencies.get(kind)
    return list(dict.fromkeys(filter(None, map(_name, items if isinstance(items, list) else [items]))))


def _name(item: Any) -> str:
    if isinstance(item, dict):
        if item.get("optional") is True or item.get("required") is False:
            return ""
        item = next((item[key] for key in NAME_KEYS if item.get(key)), None)
    return str(item).strip() if isinstance(item, str | int) and not isinstance(item, bool) else ""


def _line(page: Page, kind: DependencyKind, name: str) -> int:
    return line_of(page.skill.text, "dependencies", kind, holding=name)


def _files(page: Page) -> Iterator[Finding]:
    for kind in _FILE_KINDS:
        for name in _declared(page, kind):
            path = re.sub(r"^\$\{?HERMES_SKILL_DIR\}?/|#.*", "", name).replace("\\", "/")
            if _UNCHECKABLE.search(path) or page.exists(path) or page.exists(f"{kind}/{path}"):
                continue
            if kind == "scripts" and page.exists(f"$HERMES_HOME/scripts/{path.removeprefix('scripts/')}"):
                continue  # where cron keeps its scripts
            # Outside the folder it may be on another machine or disk; with no extension it may be a program or a title.
            certain = re.fullmatch(r"(?![/~]|\.\.|\w:).*\.\w+", path) is not None
            why, remedy = "the skill declares a file that does not exist", "restore the file, or drop it from the skill"
            yield page.finding(
                "broken_reference", _line(page, kind, name), name, why, remedy, certain=certain, declared=kind
            )


def _jobs(page: Page, jobs: Mapping[str, JobState] | None) -> Iterator[Finding]:
    if jobs is None:
        return
    text, declared = page.skill.text, _declared(page, "cron_jobs")
    for name in declared:
        if (state := jobs.get(name.lower())) != "active" and not _UNCHECKABLE.search(name):
            kind, why, remedy = _JOB_TROUBLE[state]
            line = _line(page, "cron_jobs", name)
            # YAML reads some ids as numbers and gives other digits back.
            yield page.finding(kind, line, name, why, remedy, certain=name in text, declared="cron_jobs")
    named = {job[1]: job.start() for job in _JOB_IN_TEXT.finditer(text, body_offset(text))} if "cron" in text else {}
    for name, start in named.items():
        if name not in declared and (state := jobs.get(name)) != "active":
            kind, why, remedy = _JOB_TROUBLE[state]
            # An id that no job has may be an example.
            yield page.finding(kind, text.count("\n", 0, start) + 1, name, why, remedy, certain=state is not None)


def _models(page: Page, around: Surroundings) -> Iterator[Finding]:
    text, declared = page.skill.text, _declared(page, "models")
    for name in declared:
        chosen, suggested = _successor(name, around.retired), _successor(name, around.retired_by_hermes)
        if chosen is not None or suggested is not None:
            yield page.finding(
                "retired_model",
                _line(page, "models", name),
                name,
                "this model is retired, so calls to it fail",
                f"use {chosen or suggested or 'another model'} instead",
                declared="models",
                replacement=chosen or "",
            )
    for name, successor in around.retired.items():
        if name in text and not any(_successor(model, {name: ""}) is not None for model in declared):
            whole = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", re.ASCII)
            if found := whole.search(text, body_offset(text)):
                why, remedy = "the text names a retired model", f"use {successor or 'another model'} instead"
                line = text.count("\n", 0, found.start()) + 1
                yield page.finding("retired_model", line, name, why, remedy, certain=False, replacement=successor)


def _successor(model: str, retired: Mapping[str, str]) -> str | None:
    """None for a model that is not retired. A retired bare name covers every provider, and keeps the one given."""
    provider, slash, bare = model.rpartition("/")
    if (successor := retired.get(model.lower())) is not None:
        return successor
    successor = retired.get(bare.lower())
    return provider + slash + successor if successor and "/" not in successor else successor
