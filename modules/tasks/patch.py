"""Changing an existing skill."""

from typing import Any

from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence, Failure, Match
from hsi.domain.knowledge import SKILL_FILE, Skill, body_offset
from hsi.domain.lines import Operation, edit_line, fenced_lines, replace_command, section
from hsi.domain.upkeep import patched, redescribed
from hsi.modules.predict import one_of
from hsi.modules.tasks.library import fitted
from hsi.modules.tasks.task import Task, in_language_of
from hsi.text import shell


def patch_task(decision: Decision, evidence: Evidence, skill: Skill, context_chars: int) -> Task:
    match = decision.match or Match(skill=skill.name, kind="search")
    failure = evidence.failure
    if failure and match.states_command and not failure.prerequisite:
        return _fix_command(skill, match, failure)
    text = skill.files[match.file]
    first = text.count("\n", 0, body_offset(text)) + 1 if match.file == SKILL_FILE else 1
    about = decision.fact.text if decision.fact else evidence.summary
    lines = section(text, first, about, context_chars, match.line) or {text.count("\n") + 1: ""}
    fenced = fenced_lines(text)
    offered = [number for number in lines if number not in fenced] or [text.count("\n") + 1]
    if failure:
        how = "must be run first" if failure.prerequisite else "is the command to use"
        instruction = f"Add one line to the skill, saying that `{failure.recovery}` {how}."
        operations = ["insert_before", "insert_after"]
    else:
        instruction = "Put what the user said into the skill: add one line, or replace the line that it corrects."
        operations = ["insert_after", "insert_before", "replace"]

    def build(answer: Any) -> Change:
        number = int(answer.line)
        operation: Operation = "insert_after" if number - 1 in fenced else answer.operation  # after a code block
        return patched(skill, edit_line(text, number, operation, answer.text), match.file)

    return Task(
        instruction=f"{instruction} Write {in_language_of(about if decision.fact else skill.body)}.",
        outputs={"line": one_of(map(str, offered)), "operation": one_of(operations), "text": str},
        build=build,
        current={str(number): line for number, line in lines.items()},
    )


def _fix_command(skill: Skill, match: Match, failure: Failure) -> Task:
    """The model gives the command alone and code puts it in place, so the text around it cannot be damaged."""
    likely = shell.in_form_of(match.stated, failure.command, failure.recovery)

    def build(answer: Any) -> Change:
        command = " ".join(answer.command.strip("` \n").split())
        edits = [
            Edit(place="skill", skill=skill.name, file=file, before=text, after=fixed)
            for file, text in skill.files.items()
            if (fixed := _in_body(file, text, match.stated, command)) != text
        ]
        return Change(kind="patch", target=f"skill:{skill.name}", edits=tuple(edits))

    return Task(
        instruction=f"Give the command that the skill should state instead. With its placeholders, that is: {likely}",
        outputs={"command": str},
        build=build,
        current={"command": match.stated},
    )


def _in_body(file: str, text: str, stated: str, command: str) -> str:
    start = body_offset(text) if file == SKILL_FILE else 0
    return text[:start] + replace_command(text[start:], stated, command)


def describe_task(skill: Skill, evidence: Evidence) -> Task:
    why = "so that it is picked for requests like the user's" if evidence.said else "so that it fits the index"
    return Task(
        instruction=(
            f"Rewrite the skill's description {why}: one sentence of at most eight words, "
            f"{in_language_of(skill.description)}, that starts with the job. Reuse the words that you are given."
        ),
        outputs={"description": str},
        build=lambda answer: redescribed(skill, fitted(answer.description)),
        current={"name": skill.name, "description": skill.description},
    )
