"""Creating, merging and archiving skills. Steps are copied by code, so no model can drop or invent one."""

import datetime
import re
from collections.abc import Iterator
from typing import Any

from hsi.domain.archiving import pointing_to, rehomed, renamed
from hsi.domain.change import Change, Edit
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import MAX_DESCRIPTION_CHARS, SKILL_FILE, Knowledge, Skill, body_offset, skill_text
from hsi.domain.lines import append_section, blocks, plain_line
from hsi.domain.text import occurs, sentences, terms, values
from hsi.modules.tasks.task import Task, in_language_of
from hsi.observe.redact import has_secret
from hsi.text import shell
from hsi.text.frontmatter import declaration

_IDENTITY = re.compile(r"(?:name|description|version|author|license):.*(?:\r?\n[ \t]+.*)*\r?\n")


def _steps(evidence: Evidence) -> str:
    if evidence.note:
        return evidence.note.text
    return "\n".join(f"{number}. `{command}`" for number, command in enumerate(evidence.worked, 1))


def _with_source_removed(edits: list[Edit], evidence: Evidence, kind: Any, name: str) -> Change:
    if evidence.note:
        edits, kind = [*edits, Edit.of_note(evidence.note, None)], "memory_to_skill"
    return Change(kind=kind, target=f"skill:{name}", edits=tuple(edits))


def adopt_steps(evidence: Evidence, skill: Skill) -> Change:
    """The skill gains a procedure word for word, unless it has it already."""
    steps, edits = _steps(evidence), []
    if " ".join(steps.split()) not in " ".join(skill.text.split()):
        after = append_section(skill.text, "Procedure", steps)
        edits.append(Edit(place="skill", skill=skill.name, before=skill.text, after=after))
    return _with_source_removed(edits, evidence, "patch", skill.name)


def create_task(evidence: Evidence) -> Task:
    def prose(text: str, fallback: str) -> str:
        """Advice that names things which the evidence does not is dropped; the steps matter more."""
        text = " ".join(text.replace("`", "").split())
        sound = all(occurs(value, evidence.trusted) for value in values(text)) and not has_secret(text)
        return text if text and sound and len(text) <= 300 else fallback

    def build(answer: Any) -> Change:
        name = "-".join(re.findall(r"[a-z0-9]+", answer.name.lower()))[:64].strip("-")
        name = name if terms(name) & terms(evidence.trusted) else _name_from(evidence)
        description = fitted(prose(answer.description, ""))
        sections = {
            "When to use": prose(answer.when_to_use, description),
            "Steps": _steps(evidence),
            "Pitfalls": prose(answer.pitfalls, "None seen so far."),
            "Verify": prose(answer.verify, "Every step ends without an error."),
        }
        body = f"# {name}\n" + "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items())
        text = skill_text(name, description, body, declaration(body, datetime.date.today()))
        return _with_source_removed([Edit(place="skill", skill=name, after=text)], evidence, "create", name)

    language = in_language_of(evidence.note.text if evidence.note else " ".join(said.text for said in evidence.said))
    instruction = (
        "Describe a new skill for this job; its steps are added for you. Give a name of two or three lowercase English "
        f"words joined by hyphens. Then, {language}, one short sentence each: a description of at most eight words "
        "that starts with the job, when to use it, a pitfall, and how to verify the result."
    )
    return Task(instruction, dict.fromkeys(("name", "description", "when_to_use", "pitfalls", "verify"), str), build)


def _name_from(evidence: Evidence) -> str:
    first = next((command for _, command in shell.commands_in(_steps(evidence))), "")
    return "-".join(re.findall(r"[a-z0-9]+", shell.shape(first).lower()))


def fitted(description: str) -> str:
    """Models cannot count characters: keep the first sentence, and cut that at a word."""
    text = next(iter(sentences(description)), "").strip()
    if len(text) <= MAX_DESCRIPTION_CHARS:
        return text
    cut = text[:MAX_DESCRIPTION_CHARS]
    cut = cut.rpartition(",")[0] if "," in cut[25:] else cut.rpartition(" ")[0] or cut[:-1]
    return re.sub(r"(?: (?:a|an|the|and|or|of|to|for|with|in|on|by|using))+$", "", cut) + "."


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
