import re
from collections.abc import Sequence
from functools import lru_cache

import dspy

from hsi.domain.decision import Resolution
from hsi.domain.evidence import Match
from hsi.domain.knowledge import Knowledge, Skill
from hsi.domain.lesson import Lesson
from hsi.domain.value import Value
from hsi.guards.fixes import failure_in, stated_in
from hsi.modules.inputs import Lessons, as_knowledge, as_lessons
from hsi.modules.role import RoleModule
from hsi.text.words import TermIndex, shorten

SMALL_LIBRARY = 25  # is shown whole
SEARCHED_CHARS = 6_000_000  # in all: of a vast library, only the start of each skill is searched

_index = lru_cache(maxsize=2)(TermIndex)


class Resolved(Value):
    resolution: Resolution
    match: Match | None = None  # when it attaches
    name: str = ""  # for a new skill, or for noise that recurs


class TargetResolver(RoleModule):
    """Finds the skill that a lesson belongs to. Protected ones count, or their lessons would be parked elsewhere."""

    role = "target_resolver"

    def forward(self, lessons: Lessons, knowledge: Knowledge | None = None) -> dspy.Prediction:
        """Returns `targets`: a `Resolved` by lesson id. A lesson that is given as a text has that as its id."""
        lessons, knowledge = as_lessons(lessons, scope="job"), as_knowledge(knowledge)
        asked = {f"l{number}": lesson for number, lesson in enumerate(lessons, 1)}
        giving = {key: _giving_the_command(lesson, knowledge) for key, lesson in asked.items()}
        named = {name for key, lesson in asked.items() for name in (*giving[key], *lesson.loaded)}
        answer = self.ask(
            "predict",
            skills={
                skill.name: shorten(skill.description, 160) or "-" for skill in _shortlist(lessons, named, knowledge)
            },
            lessons={
                key: {
                    "text": lesson.text,
                    "scope": lesson.scope,
                    "folder": lesson.project,
                    "skills loaded": list(lesson.loaded),
                    "skills that give the failed command": list(giving[key]),
                }
                for key, lesson in asked.items()
            },
        )
        targets = {}
        for target in (target for target in answer.targets if target.lesson in asked):
            lesson, name = asked[target.lesson], skill_name(target.skill)
            skill = knowledge.skill(target.skill) or knowledge.skill(name)
            if target.resolution in ("memory_candidate", "skip_noise"):
                targets[lesson.id] = Resolved(resolution=target.resolution, name=skill.name if skill else name)
            elif skill:
                loosely = Match(skill=skill.name, kind="loaded" if skill.name in lesson.loaded else "search")
                match = giving[target.lesson].get(skill.name, loosely)
                targets[lesson.id] = Resolved(resolution="attach_existing_skill", match=match)
            else:
                targets[lesson.id] = Resolved(resolution="unresolved", name=name)
        return dspy.Prediction(targets=targets)


def skill_name(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))[:64].strip("-")


def _giving_the_command(lesson: Lesson, knowledge: Knowledge) -> dict[str, Match]:
    failure = failure_in(lesson)
    return {skill.name: match for skill in knowledge.skills if failure and (match := stated_in(skill, failure.command))}


def _shortlist(lessons: Sequence[Lesson], named: set[str], knowledge: Knowledge) -> list[Skill]:
    skills = knowledge.skills
    if len(skills) <= SMALL_LIBRARY:
        return list(skills)
    titles = _index(tuple(f"{skill.name} {skill.description}" for skill in skills))
    bodies = _index(tuple(skill.text[: SEARCHED_CHARS // len(skills)] for skill in skills))
    near = {
        index
        for lesson in lessons
        for texts, count in ((titles, 8), (bodies, 5))
        for index in texts.nearest(f"{lesson.text} {lesson.project} {lesson.request}", count)
    }
    return [skill for index, skill in enumerate(skills) if index in near or skill.name in named]
