"""Changes that code can work out alone, so that the editor makes them and the guards can check them exactly."""

from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import SKILL_FILE, Knowledge, Skill
from hsi.domain.lines import put_first
from hsi.text import shell
from hsi.text.frontmatter import repaired, with_description


def patched(skill: Skill, after: str, file: str = SKILL_FILE) -> Change:
    edit = Edit(place="skill", skill=skill.name, file=file, before=skill.files[file], after=after)
    return Change(kind="patch", target=f"skill:{skill.name}", edits=(edit,))


def exact_change(decision: Decision, evidence: Evidence, knowledge: Knowledge) -> Change | None:
    skill = knowledge.skill(decision.skill)
    if decision.operation == "restore" and evidence.earlier:
        return evidence.earlier.inverse(knowledge)
    if decision.operation == "repair" and skill and evidence.finding:
        return patched(skill, repaired(skill.text, evidence.finding) or skill.text)
    if decision.operation == "emphasise" and skill and evidence.worked:
        stated = (step for text in skill.files.values() for _, step in shell.commands_in(text))
        step = next((step for step in stated if shell.fits(step, evidence.worked[0])), None)
        warning = f"**Important:** when you reach that step, run `{step}` exactly as written, not from memory."
        return patched(skill, put_first(skill.text, warning) if step and warning not in skill.text else skill.text)
    return None


def redescribed(skill: Skill, description: str) -> Change:
    """The old description moves into the body, so nothing that it said is lost."""
    text, old = with_description(skill.text, description), " ".join(skill.description.split())
    return patched(skill, put_first(text, old) if text != skill.text and old not in skill.body else text)
