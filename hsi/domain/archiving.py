"""When a skill may be taken out of the library."""

import re

from hsi.domain.knowledge import Knowledge, Skill


def mentions(name: str) -> re.Pattern[str]:
    """References to a skill. A name that is also a plain word counts only where it is marked as a name."""
    bare = rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)"
    if re.search(r"[-_.\d]", name):
        return re.compile(bare, re.ASCII)
    marked = rf"(?<=[`\"']){bare}(?=[`\"'])|(?<=skill ){bare}|{bare}(?= skill\b)|(?<=skills/){bare}|(?<=\.\./){bare}"
    listed = rf"(?:(?<=\[)|(?<=, )){bare}(?=[^\[\n]*\])|(?<=- ){bare}(?=\r?$)"
    return re.compile(f"{marked}|{listed}", re.ASCII | re.MULTILINE)


def pointing_to(skill: Skill, knowledge: Knowledge) -> list[Skill]:
    pattern = mentions(skill.name)
    return [
        other
        for other in knowledge.skills
        if other.name != skill.name
        and any(skill.name in text and pattern.search(text) for text in other.files.values())
    ]


def archive_obstacle(skill: Skill, knowledge: Knowledge, *, references_rewritten: bool = False) -> str | None:
    reasons = [*skill.needed_by]
    reasons += [
        f"{'' if other.editable else 'protected '}skill {other.name} points to it"
        for other in pointing_to(skill, knowledge)
        if not (references_rewritten and other.editable)
    ]
    if not skill.editable:
        reasons.append(f"it is protected ({skill.protection})")
    if not skill.managed and not reasons:
        adopt = (
            f", or run `hermes curator adopt {skill.name}` (adopting keeps its idle time, so first pin what must stay)"
        )
        reasons.append(f"it is hand-written; add it to the setting `archivable`{adopt * knowledge.can_adopt}")
    return f"skill {skill.name} is not archived: {'; '.join(reasons)}" if reasons else None


def merge_obstacle(source: Skill, knowledge: Knowledge) -> str | None:
    for file, reason in source.unwritable.items():
        return f"skill {source.name} is not merged: Hermes cannot copy {file} faithfully, as {reason}"
    return archive_obstacle(source, knowledge, references_rewritten=True)
