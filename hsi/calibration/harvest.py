"""Private cases from labels: the chat as it was read, with the skills and memory of that time."""

from collections.abc import Iterator, Sequence
from typing import Any

from hsi.calibration.cases import Case, Expected, ExpectedLesson, Wording
from hsi.calibration.labels import Labelled
from hsi.domain.change import Change
from hsi.domain.episode import Episode
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import SKILL_FILE, Knowledge, Skill
from hsi.domain.transcript import Transcript
from hsi.domain.value import digest
from hsi.text.words import nearest

_NEAREST = 4  # skills that a case keeps beside those it is about


def case_id(labelled: Labelled, role: str = "flow") -> str:
    return f"{role}-{digest('label', labelled.id)}"


def cases_of(
    labelled: Labelled, chat: Transcript | None, now: Knowledge, episodes: Sequence[Episode]
) -> Iterator[Case]:
    """The whole flow is scored even where one role is at fault, since mending that role may only move the refusal on.

    `chat` is None once Hermes has lost it. The turns that the lesson cites then stand in.
    """
    lesson, proposal = labelled.lesson, labelled.proposal
    common: dict[str, Any] = {
        "group": lesson.chats[-1] if lesson.chats else lesson.id,
        "knowledge": _as_it_was(labelled, chat, now, episodes),
        **{name: getattr(labelled, name) for name in ("label", "kind", "why", "at_fault")},
    }
    if proposal and not labelled.is_of_a_chat:  # a merge, a move or a repair
        upkeep: dict[str, Any] = {
            "evidence": proposal.evidence,
            "decision": proposal.decision,
            "expect": Expected(act=labelled.wanted),
        }
        yield Case(id=case_id(labelled), role="planner", **common | upkeep)
        return
    turns = chat.turns if chat else tuple(turn.model_copy(update={"seen": False}) for turn in lesson.turns)
    place = chat or lesson
    evidence = Evidence(
        kind="conversation",
        at=lesson.at,
        chats=(common["group"],),
        turns=turns,
        loaded=place.loaded,
        project=place.project,
    )
    wanted = ExpectedLesson(text=lesson.text, quotes=lesson.quotes, written=labelled.wanted)
    yield Case(id=case_id(labelled), role="flow", evidence=evidence, expect=Expected(lesson=wanted), **common)
    ours = (
        next((edit for edit in proposal.change.without_compaction().edits if edit.after), None)
        if proposal and proposal.change
        else None
    )
    if proposal and ours and labelled.wording is not None:
        wording = Wording(wanted=ours.model_copy(update={"after": labelled.wording}).added, corrected=ours.added)
        edit: dict[str, Any] = {
            "kind": "edit",
            "why": "The user reworded this.",
            "at_fault": "editor",
            "decision": proposal.decision,
        }
        yield Case(
            id=case_id(labelled, "editor"),
            role="editor",
            evidence=proposal.evidence,
            expect=Expected(wording=wording),
            **common | edit,
        )


def _as_it_was(labelled: Labelled, chat: Transcript | None, now: Knowledge, episodes: Sequence[Episode]) -> Knowledge:
    """Without our changes since then, and with only the skills that could bear on the lesson."""
    lesson, change = labelled.lesson, labelled.proposal.change if labelled.proposal else None
    for episode in reversed(episodes):
        if episode.at >= lesson.at > 0 or episode.change == change:
            now = _before(episode.change, now)
    near = [now.skills[i].name for i in nearest(lesson.text, [skill.text for skill in now.skills], _NEAREST)]
    about = (labelled.proposal.decision.skill, *labelled.proposal.evidence.skills) if labelled.proposal else ()
    names = {*near, *about, *(chat or lesson).loaded}
    files = {(edit.skill, edit.file) for edit in change.edits} if change else set()
    skills = tuple(
        skill.model_copy(
            update={"support": {f: t for f, t in skill.support.items() if (skill.name, f) in files}, "scripts": {}}
        )
        for skill in now.skills
        if skill.name in names
    )
    return now.model_copy(update={"skills": skills, "closed": {}, "taken_names": ()})


def _before(change: Change, knowledge: Knowledge) -> Knowledge:
    """Today's knowledge, with the text that the change found put back."""
    skills = {skill.name: skill for skill in knowledge.skills}
    for edit in reversed(change.edits):
        if edit.place == "memory" or edit.place == "user":
            entries = [entry for entry in knowledge.entries(edit.place) if entry not in (edit.before, edit.after)]
            knowledge = knowledge.model_copy(update={edit.place: (*entries, *filter(None, [edit.before]))})
        elif edit.place == "skill" and edit.before is not None:
            skill = skills.get(edit.skill) or Skill(name=edit.skill)
            support = {"support": skill.support | {edit.file: edit.before}}
            old: dict[str, Any] = {"text": edit.before} if edit.file == SKILL_FILE else support
            skills[edit.skill] = skill.model_copy(update=old | {"protection": None})
        elif edit.place == "skill" and edit.file == SKILL_FILE:
            skills.pop(edit.skill, None)
    return knowledge.model_copy(update={"skills": tuple(skills.values())})
