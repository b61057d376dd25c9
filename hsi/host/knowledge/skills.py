"""The live skills, and which of them may be changed. Hermes itself protects none of them from a plugin."""

import os
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hsi.domain.knowledge import Protection, Skill
from hsi.domain.settings import Settings
from hsi.domain.value import digest
from hsi.host.cron.jobs import CronJobs
from hsi.host.knowledge.curator import Telemetry
from hsi.host.knowledge.skill_files import Folder, Tree, listing, printable, read_bytes, read_scripts, sort_files
from hsi.host.marks import file_mark
from hsi.host.probe import required
from hsi.host.runtime import hermes_home


def read_skills(settings: Settings, known: Iterable[Skill] = ()) -> tuple[tuple[Skill, ...], tuple[str, ...]]:
    """The skills by name, and the other names that a new skill may not take. Those `known` are not read again."""
    library = _Library(settings, {skill.path: skill for skill in known})
    archived = [entry.name for entry in listing(str(library.root / ".archive")) or []]
    names = {found.name for found in library.found}
    folders = {found.folder.name for found in library.found} - names
    taken = {name for name in (*library.categories, *archived, *folders) if not name.startswith(".")}
    return tuple(map(library.skill, library.found)), tuple(sorted(map(printable, taken)))


def with_current_files(skill: Skill) -> Skill | None:
    """An editable skill, after a write to it. None when it is gone or unreadable."""
    folder, data = next(iter(Tree(os.path.dirname(skill.path)).folders), None), read_bytes(skill.path)
    if folder and data is not None:
        with suppress(UnicodeDecodeError):
            text, (support, unwritable) = data.decode(), sort_files(folder)
            files = {"support": support, "unwritable": unwritable, "scripts": read_scripts(folder, unwritable)}
            description = _description(required("agent.skill_utils.parse_frontmatter")(text)[0])
            return skill.model_copy(update={"text": text, "description": description, **files})
    return None


def skills_mark() -> str:
    trees = [Tree(str(root)) for root in (hermes_home() / "skills", *_external_roots())]
    return digest(*(file_mark(path) for tree in trees for path in tree.paths()))


@dataclass(slots=True)
class _Found:
    folder: Folder
    name: str
    description: str
    text: str | None  # None when it is unreadable or not UTF-8
    origin: Protection | None
    known: Skill | None = None


class _Library:
    def __init__(self, settings: Settings, known: dict[str, Skill]) -> None:
        home, self._known = hermes_home(), known
        self.root, self._settings = home / "skills", settings
        self._telemetry, self._cron = Telemetry(self.root), CronJobs(home)
        self._parse = required("agent.skill_utils.parse_frontmatter")
        self._is_built_in = required("tools.skill_usage.is_protected_builtin")
        local = Tree(str(self.root))
        external = [folder for root in _external_roots() for folder in Tree(str(root)).folders]
        self.categories = local.categories
        self.found = self._read_all(local.folders, external)
        # Hermes edits by folder name and pins by frontmatter name, so a clash of either kind is a risk.
        self._claims = Counter(name for found in self.found for name in {found.name, found.folder.name})
        self.found += [self._read(folder, "plugin", name) for name, folder in _plugin_skills().items()]
        self.found.sort(key=lambda found: found.name)

    def skill(self, found: _Found) -> Skill:
        if found.known and self._claims[found.name] < 2:
            return found.known
        name, protection = found.name, self._protection(found)
        if protection:
            support: dict[str, str] = {}
            unwritable = dict.fromkeys(map(printable, found.folder.files), "the skill is protected")
        else:
            support, unwritable = sort_files(found.folder)
        return Skill(
            name=name,
            description=found.description,
            text=found.text or "",
            path=printable(found.folder.skill_file),
            support=support,
            unwritable=unwritable,
            scripts=read_scripts(found.folder, unwritable),
            protection=protection,
            managed=self._telemetry.managed(name) or name in self._settings.archivable,
            stale=self._telemetry.stale(name),
            use_count=self._telemetry.use_count(name),
            needed_by=(*self._cron.needing(name), *["skills are nested under it"] * found.folder.nests),
        )

    def _read_all(self, local: list[Folder], external: list[Folder]) -> list[_Found]:
        # An external root may lie inside the local one, which makes its skills appear in both.
        outside = {folder.path for folder in external}
        resolved = str(self.root.resolve())
        local = [folder for folder in local if resolved + folder.path.removeprefix(str(self.root)) not in outside]
        return [self._read(folder, None) for folder in local] + [self._read(folder, "external") for folder in external]

    def _read(self, folder: Folder, origin: Protection | None, name: str = "") -> _Found:
        if (known := self._known.get(folder.skill_file)) and known.text:
            return _Found(folder, known.name, known.description, known.text, origin, known)
        data, text = read_bytes(folder.skill_file), None
        with suppress(UnicodeDecodeError):
            text = None if data is None else data.decode()
        frontmatter, _ = self._parse((data or b"").decode(errors="replace") if text is None else text)
        name = name or str(frontmatter.get("name") or "").strip().strip("'\"") or printable(folder.name)
        return _Found(folder, name, _description(frontmatter), text, origin)

    def _protection(self, found: _Found) -> Protection | None:
        name, folder, telemetry = found.name, found.folder, self._telemetry
        if found.origin:
            return found.origin
        holds: dict[Protection, bool] = {
            "pinned": telemetry.pinned(name) or telemetry.pinned(folder.name),
            "built_in": self._is_built_in(name),
            "bundled": name in telemetry.bundled,
            "hub": telemetry.from_hub(name, folder.path),
            "symlinked": folder.linked,
            "unreadable": found.text is None,
            "ambiguous": name != folder.name or self._claims[name] > 1,
            "telemetry_unreadable": not telemetry.readable,
            "hand_written": not self._settings.patch_hand_written and not telemetry.managed(name),
        }
        return next((protection for protection, held in holds.items() if held), None)


def _description(frontmatter: dict[str, Any]) -> str:
    return str(frontmatter.get("description") or "").strip()


def _external_roots() -> list[Path]:
    return required("agent.skill_utils.get_external_skills_dirs")()


def _plugin_skills() -> dict[str, Folder]:
    """Those of the plugins already loaded: loading them here would run their code."""
    try:
        manager = sys.modules["hermes_cli.plugins"].get_plugin_manager()
        plugins = [plugin["name"] for plugin in manager.list_plugins()]
        names = [f"{plugin}:{skill}" for plugin in plugins for skill in manager.list_plugin_skills(plugin)]
        paths = {name: Path(manager.find_plugin_skill(name)) for name in names}
    except (KeyError, AttributeError, TypeError):
        return {}
    return {name: folder for name, path in paths.items() for folder in Tree(str(path.parent)).folders[:1]}
