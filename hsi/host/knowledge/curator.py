"""What the Curator and Hermes's installers record about skills.

Read from the files, once: Hermes's readers reread them for each skill, and take a corrupt one for "nothing pinned".
"""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from hsi.host.probe import optional

_ACTIVITY = ("last_used_at", "last_viewed_at", "last_patched_at")


class Telemetry:
    def __init__(self, root: Path) -> None:
        self.readable = True
        self.bundled: set[str] = set()
        self._hub_names: set[str] = set()
        self._hub_folders: tuple[str, ...] = ()
        self._usage: dict[str, dict[str, Any]] = {}
        self._managed: dict[str, bool] = {}
        for read, file in ((self._read_usage, ".usage.json"), (self._read_bundled, ".bundled_manifest")):
            self._load(read, root / file)
        self._load(lambda text: self._read_hub(text, root), root / ".hub" / "lock.json")

    def pinned(self, name: str) -> bool:
        return bool(self._usage.get(name, {}).get("pinned"))

    def from_hub(self, name: str, folder: str) -> bool:
        return name in self._hub_names or (folder + os.sep).startswith(self._hub_folders)

    def use_count(self, name: str) -> int:
        try:
            return int(self._usage.get(name, {}).get("use_count") or 0)
        except (TypeError, ValueError, OverflowError):
            return 0

    def last_used(self, name: str) -> float:
        return _seconds(self._usage.get(name, {}).get("last_used_at"))

    def managed(self, name: str) -> bool:
        if not (record := self._usage.get(name)):
            return False
        # Hermes rereads the file for each answer, so ask once for each kind of record.
        kind = repr((record.get("created_by"), record.get("agent_created")))
        if kind not in self._managed:
            ask = optional("tools.skill_usage.is_curator_managed")
            self._managed[kind] = bool(ask(name)) if ask else record.get("created_by") == "agent"
        return self._managed[kind]

    def stale(self, name: str) -> bool:
        """Goes by the dates first, because a paused Curator updates no state."""
        record = self._usage.get(name, {})
        active = max(_seconds(record.get(key)) for key in _ACTIVITY)
        if active > self._stale_before > 0:
            return False
        return record.get("state") == "stale" or 0 < (active or _seconds(record.get("created_at"))) < self._stale_before

    def states(self) -> dict[str, str]:
        return {name: str(record.get("state") or "active") for name, record in self._usage.items()}

    def mark(self) -> str:
        standing = {name: (self.pinned(name), self.managed(name), self.stale(name)) for name in sorted(self._usage)}
        notable = [item for item in standing.items() if any(item[1])]
        return repr((self.readable, notable, sorted(self.bundled), sorted(self._hub_names)))

    @cached_property
    def _stale_before(self) -> float:
        days = optional("agent.curator.get_stale_after_days")
        return time.time() - days() * 86400 if days else 0

    def _load(self, read: Callable[[str], None], path: Path) -> None:
        try:
            read(path.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            pass
        except (OSError, ValueError, AttributeError, TypeError):  # the last two: valid JSON of another shape
            self.readable = False

    def _read_usage(self, text: str) -> None:
        self._usage = {name: {**record} for name, record in json.loads(text).items()}

    def _read_bundled(self, text: str) -> None:
        self.bundled = {line.partition(":")[0].strip() for line in text.splitlines()}

    def _read_hub(self, text: str, root: Path) -> None:
        installed = json.loads(text).get("installed") or {}
        paths = filter(None, (entry.get("install_path") for entry in installed.values()))
        self._hub_folders = tuple(os.path.normpath(root / path) + os.sep for path in paths)
        self._hub_names = set(installed)


def _seconds(stamp: Any) -> float:
    with suppress(TypeError, ValueError):
        when = datetime.fromisoformat(stamp)
        return when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    return 0
