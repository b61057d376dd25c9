"""Restores and repairs must be exactly what code works out. A description may only be reworded."""

from collections.abc import Iterator

from hsi.domain.change import Change
from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import MAX_DESCRIPTION_CHARS, Knowledge, described, unstamped
from hsi.domain.text import coverage, occurs, terms, values
from hsi.domain.upkeep import exact_change, redescribed


def upkeep_problems(change: Change, decision: Decision, evidence: Evidence, knowledge: Knowledge) -> Iterator[str]:
    expected, skill = exact_change(decision, evidence, knowledge), knowledge.skill(decision.skill)
    if decision.operation == "describe" and skill:
        description = described(change.edits[0].after or "")
        expected, trusted = redescribed(skill, description), f"{skill.text}\n{evidence.trusted}"
        if not 0 < len(description) <= MAX_DESCRIPTION_CHARS:
            yield f"the description must have at most {MAX_DESCRIPTION_CHARS} characters"
        if coverage(description, trusted) < 0.7 or not all(occurs(value, trusted) for value in values(description)):
            yield "describe the skill in its own words and the user's"
        if len(terms(description) & terms(f"{skill.name} {skill.description}")) < min(2, len(terms(skill.description))):
            yield "the description must still name the skill's job"
    if expected is None or _writes(expected) != _writes(change):
        yield "the change is not the one that the evidence calls for"


def _writes(change: Change) -> list[tuple[str, str | None, str | None]]:
    return [(edit.target, edit.before, edit.after and unstamped(edit.after)) for edit in change.edits]
