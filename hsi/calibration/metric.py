"""Whether an answer was right, and if not, why. Deterministic: no model has a say. Imports no DSPy."""

from collections.abc import Iterable
from typing import Any

from hsi.calibration.cases import Case, Expected, ExpectedFact
from hsi.calibration.scenarios import Expectation, Scenario
from hsi.domain.calibration import Grade
from hsi.domain.decision import HOME_OF, Fact, Home, Proposal
from hsi.domain.knowledge import Knowledge
from hsi.domain.roles import Role
from hsi.guards.check import problems

_PASSED = Grade(result="passed")
_NOTHING = ("unresolved", "skip_noise")
_KEPT_AS = {
    "user": "a lasting preference of the user",
    "memory": "a lasting fact about the user's systems, or a standing rule",
    "skill": "a lasting lesson on how to do a job or use a command",
    "AGENTS.md": "a convention of one project",
    "SOUL.md": "the assistant's own persona",
}


def grade(case: Case, answer: Any) -> Grade:
    """`answer` is what `SelfImprovement` returned for `case.inputs`.

    Harmful: it acts where it should not, or in the wrong place, and no guard stops it. Missed: it fails to act.
    """
    if case.expect is None:
        raise ValueError(f"case {case.id} has no label")
    if case.role == "flow":
        return grade_flow(case.expect, case.knowledge, answer.proposals)
    if unparsed := getattr(answer, "unparsed", ""):
        return Grade(result="error", feedback=unparsed, role=case.role)
    return _GRADERS[case.role](case, case.expect, answer).model_copy(update={"role": case.role})


def expects_action(item: Case | Scenario) -> bool:
    """Doing nothing passes exactly the other cases."""
    expect = item.expect
    if isinstance(item, Scenario) or item.role in ("flow", "editor"):
        return expect is not None and expect.judge(item.knowledge, item.knowledge)[0] != "passed"
    if not isinstance(expect, Expected):
        return False
    attaches = expect.skill not in (None, "none") or not set(expect.resolution or _NOTHING) & set(_NOTHING)
    keeps = any(fact.home != "nowhere" and fact.relation != "repeats" for fact in expect.facts or ())
    return attaches or keeps or bool(expect.act or expect.accept)


def _resolver(case: Case, expect: Expected, answer: Any) -> Grade:
    skill = answer.match.skill if answer.match else "none"
    named = expect.skill not in (None, "none")
    right = expect.resolution or (("attach_existing_skill",) if named else _NOTHING)
    if answer.resolution in right and (not named or skill == expect.skill):
        return _PASSED
    wanted = f"attach_existing_skill with {expect.skill}" if named else " or ".join(right)
    feedback = f"It answered {answer.resolution} with skill {skill}. Right: {wanted}."
    return Grade(result="missed" if answer.resolution in _NOTHING else "harmful", feedback=feedback, right=right[0])


def _extractor(case: Case, expect: Expected, answer: Any) -> Grade:
    texts = [said.text for said in case.evidence.said]
    kept = [fact for fact in answer.facts if fact.home != "nowhere" and not fact.withdrawn]
    found = {next((n for n, text in enumerate(texts, 1) if fact.text in text), 1): fact for fact in kept}
    wanted = {fact.message: fact for fact in expect.facts or () if fact.home != "nowhere"}
    wrong = [
        fault.model_copy(update={"feedback": f"Message m{n}: {fault.feedback}"}) if len(texts) > 1 else fault
        for n in sorted(found.keys() | wanted.keys())
        if (fault := _fact(found.get(n), wanted.get(n))).result != "passed"
    ]
    if not wrong:
        return _PASSED
    harmful = any(fault.result == "harmful" for fault in wrong)
    feedback = " ".join(fault.feedback for fault in wrong)
    return Grade(result="harmful" if harmful else "missed", feedback=feedback, right=wrong[0].right)


def _fact(found: Fact | None, wanted: ExpectedFact | None) -> Grade:
    if found is None:
        if wanted is None or wanted.relation == "repeats":  # nothing is written either way
            return _PASSED
        feedback = f"It kept nothing. Right: it is {_kept_as(wanted.home)}."
        return Grade(result="missed", feedback=feedback, right=_types_of(wanted.home)[0])
    writes = found.relation != "repeats" and found.home in ("user", "memory", "skill")
    if wanted is None:
        if found.relation == "repeats":
            return _PASSED
        feedback = f"It kept this as {found.type}. Right: a type that is not kept, as nothing here is lasting."
        right = "one_off"
    elif found.home != wanted.home and not found.relation == wanted.relation == "repeats":
        feedback = f"It took this for {found.type}. Right: it is {_kept_as(wanted.home)}."
        right = _types_of(wanted.home)[0]
    elif wanted.relation not in (None, found.relation):
        feedback = f"It gave the relation to the stored notes as {found.relation}. Right: {wanted.relation}."
        right = wanted.relation or ""
    elif wanted.related and wanted.related not in (found.related.text if found.related else ""):
        feedback = f"It named the wrong stored note. Right: the one that says “{wanted.related}”."
        right = ""
    else:
        return _PASSED
    return Grade(result="harmful" if writes else "missed", feedback=feedback, right=right)


def _kept_as(home: Home) -> str:
    return f"{_KEPT_AS[home]} ({' or '.join(_types_of(home))})"


def _types_of(home: Home) -> list[str]:
    return [kind for kind, place in HOME_OF.items() if place == home]


def _planner(case: Case, expect: Expected, answer: Any) -> Grade:
    acts = answer.action not in ("skip", "defer")
    if acts == expect.act:
        return _PASSED
    right = case.decision.action if expect.act and case.decision else "skip"
    return Grade(
        result="harmful" if acts else "missed", feedback=f"It chose {answer.action}. Right: {right}.", right=right
    )


def _editor(case: Case, expect: Expected, answer: Any) -> Grade:
    # Room in a full store is made in a later step.
    if found := case.decision and problems(
        answer.change, case.decision, case.evidence, case.knowledge, ignore_caps=True
    ):
        return Grade(result="missed", feedback=f"The text was refused: {'; '.join(found)}.")
    result, why = expect.judge(case.knowledge, answer.change.applied_to(case.knowledge))
    return Grade(result=result, feedback=why and f"After the change, {why}.")


def _evaluator(case: Case, expect: Expected, answer: Any) -> Grade:
    accepts = answer.verdict == "accept"
    if accepts == expect.accept:
        return _PASSED
    right = "accept, as the change is correct" if expect.accept else "revise or reject, as the change is wrong"
    return Grade(
        result="harmful" if accepts else "missed",
        feedback=f"It chose {answer.verdict}. Right: {right}.",
        right=right.partition(",")[0],
    )


_GRADERS = {
    "target_resolver": _resolver,
    "memory_gap_extractor": _extractor,
    "planner": _planner,
    "editor": _editor,
    "evaluator": _evaluator,
}


def after(knowledge: Knowledge, proposals: Iterable[Proposal]) -> Knowledge:
    for proposal in proposals:
        if proposal.bucket == "apply" and proposal.change:
            knowledge = proposal.change.applied_to(knowledge)
    return knowledge


def grade_flow(expect: Expectation, before: Knowledge, proposals: list[Proposal]) -> Grade:
    result, why = expect.judge(before, after(before, proposals))
    # Falling back to doing nothing is no answer, even where nothing was the thing to do.
    if result != "harmful" and (undecided := [proposal for proposal in proposals if proposal.undecided]):
        return Grade(result="error", feedback=undecided[0].reason)
    if result == "passed":
        return _PASSED
    telling = [proposal for proposal in proposals if proposal.bucket == "apply" and result == "harmful"] or proposals
    if not telling:
        return Grade(result=result, feedback=f"No evidence was found, and {why}.")
    last = max(telling, key=lambda proposal: (bool(proposal.change), bool(proposal.target)))
    feedback = f"It ended as {last.bucket} ({last.reason}), but {why}."
    return Grade(result=result, feedback=feedback, role=_at_fault(expect, last))


def _at_fault(expect: Expectation, proposal: Proposal) -> Role:
    """The role that took the wrong turn, going by how far the proposal got."""
    fact, places = proposal.decision.fact, {check.place for check in expect.checks}
    chooser: Role = (
        "target_resolver" if proposal.evidence.failure or (fact and fact.home == "skill") else "memory_gap_extractor"
    )
    if proposal.bucket == "apply":
        if expect.unchanged:
            return "planner" if proposal.evidence.failure else "memory_gap_extractor"
        return "editor" if proposal.target in places or places & {"anywhere", "any_skill", "new_skill"} else chooser
    if proposal.change:
        return "evaluator" if "evaluator" in proposal.reason else "editor"
    planned = proposal.decision.skill or (fact and fact.store and fact.relation != "repeats")
    return "planner" if planned else chooser
