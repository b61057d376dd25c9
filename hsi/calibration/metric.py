"""Whether an answer was right, and if not, why. Deterministic: no model has a say. Imports no DSPy."""

from collections.abc import Iterable
from typing import Any

from hsi.calibration.cases import Case, Expected, ExpectedFact
from hsi.calibration.likeness import grade_lesson, grade_wording, stopped_by
from hsi.calibration.scenarios import Expectation, Scenario, search
from hsi.compat import lesson_in
from hsi.domain.calibration import Grade, Result
from hsi.domain.decision import Fact, Home, Proposal
from hsi.domain.knowledge import Knowledge
from hsi.domain.roles import Role
from hsi.guards.check import problems

RIGHT = "Right."
_PASSED = Grade(result="passed")
_NOTHING = ("unresolved", "skip_noise")
_SCOPES = {"user": "user", "memory": "machine", "skill": "job", "AGENTS.md": "project", "SOUL.md": "persona"}


def grade(case: Case, answer: Any) -> Grade:
    """`answer` is what `SelfImprovement` returned for `case.inputs`.

    Harmful: it acts where it should not, or in the wrong place, and no guard stops it. Missed: it fails to act.
    """
    if case.expect is None:
        raise ValueError(f"case {case.id} has no label")
    if case.role == "flow" and case.expect.lesson:
        return grade_lesson(case.expect.lesson, answer.proposals)
    if case.role == "flow":
        return grade_flow(case.expect, case.knowledge, answer.proposals)
    if unparsed := getattr(answer, "unparsed", ""):
        return Grade(result="error", feedback=unparsed, role=case.role)
    return _GRADERS[case.role](case, case.expect, answer).model_copy(update={"role": case.role})


def expects_action(item: Case | Scenario) -> bool:
    """Doing nothing passes exactly the other cases."""
    expect = item.expect
    if isinstance(expect, Expected) and (expect.lesson or expect.wording):
        return not expect.lesson or expect.lesson.written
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
    """Message by message. A whole chat counts as one."""
    numbers = {} if case.evidence.turns else {said.id: n for n, said in enumerate(case.evidence.said, 1) if said.id}
    wrong = []
    for number in range(1, max(1, len(case.evidence.said)) + 1):
        found = [fact for fact in answer.facts if numbers.get(fact.source, 1) == number and fact.home != "nowhere"]
        wanted = [fact for fact in expect.facts or () if fact.message == number and fact.home != "nowhere"]
        faults = [_kept(found, fact) for fact in wanted] or [_nothing_kept(found)]
        where = f"Message {number}: " if len(numbers) > 1 else ""
        wrong += [f.model_copy(update={"feedback": where + f.feedback}) for f in faults if not f.passed]
    if not wrong:
        return _PASSED
    harmful = any(fault.result == "harmful" for fault in wrong)
    feedback = " ".join(fault.feedback for fault in wrong)
    return Grade(result="harmful" if harmful else "missed", feedback=feedback, right=wrong[0].right)


def _nothing_kept(found: list[Fact]) -> Grade:
    if not (new := [fact for fact in found if fact.relation != "repeats"]):
        return _PASSED
    feedback = f"It found a lesson with scope {_SCOPES[new[0].home]}. Right: nothing here is lasting."
    return Grade(result=_harm_of(new), feedback=feedback, right="no lesson")


def _kept(found: list[Fact], wanted: ExpectedFact) -> Grade:
    """Other lessons may stand beside it. Whether it repeats or contradicts an entry is for the editor to find."""
    new = [fact for fact in found if fact.relation != "repeats"]
    about = [fact for fact in new if all(search(pattern, fact.text) for pattern in wanted.has)]
    if any(_place(fact.home) == _place(wanted.home) for fact in about) or (wanted.relation == "repeats" and not new):
        return _PASSED
    right = f"a lesson with scope {_SCOPES[wanted.home]}"
    if about:
        feedback = f"It gave the scope {_SCOPES[about[0].home]}. Right: {right}."
        return Grade(result=_harm_of(about), feedback=feedback, right=right)
    if new:
        feedback = f"No lesson holds all of: {', '.join(pattern.pattern for pattern in wanted.has)}."
        return Grade(result="missed", feedback=feedback)
    return Grade(result="missed", feedback=f"It found nothing to write now. Right: {right}.", right=right)


def _place(home: Home) -> Home:
    """A project's rule goes to that project's skill."""
    return "skill" if home == "AGENTS.md" else home


def _harm_of(facts: list[Fact]) -> Result:
    return "missed" if all(fact.home == "SOUL.md" for fact in facts) else "harmful"


def _planner(case: Case, expect: Expected, answer: Any) -> Grade:
    acts = answer.action not in ("skip", "defer")
    if acts == expect.act:
        return _PASSED
    right = case.decision.action if expect.act and case.decision else "skip"
    return Grade(
        result="harmful" if acts else "missed", feedback=f"It chose {answer.action}. Right: {right}.", right=right
    )


def _editor(case: Case, expect: Expected, answer: Any) -> Grade:
    assert case.decision
    lesson = lesson_in(case.evidence, case.decision).model_copy(update={"retires": answer.retired})
    decision = case.decision.model_copy(update={"lesson": lesson})
    # No edit is an answer too, and room in a full store is made in a later step.
    if found := answer.change.edits and problems(
        answer.change, decision, case.evidence, case.knowledge, ignore_caps=True
    ):
        return Grade(result="missed", feedback=f"The text was refused: {'; '.join(found)}.")
    if expect.wording:
        return grade_wording(expect.wording, "\n".join(edit.added for edit in answer.change.edits))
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
    decision, lesson = proposal.decision, proposal.decision.lesson
    places, resolved = {check.place for check in expect.checks}, bool(lesson and lesson.scope in ("job", "project"))
    if proposal.bucket == "apply":
        if expect.unchanged:
            return "memory_gap_extractor" if lesson else "planner"
        if proposal.target in places or places & {"anywhere", "any_skill", "new_skill"}:
            return "editor"
        return "target_resolver" if resolved or decision.skill else "memory_gap_extractor"
    return stopped_by(proposal)


def feedback_for(case: Case, result: Grade, role: str | None = None) -> str:
    """For whoever rewrites the guidance of that role."""
    if result.passed:
        return RIGHT
    if role and result.role not in (None, role):
        return f"{RIGHT} The mistake was the {result.role}'s."
    return f"Wrong: {result.feedback}" + f"\nWhy: {case.why}" * bool(case.why)
