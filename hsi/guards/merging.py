"""Merging and archiving skills. Text is copied by code, so no model can drop or invent a step."""

import re
from collections.abc import Iterator

from hsi.domain.change import Change, Edit
from hsi.domain.knowledge import SKILL_FILE, Knowledge, Skill, body_offset
from hsi.guards.archiving import pointing_to, rehomed, renamed
from hsi.text.markdown import append_section, blocks, plain_line

_IDENTITY = re.compile(r"(?:name|description|version|author|license):.*(?:\r?\n[ \t]+.*)*\r?\n")


def archive(skill: Skill) -> Change:
    edit = Edit(place="skill", skill=skill.name, before=skill.text)
    return Change(kind="archive", target=f"skill:{skill.name}", edits=(edit,))


def merge(survivor: Skill, source: Skill, knowledge: Knowledge) -> Change:
    """Support files first, then the text, then references; the archive comes last."""
    names = source.name, survivor.name
    files, text = dict(survivor.files), rehomed(source.text, *names)
    for file, content in source.support.items():
        home, content = file, rehomed(content, *names)
        if files.get(file, content) != content:
            folder, _, base = file.rpartition("/")
            home = f"{folder}/merged-{base}"
            text = text.replace(file, home)
        files[home] = files.get(home, content)
    if missing := "\n\n".join(_missing(text, survivor.text)):
        files[SKILL_FILE] = append_section(survivor.text, "Merged from a similar skill", missing)
    wanted = [(survivor, file, rehomed(content, *names)) for file, content in reversed(files.items())]
    for other in pointing_to(source, knowledge):
        wanted += [
            (other, f, renamed(f, content, *names)) for f, content in other.files.items() if other is not survivor
        ]
    edits = [
        Edit(place="skill", skill=skill.name, file=file, before=skill.files.get(file), after=after)
        for skill, file, after in wanted
        if after != skill.files.get(file)
    ]
    return Change(kind="merge", target=f"skill:{survivor.name}", edits=(*edits, *archive(source).edits))


def _missing(source: str, survivor: str) -> Iterator[str]:
    """The source's blocks that hold a line which the survivor lacks. A block stays whole, so steps keep their order."""
    known = set(map(plain_line, survivor.splitlines()))
    start = body_offset(source)
    declared = _IDENTITY.sub("", source[:start]).strip("\ufeff-\r\n \t")
    heading: list[str] = []
    for block in [*([f"```yaml\n{declared}\n```"] if declared else []), *blocks(source[start:])]:
        new = any(plain_line(line) not in known for line in block.splitlines() if not line.startswith("```"))
        if block.startswith("#") and "\n" not in block:
            heading = [] if new else [f"##{block}"]
            yield from [f"##{block}"] * new
        elif new:
            yield from (*heading, block)
            heading = []
