"""Any agent's folder of skills, and its memory files."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hsi.domain.errors import UsageError
from hsi.domain.knowledge import DELIMITER, Knowledge, Memory, Protection, Skill, Store, front_matter
from hsi.domain.value import listed
from hsi.host.knowledge.skill_files import Folder, Tree, printable, read_bytes, read_scripts, sort_files


def from_folder(folder: str | os.PathLike[str], memory: Memory, user: Memory, **more: Any) -> Knowledge:
    if not isinstance(folder, str | os.PathLike) or not (root := Path(folder).expanduser().absolute()).is_dir():
        raise UsageError(f"{folder} is not a folder; give the one that holds the skills' own folders")
    tree = Tree(str(root))
    skills = sorted(map(_skill, tree.folders), key=lambda skill: skill.name)
    uses = Counter(skill.name for skill in skills)
    skills = [one if uses[one.name] == 1 else one.model_copy(update={"protection": "ambiguous"}) for one in skills]
    taken = {*tree.categories, *(found.name for found in tree.folders)} - uses.keys()
    stores: dict[Store, tuple[str, ...]] = {"memory": _entries(memory), "user": _entries(user)}
    # Another agent's memory need not fit Hermes's caps, and must not count as overfull from the start.
    sizes = {store: len(DELIMITER.join(entries)) for store, entries in stores.items()}
    caps = {store: cap + sizes[store] * (sizes[store] > cap) for store, cap in Knowledge().limits.items()}
    found = {"skills": skills, "taken_names": sorted(map(printable, taken))}
    limits = more.get("limits", {})
    more["limits"] = {**caps, **limits} if isinstance(limits, Mapping) else limits
    return Knowledge.model_validate({**found, **stores, **more})


def _skill(folder: Folder) -> Skill:
    text, data = "", read_bytes(folder.skill_file)
    protection: Protection | None = "unreadable"
    with suppress(UnicodeDecodeError):
        if data is not None:
            text, protection = data.decode(), None
    about = front_matter((data or b"").decode(errors="replace"))
    support, unwritable = sort_files(folder)
    return Skill(
        name=about.get("name") or printable(folder.name),
        description=about.get("description", ""),
        text=text,
        path=printable(folder.skill_file),
        support=support,
        unwritable=unwritable,
        scripts=read_scripts(folder, unwritable),
        protection=protection,
        needed_by=("skills are nested under it",) * folder.nests,
    )


def _entries(given: Memory) -> tuple[str, ...]:
    entries: Iterable[str]
    if isinstance(given, str | os.PathLike):
        try:
            entries = Path(given).expanduser().read_text("utf-8-sig").split(DELIMITER)
        except UnicodeDecodeError:
            raise UsageError(f"{given} is not UTF-8; save it as UTF-8") from None
        except OSError as error:
            raise UsageError(f"cannot read {given}: {error.strerror}; give a file, or a list of entries") from None
    else:
        entries = listed(given)
    if not all(isinstance(entry, str) for entry in entries):
        raise UsageError("`memory` and `user` each take a file, or a list of texts")
    return tuple(dict.fromkeys(entry.strip() for entry in entries if entry.strip()))
