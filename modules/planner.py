from collections.abc import Iterable, Sequence
from typing import Any

import dspy

from hsi.domain.decision import Action, Decision
from hsi.domain.knowledge import Knowledge
from hsi.domain.lesson import Earlier, Lesson, Missed
from hsi.domain.past import Past
from hsi.domain.value import Value, listed
from hsi.guards.lessons import owners_quotes
from hsi.modules.inputs import Lessons, as_knowledge, as_lesson
from hsi.modules.options import Offer, for_memory
from hsi.modules.role import RoleModule
from hsi.text.words import both_ends, nearest, shorten

EARLIER_SHOWN = 20  # and the nearest few for each lesson
_OPERATIONS = {
    "move": "move the entry, word for word, to the store where it belongs",
    "deduplicate": "remove the entry",
    "restore": "undo our change",
    "repair": "repair it",
    "describe": "give the skill a description by which it will be found",
    "emphasise": "bring the step to the top of the skill",
}


class Choice(Value):
    action: Action
    reason: str
    same_as: tuple[Earlier, ...] = ()


class Planner(RoleModule):
    """Chooses among the legal options, in the light of hints and of what the user refused or deleted."""

    role = "planner"

    def forward(
        self, offers: Sequence[Offer] | Lessons, knowledge: Knowledge | None = None, past: Past | None = None
    ) -> dspy.Prediction:
        """Returns `choices`: a `Choice` by evidence id. A lesson in the place of an offer is offered for memory."""
        past, knowledge = past or Past(), as_knowledge(knowledge)
        items = {
            f"i{number}": one if isinstance(one, Offer) else for_memory(as_lesson(one))
            for number, one in enumerate(listed(offers), 1)
        }
        lessons = {key: offer.lesson for key, offer in items.items() if offer.lesson}
        related = [*_related(list(lessons.values()), past.earlier), *_said_before(lessons.values(), past.passed_over)]
        earlier = {f"e{number}": one for number, one in enumerate(related, 1)}
        known = earlier | {
            key: Earlier(status="hint", text=it.text, at=it.at, lesson=it) for key, it in lessons.items()
        }
        # Ranks and numbers in place of times and ids: they are shorter, and the same on every run.
        order = {at: rank for rank, at in enumerate(sorted({one.at for one in known.values()}), 1)}
        chats = list(dict.fromkeys(one.lesson.chats[:1] for one in known.values() if one.lesson))

        def placed(key: str) -> dict[str, Any]:
            one = known.get(key)
            if not one or len(known) == 1:
                return {}
            return {"order": order[one.at], "chat": chats.index(one.lesson.chats[:1]) + 1 if one.lesson else 0}

        answer = self.ask(
            "predict",
            earlier={
                key: {one.status: shorten(one.text, 300), "reason": shorten(one.reason, 200)} | placed(key)
                for key, one in earlier.items()
            },
            items={key: _shown(offer, knowledge, past) | placed(key) for key, offer in items.items()},
        )
        choices = {
            items[plan.item].evidence.id: Choice(
                action=plan.option,
                reason=shorten(plan.reason, 200),
                same_as=tuple(known[key] for key in plan.same_as if key in known and key != plan.item),
            )
            for plan in answer.plans
            if plan.item in items and (plan.option in ("skip", "defer") or items[plan.item].option(plan.option))
        }
        return dspy.Prediction(choices=choices)


def _related(lessons: list[Lesson], earlier: list[Earlier]) -> list[Earlier]:
    """The latest too, and first what was taken away: it may share no word with a lesson that would bring it back."""
    if not lessons:
        return []
    since = min(lesson.at for lesson in lessons)
    bearing = [
        one
        for one in earlier
        if one.status in ("hint", "stored", "waiting", "refused") or max(one.at, one.gone_by) >= since
    ]
    latest = sorted(range(len(bearing)), key=lambda i: (bool(bearing[i].gone_by), bearing[i].at))[-EARLIER_SHOWN:]
    texts = [one.text for one in bearing]
    chosen = {*latest, *(index for lesson in lessons for index in nearest(lesson.text, texts, 3))}
    return [bearing[index] for index in sorted(chosen)]


def _said_before(lessons: Iterable[Lesson], messages: list[Missed]) -> list[Earlier]:
    """For each stated lesson, the message of another chat that is most like it. It may show that we missed it there."""
    found = []
    for lesson in (lesson for lesson in lessons if lesson.sure == "stated" and not lesson.entry):
        older = [one for one in messages if one.at < lesson.at and one.chat not in lesson.chats]
        found += [older[i] for i in nearest(" ".join([lesson.text, *lesson.quotes]), [one.words for one in older], 1)]
    return [Earlier(status="passed over", text=one.words, at=one.at, chat=one.chat) for one in dict.fromkeys(found)]


def _shown(offer: Offer, knowledge: Knowledge, past: Past) -> dict[str, Any]:
    shown: dict[str, Any]
    if lesson := offer.lesson:
        shown = {"stored entry" if lesson.entry else lesson.sure: lesson.text}
        shown["user's words"] = [shorten(quote, 300) for quote in owners_quotes(lesson)[:3] if quote != lesson.text]
        shown["seen in chats"] = len(lesson.chats) if len(lesson.chats) > 1 else 0
        lines = past.conventions.get(lesson.project, "").splitlines() if lesson.scope == "project" else []
        shown["AGENTS.md"] = [shorten(lines[index], 300) for index in sorted(nearest(lesson.text, lines, 5))]
    else:
        shown = {"found": offer.evidence.summary, "user's words": [said.text for said in offer.evidence.said]}
    for name in offer.evidence.skills if offer.evidence.kind in ("twin_skills", "stale_skill") else ():
        if skill := knowledge.skill(name):
            shown[f"skill {name}"] = f"{skill.description[:200]} {both_ends(skill.body.strip(), 800)}"
    return shown | {"options": {option.action: _in_words(option, knowledge) for option in offer.options}}


def _in_words(option: Decision, knowledge: Knowledge) -> str:
    if option.action == "calibrate_evaluator":
        return "note that our change was wrong"
    if option.source:
        return f"merge {option.source} into {option.skill}"
    return _OPERATIONS.get(option.operation or "") or option.skill or (option.fact.home if option.fact else "memory")
