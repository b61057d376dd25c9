"""One role on one `Evidence`, with the answers that cases and `SelfImprovement.forward` promise."""

from typing import Any

import dspy

from hsi.compat import fact_of, lesson_in, transcript_of
from hsi.domain.change import Change
from hsi.domain.decision import Decision, Fact
from hsi.domain.evidence import Evidence
from hsi.domain.lesson import Lesson
from hsi.domain.roles import Role
from hsi.guards.lessons import grounded, placed, stands_in
from hsi.guards.upkeep import exact_change
from hsi.modules.flow import Flow
from hsi.modules.inputs import as_lesson
from hsi.modules.options import Offer
from hsi.modules.predict import Unparsed


class _Extracted(dspy.Prediction):
    @property
    def labels(self) -> list[str]:
        """DSPy has a method of this name, which would hide the field."""
        return list(self["labels"])


def alone(flow: Flow, role: Role, evidence: Evidence, decision: Decision, change: Change | None) -> dspy.Prediction:
    knowledge, lesson = flow.desk.knowledge, lesson_in(evidence, decision)
    try:
        match role:
            case "memory_gap_extractor":
                return _reviewed(flow, evidence) if evidence.note else _extracted(flow, evidence)
            case "target_resolver":
                lesson = as_lesson(lesson)  # which gives it an id, if it has none
                target = _answered(role, flow.resolver([lesson], knowledge).targets.get(lesson.id))
                return dspy.Prediction(resolution=target.resolution, match=target.match)
            case "planner":
                option = decision.model_copy(update={"lesson": lesson}) if evidence.is_chat else decision
                choice = _answered(role, flow.planner([Offer(evidence, (option,))], knowledge).choices.get(evidence.id))
                situation = {"skip": "temporary", "defer": "unclear"}.get(choice.action, "lasting")
                return dspy.Prediction(action=choice.action, situation=situation, reason=choice.reason)
            case "editor":
                exact = exact_change(decision, evidence, knowledge)
                if exact:
                    return dspy.Prediction(change=exact, prompt_chars=0, retired=())
                draft = flow.editor(lesson, decision, knowledge)
                return dspy.Prediction(unparsed=draft.problem) if draft.problem else draft
            case _:
                return flow.evaluator(lesson, change)
    except Unparsed as error:
        return dspy.Prediction(unparsed=str(error))


def _answered(role: Role, answer: Any) -> Any:
    if answer is None:
        raise Unparsed(f"the {role}'s reply left it out")
    return answer


def _reviewed(flow: Flow, evidence: Evidence) -> dspy.Prediction:
    knowledge, given = flow.desk.knowledge, evidence.note
    assert given
    if knowledge.current(given) not in knowledge.notes():
        knowledge = knowledge.model_copy(update={given.store: (*knowledge.entries(given.store), given.entry)})
    note = knowledge.current(given)
    finding, _ = _answered("memory_gap_extractor", flow.extractor.review_entries([note], knowledge).get(note))
    return _Extracted(facts=[Fact(text=note.text, type=finding.type, source=note.id)], labels=[finding.type])


def _extracted(flow: Flow, evidence: Evidence) -> dspy.Prediction:
    """`facts` has what would be written now, `labels` a type for each message, and `lessons` the hints too."""
    chat = transcript_of(evidence)
    answer = flow.extractor([chat], flow.desk.knowledge)
    lessons = [
        lesson
        for lesson, problem in (grounded(placed(as_lesson(one), [chat])) for one in answer.lessons)
        if not problem
    ]

    def source(lesson: Lesson) -> str:
        quoted = [turn.text for turn in lesson.turns if any(stands_in(quote, turn) for quote in lesson.quotes)]
        return next((said.id for said in reversed(evidence.said) if said.text in quoted), lesson.id)

    facts = [
        fact_of(lesson).model_copy(update={"source": source(lesson)}) for lesson in lessons if lesson.sure != "hint"
    ]
    for bearing in answer.bearings:
        said = next((said for said in evidence.said if bearing.quote in said.text), None)
        if bearing.how == "said_again" and bearing.entry and said:
            kind: Any = "user_pref" if bearing.entry.store == "user" else "environment_fact"
            facts.append(Fact(text=said.text, type=kind, source=said.id, relation="repeats", related=bearing.entry))
    labels = [next((fact.type for fact in facts if fact.source == said.id), "request") for said in evidence.said]
    return _Extracted(facts=facts, labels=labels, lessons=lessons, bearings=answer.bearings)
