"""When a skill may be taken out of the library."""

import re

from hsi.domain.knowledge import Knowledge, Skill

_CODE = re.compile(r"(```.*?```|`[^`\n]*`)", re.DOTALL)


def mentions(name: str) -> re.Pattern[str]:
    """References to a skill. A name that is also a plain word counts only where it is marked as a name."""
    bare = rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)"
    if re.search(r"[-_.\d]", name):
        return re.compile(bare, re.ASCII)
    marked = rf"(?<=[`\"']){bare}(?=[`\"'])|(?<=skill ){bare}|{bare}(?= skill\b)|(?<=skills/){bare}|(?<=\.\./){bare}"
    listed = rf"(?:(?<=\[)|(?<=, )){bare}(?=[^\[\n]*\])|(?<=- ){bare}(?=\r?$)"
    return re.compile(f"{marked}|{listed}", re.ASCII | re.MULTILINE)


def rehomed(text: str, old: str, new: str) -> str:
    """With paths into the old skill's support folders leading to the new one's."""
    return re.sub(rf"(?<=/){re.escape(old)}(?=/(?:scripts|references|templates|assets)/)", new, text)


def renamed(file: str, text: str, old: str, new: str) -> str:
    """References in prose. In a command the same word may be a program, so commands stay as they are."""
    pieces = _CODE.split(rehomed(text, old, new)) if file.endswith(".md") else ["", rehomed(text, old, new)]
    return "".join(
        piece if index % 2 and piece != f"`{old}`" and "skill_view" not in piece else mentions(old).sub(new, piece)
        for index, piece in enumerate(pieces)
    )


def pointing_to(skill: Skill, knowledge: Knowledge) -> list[Skill]:
    pattern = mentions(skill.name)
    return [
        other
        for other in knowledge.skills
        if other.name != skill.name
        and any(skill.name in text and pattern.search(text) for text in other.files.values())
    ]


def archive_obstacle(skill: Skill, knowledge: Knowledge, into: str = "") -> str | None:
    """`into` is the skill that it is merged into, and that references can be rewritten to."""
    pattern, reasons = mentions(skill.name), [*skill.needed_by]
    for other in pointing_to(skill, knowledge):
        rewritten = (renamed(file, text, skill.name, "…") for file, text in other.files.items())
        if other.name != into and (not into or not other.editable or any(map(pattern.search, rewritten))):
            reasons.append(f"{'' if other.editable else 'protected '}skill {other.name} points to it")
    if not skill.editable:
        reasons.append(f"it is protected ({skill.protection})")
    if not skill.managed and not reasons:
        adopt = (
            f", or run `hermes curator adopt {skill.name}` (adopting keeps its idle time, so first pin what must stay)"
        )
        reasons.append(f"it is hand-written; add it to the setting `archivable`{adopt * knowledge.can_adopt}")
    return f"skill {skill.name} is not archived: {'; '.join(reasons)}" if reasons else None


def merge_obstacle(source: Skill, knowledge: Knowledge, into: str) -> str | None:
    for file, reason in source.unwritable.items():
        return f"skill {source.name} is not merged: Hermes cannot copy {file} faithfully, as {reason}"
    return archive_obstacle(source, knowledge, into)
