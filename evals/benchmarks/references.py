"""How well broken references are found in published skills: false alarms, and recall when files are deleted.

Each line of the file has a SKILL.md's `path`, its `text`, and the `files` beside it.
Findings on the untouched skills are listed, since only reading them tells which are real.
"""

import json
import random
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from posixpath import normpath
from typing import Any

from hsi.domain.knowledge import Skill
from hsi.health.page import Page
from hsi.health.references import Neighbours, broken_references

ROUNDS = 20
DELETED_SHARE = 0.3


def findings(skill: dict[str, Any], files: Collection[str], neighbours: Any, above: Collection[str] = ()) -> list[Any]:
    # A folder goes with its last file, as in git: the harder case.
    present = {str(path) for file in map(PurePosixPath, [*files, "SKILL.md"]) for path in (file, *file.parents)}
    name = PurePosixPath(skill["path"]).parent.name
    page = Page(
        Skill(name=name, text=skill["text"], path=skill["path"], unwritable=dict.fromkeys(files, "")),
        name,
        lambda path: path in present or ("../" in path and normpath(f"{skill['path']}/../{path}") in above),
    )
    return list(broken_references(page, neighbours))


def run(path: Path) -> None:
    with path.open(encoding="utf-8") as lines:
        skills = [json.loads(line) for line in lines]
    neighbours = Neighbours(
        Skill(name=PurePosixPath(skill["path"]).parent.name, support=dict.fromkeys(skill["files"], ""))
        for skill in skills
    )
    every = {normpath(f"{skill['path']}/../{file}") for skill in skills for file in skill["files"]}
    alarms = [(skill, found) for skill in skills for found in findings(skill, skill["files"], neighbours, every)]
    for skill, found in alarms:
        line = skill["text"].split("\n")[found.line - 1].strip()
        print(
            f"{'certain' if found.certain else 'possible'} {found.skill}:{found.line} {found.reference} | {line:.160}"
        )
    chance, deleted, reported, certain = random.Random(0), 0, 0, 0
    for skill in skills:
        named = [file for file in skill["files"] if "/" in file and file in skill["text"]]
        for _ in range(ROUNDS if named else 0):
            gone = {file for file in named if chance.random() < DELETED_SHARE}
            hits = [
                found for found in findings(skill, set(skill["files"]) - gone, neighbours) if found.reference in gone
            ]
            deleted, reported = deleted + len(gone), reported + len(hits)
            certain += sum(found.certain for found in hits)
    sure = sum(found.certain for _, found in alarms)
    print(f"{len(skills)} skills as published: {sure} certain and {len(alarms) - sure} possible broken references")
    if deleted:
        print(f"{deleted} deletions: {reported / deleted:.1%} found, {certain / deleted:.1%} as certain")
