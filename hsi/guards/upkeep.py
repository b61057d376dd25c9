"""Changes that code can work out alone, so that the editor makes them and the guards can check them exactly."""

from collections.abc import Iterator

from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import MAX_DESCRIPTION_CHARS, SKILL_FILE, Knowledge, Note, Skill, Store, described, unstamped
from hsi.guards.merging import archive, merge
from hsi.text import shell
from hsi.text.frontmatter import repaired, with_description
from hsi.text.literals import literals, occurs
from hsi.text.markdown import put_first


def patched(skill: Skill, after: str, file: str = SKILL_FILE) -> Change:
    edit = Edit(place="skill", skill=skill.name, file=file, before=skill.files[file], after=after)
    return Change(kind="patch", target=f"skill:{skill.name}", edits=(edit,))


def exact_change(decision: Decision, evidence: Evidence, knowledge: Knowledge) -> Change | None:
    skill = knowledge.skill(decision.skill)
    if decision.operation == "restore" and evidence.earlier:
        return evidence.earlier.inverse(knowledge)
    if skill and decision.action == "archive_skill":
        return archive(skill)
    if skill and (source := knowledge.skill(decision.source)):
        return merge(skill, source, knowledge)
    if decision.operation == "move" and evidence.note and decision.fact and decision.fact.store:
        return _moved(knowledge.current(evidence.note), decision.fact.store, knowledge)
    if decision.operation == "deduplicate" and decision.fact and (extra := decision.fact.related):
        return Change(kind="remove", target=extra.store, edits=(Edit.of_note(knowledge.current(extra), None),))
    if decision.operation == "repair" and skill and evidence.finding:
        return patched(skill, repaired(skill.text, evidence.finding) or skill.text)
    if decision.operation == "emphasise" and skill and evidence.worked:
        stated = (step for text in skill.files.values() for _, step in shell.commands_in(text))
        step = next((step for step in stated if shell.fits(step, evidence.worked[0])), None)
        warning = f"**Important:** when you reach that step, run `{step}` exactly as written, not from memory."
        return patched(skill, put_first(skill.text, warning) if step and warning not in skill.text else skill.text)
    return None


def _moved(note: Note, store: Store, knowledge: Knowledge) -> Change:
    """Word for word, and added before it is removed. After a crash the copy is there already."""
    copied = any((known.store, known.id) == (store, note.id) for known in knowledge.notes())
    edits = [Edit(place=store, after=note.shown)] * (not copied) + [Edit.of_note(note, None)]
    return Change(kind="move", target=store, edits=tuple(edits))


def redescribed(skill: Skill, description: str) -> Change:
    """The old description moves into the body, so nothing that it said is lost."""
    text, old = with_description(skill.text, description), " ".join(skill.description.split())
    return patched(skill, put_first(text, old) if text != skill.text and old not in skill.body else text)


def upkeep_problems(change: Change, decision: Decision, evidence: Evidence, knowledge: Knowledge) -> Iterator[str]:
    expected, skill = exact_change(decision, evidence, knowledge), knowledge.skill(decision.skill)
    if decision.operation == "describe" and skill:
        description = described(change.edits[0].after or "")
        expected, trusted = redescribed(skill, description), " ".join([skill.text, *(s.text for s in evidence.said)])
        if not 0 < len(description) <= MAX_DESCRIPTION_CHARS:
            yield f"the description has {len(description)} characters, and may have {MAX_DESCRIPTION_CHARS}"
        if not all(occurs(value, trusted) for value in literals(description)):
            yield "the description may name only what the skill or the user does"
    if expected is None or _writes(expected) != _writes(change):
        yield "the change is not the one that the evidence calls for"


def _writes(change: Change) -> list[tuple[str, str | None, str | None]]:
    return [(edit.target, edit.before, edit.after and unstamped(edit.after)) for edit in change.edits]
