"""From the planner's choice to a plan. What the user took away stays away, and a hint needs a second chat."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from hsi.compat import fact_of, record_of
from hsi.domain.decision import Proposal
from hsi.domain.lesson import Lesson, Missed
from hsi.domain.past import Past
from hsi.domain.value import digest
from hsi.guards.fixes import failure_in
from hsi.guards.lessons import owners_quotes
from hsi.modules.options import Offer
from hsi.modules.planner import Choice

HINT = "kept as a hint until another chat bears it out"
_JOINED_AT_MOST = 6


def foregone(offer: Offer, past: Past) -> Choice | None:
    """The choice that needs no planner: the user has made it, or is going to."""
    lesson, first = offer.lesson, offer.options[0]
    if lesson and lesson.unheeded and past.saved.get(digest(lesson.unheeded), 0) > lesson.at:
        return Choice(action="skip", reason="the agent stored it after you said this")
    if lesson and lesson.unheeded and lesson.imported and digest(lesson.unheeded) in past.newer_than(lesson):
        return Choice(action="skip", reason="it may have been stored after you said this")
    if lesson and (lesson.kept or lesson.unheeded):
        return Choice(action=first.action, reason="you asked to keep it" if lesson.kept else "you had to say it again")
    if first.operation == "restore" and offer.evidence.strength == "weak":
        return Choice(action="defer", reason="it is not clear that you meant this change")
    if first.action == "archive_skill" and first.skill in past.by_review:
        return Choice(action=first.action, reason=offer.evidence.detail)
    return None


def planned(offer: Offer, choice: Choice, batch: Container[str] = ()) -> Proposal:
    """`apply` here means that a change is to be written. With `inbox` set, it will then wait for the user.

    `batch` has the ids of the lessons that were planned along with this one.
    """
    lesson, option = offer.lesson, offer.option(choice.action)
    decision = option or offer.options[0].model_copy(update={"action": choice.action})
    unmatched = offer.options[0].action == "create_skill"
    plan = Proposal(
        evidence=offer.evidence, decision=decision, bucket="apply", reason=choice.reason, unmatched=unmatched
    )
    if choice.action == "skip":
        return plan.ended("skip", choice.reason)
    if choice.action == "calibrate_evaluator":
        return plan.ended(
            "defer", "the evaluator accepted a change that did not hold; `calibrate` learns from it", final=True
        )
    if not option and decision.operation == "restore":
        return plan.ended("apply", choice.reason, decision=offer.options[0], inbox=True)
    if not lesson or lesson.entry:
        return plan if option else plan.ended("defer", choice.reason)
    gone = [one for one in choice.same_as if one.gone_by]
    if any(lesson.at <= one.at or (one.status == "refused" and lesson.sure != "stated") for one in gone):
        return plan.ended("skip", "it was deleted or refused, and you have not said it since")
    if any(one.status == "waiting" for one in choice.same_as) and lesson.sure != "stated":
        return plan.ended("skip", "the same waits in the inbox")
    if lesson.sure == "stated" and (missed := tuple(_missed(lesson, choice, batch))):
        plan = _with_lesson(plan, lesson := lesson.model_copy(update={"missed": missed}))
    others = [one.lesson for one in choice.same_as if one.lesson and one.status == "hint"]
    if lesson.sure == "hint":
        # Of two hints in one batch, the later one is written.
        others = [other for other in others if other.at <= lesson.at or other.id not in batch]
        others = [other for other in others if not set(other.chats) <= set(lesson.chats)]
        plan = _with_lesson(plan, lesson.joined(others[-2:]))
    elif (last_said := max((other.at for other in others), default=0)) > lesson.at:
        plan = _with_lesson(plan, lesson.model_copy(update={"at": last_said}))
    if not option or (lesson.sure == "hint" and not others and len(lesson.chats) < 2):
        waiting = plan.decision.model_copy(update={"action": "defer"})
        return plan.ended("defer", HINT, decision=waiting, hint=True, final=True)
    if lesson.reread:
        return plan.ended(
            "apply", "from a chat that an earlier release had read; you may have deleted it since", inbox=True
        )
    if any(lesson.at < one.gone_by for one in gone):
        return plan.ended("apply", "the like was deleted, perhaps after you said this", inbox=True)
    return plan


def _missed(lesson: Lesson, choice: Choice, batch: Container[str]) -> Iterator[Missed]:
    for one in (one for one in choice.same_as if one.at < lesson.at):
        hint = one.lesson if one.lesson and one.status == "hint" and one.lesson.id not in batch else None
        if one.status == "passed over":
            yield Missed(chat=one.chat, at=one.at, words=one.text)
        elif hint and hint.chats and hint.chats[-1] not in lesson.chats and (quotes := owners_quotes(hint)):
            yield Missed(chat=hint.chats[-1], at=hint.at, words=quotes[-1])


def without_repeats(plans: Sequence[Proposal], choices: Mapping[str, Choice]) -> list[Proposal]:
    """Of several lessons that say the same, the last is written, with the evidence of the others."""
    result = list(plans)
    alike = {(key, one.lesson.id) for key, choice in choices.items() for one in choice.same_as if one.lesson}
    for first, last in combinations(range(len(result)), 2):
        early, late = result[first], result[last]
        old, new = early.decision.lesson, late.decision.lesson
        both_written = early.bucket == late.bucket == "apply" and early.inbox == late.inbox
        if not (old and new and both_written and old.sure == new.sure):
            continue
        if {(old.id, new.id), (new.id, old.id)} & alike or (old.unheeded and old.unheeded == new.unheeded):
            result[first] = early.ended("skip", "a later lesson says the same", inbox=False)
            again = (*old.repeated_in, *(chat for chat in new.chats if chat not in old.chats))
            result[last] = _with_lesson(late, new.joined([old]).model_copy(update={"repeated_in": again}))
    return result


def grouped(plans: Iterable[Proposal], across_chats: bool) -> Iterator[list[Proposal]]:
    """One chat's lessons for one skill, which one edit can take. That spares showing the skill for each.

    In a backlog the saving is worth joining those `across_chats` too, though they can then only be undone together.
    """
    groups: dict[object, list[Proposal]] = {}
    for number, plan in enumerate(plans):
        lesson, match = plan.decision.lesson, plan.decision.match
        alone = plan.bucket != "apply" or plan.inbox or not plan.decision.skill or (match and match.states_command)
        key = (
            number
            if alone or not lesson or lesson.entry or lesson.kept or lesson.unheeded
            else (plan.decision.skill, across_chats or lesson.chats, lesson.sure)
        )
        groups.setdefault(key, []).append(plan)
    for group in groups.values():
        yield from (group[start : start + _JOINED_AT_MOST] for start in range(0, len(group), _JOINED_AT_MOST))


def as_one(group: list[Proposal]) -> Proposal:
    *others, last = lessons = [plan.decision.lesson for plan in group if plan.decision.lesson]
    return _with_lesson(group[-1], last.joined(others, "\n".join(lesson.text for lesson in lessons)))


def _with_lesson(plan: Proposal, lesson: Lesson) -> Proposal:
    fact = (plan.decision.fact or fact_of(lesson)).model_copy(update={"text": lesson.text})
    decision = plan.decision.model_copy(update={"lesson": lesson, "fact": fact})
    return plan.model_copy(update={"decision": decision, "evidence": record_of(lesson, failure_in(lesson))})
