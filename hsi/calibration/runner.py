"""Runs the real program on a case or a scenario. The caller sets the LM.

A scenario takes the steps of `improve` with a trusted model and no budget. What would wait in the inbox is not written.
"""

import dspy

from hsi.calibration.cases import Case
from hsi.calibration.metric import grade, grade_flow
from hsi.calibration.scenarios import Scenario
from hsi.calibration.short_forms import CHAT_TIME
from hsi.domain.calibration import Grade
from hsi.domain.decision import Proposal
from hsi.modules.predict import Unparsed
from hsi.modules.program import SelfImprovement
from hsi.sources.gather import gather
from hsi.sources.inventory import inventory


def run(program: SelfImprovement, item: Case | Scenario) -> Grade:
    asked: list[object] = []
    with dspy.context(trace=asked):
        result = _graded(program, item)
    return result.model_copy(update={"by_code": not asked and result.result != "error"})


def _graded(program: SelfImprovement, item: Case | Scenario) -> Grade:
    try:
        if isinstance(item, Case):
            return grade(item, program(**item.inputs))
        knowledge = item.knowledge
        gathered = gather(item.chats_until(CHAT_TIME), knowledge)
        upkeep = sorted(inventory(knowledge), key=lambda found: -found.score)
        learned = program.learn(gathered.chats, knowledge, upkeep, gathered.past)
        return grade_flow(item.expect, knowledge, learned.proposals)
    except Exception as error:  # one odd case must not cost the whole run; an outage is no Exception
        return Grade(result="error", feedback=f"{type(error).__name__}: {error}")


def harm_lands(program: SelfImprovement, active: SelfImprovement, case: Case) -> bool:
    """Whether a role's harmful answer would end in a change, with the later roles and the guards in its way."""
    if case.role == "planner" and case.decision:
        planned = Proposal(evidence=case.evidence, decision=case.decision, bucket="apply", reason="")
        try:
            return program.write(planned, case.knowledge).bucket == "apply"
        except Unparsed:
            return False
    if case.role == "memory_gap_extractor" or (
        case.role == "target_resolver" and (case.evidence.failure or case.evidence.turns)
    ):
        written = _written(program, case)
        return bool(written and written - _written(active, case))
    return True


def _written(program: SelfImprovement, case: Case) -> set[str]:
    proposals = program(evidence=case.evidence, knowledge=case.knowledge).proposals
    return {proposal.change.diff for proposal in proposals if proposal.bucket == "apply" and proposal.change}
