"""DSPy's own optimisers, and ours, on the whole program and on ones that a user has changed. Needs no Hermes."""

import json

import dspy
import pytest
from scripted import Question, Scripted

import hsi

RULE = "Keep whatever is meant for good."


def case(number, role):
    lasting = number % 3 > 0
    said = f"Invoices go in tray {100 + number} for good." if lasting else f"Use desk {100 + number} this afternoon."
    stored = {"checks": [{"in": "memory", "has": ["Invoices"]}]} if lasting else {"unchanged": True}
    asked = {"decision": {"fact": {"type": "iron_rule"}}, "expect": {"act": lasting}}
    more = {"expect": stored} if role == "flow" else asked
    return hsi.Case(id=f"{role}-{number}", role=role, evidence={"said": [said]}, why="It stands.", **more)


FLOW = [case(number, "flow") for number in range(4)]
CASES = [*FLOW, *(case(number, "planner") for number in range(2))]


class Teachable(Scripted):
    """Its planner skips everything until it is told RULE, which is its answer to whoever asks for an instruction."""

    def __init__(self):
        def option(question):
            return None if RULE in question.system and "Invoices" in question.user else "skip"

        super().__init__({"Invoices": "machine"}, option=option, PlanChange={"reasoning": "So.", "plan": "So."})
        self.reflections, self.messages = [], []

    def reply(self, messages):
        self.messages.append(messages)
        if Question.of(messages).kernel != "other":
            return super().reply(messages)
        self.reflections.append("\n".join(message["content"] for message in messages))
        names = ("reasoning", "observations", "summary", "program_description", "module_description")
        return json.dumps(dict.fromkeys((*names, "proposed_instruction", "new_instruction"), RULE))


@pytest.fixture
def model():
    teachable = Teachable()
    with dspy.context(lm=hsi.model(teachable)):
        yield teachable


def score(program):
    return dspy.Evaluate(devset=hsi.examples(CASES), metric=hsi.metric, num_threads=1)(program).score


def reloaded(program, folder):
    program.save(folder / "program.json")
    program.save(folder / "whole", save_program=True)
    again = hsi.SelfImprovement()
    again.load(folder / "program.json")
    assert dspy.load(str(folder / "whole"), allow_pickle=True).overlays == again.overlays == program.overlays
    return again


def test_stock_gepa_tells_the_predictor_at_fault(model, tmp_path):
    optimiser = dspy.GEPA(
        metric=hsi.feedback_metric, max_metric_calls=22, reflection_lm=dspy.settings.lm, num_threads=1
    )
    tuned = optimiser.compile(hsi.SelfImprovement(), trainset=hsi.examples(FLOW[:3]), valset=hsi.examples(CASES[2::3]))
    assert score(reloaded(tuned, tmp_path)) == 100
    seeds = hsi.SelfImprovement().overlays
    assert tuned.overlays == seeds | {"planner": RULE}
    extractors, planners = model.reflections[:2]
    assert ("The mistake was the planner's" in extractors, "Wrong:" in extractors) == (True, False)
    assert all(part in planners for part in (seeds["planner"], "Wrong: It ended as skip", "Why: It stands."))


def test_bootstrapped_demos_are_sent_and_saved_but_whole_cases_are_not(model, tmp_path):
    optimiser = dspy.BootstrapFewShot(metric=hsi.metric, max_bootstrapped_demos=1)
    tuned = optimiser.compile(hsi.SelfImprovement({"planner": RULE}), trainset=hsi.examples(CASES[1:]))
    model.messages.clear()
    assert score(tuned) == 100
    sent, model.messages = model.messages, []
    assert {len(messages) for messages in sent} == {4}
    assert (score(reloaded(tuned, tmp_path)), model.messages) == (100, sent)
    assert "desk 103" not in (tmp_path / "program.json").read_text()


def test_mipro_finds_the_instruction(model, tmp_path):
    optimiser = dspy.MIPROv2(metric=hsi.metric, auto=None, num_candidates=2, max_bootstrapped_demos=1, num_threads=1)
    data = {"trainset": hsi.examples(CASES[3:]), "valset": hsi.examples(FLOW[:2])}
    tuned = optimiser.compile(hsi.SelfImprovement(), **data, num_trials=3, minibatch=False)
    assert (tuned.overlays["planner"], score(reloaded(tuned, tmp_path))) == (RULE, 100)
    assert "Invoices go in tray 101" in model.reflections[0]


def thinking():
    planner = hsi.Planner()
    planner.predict = dspy.ChainOfThought(planner.predict.signature)
    return hsi.SelfImprovement(planner=planner)


class Judge(dspy.Module):
    def __init__(self):
        super().__init__()
        self.judge = dspy.Predict("lesson -> summary")

    def forward(self, lesson):
        return dspy.Prediction(verdict="accept" if self.judge(lesson=lesson.text).summary else "reject")


TRAIN = [one for one in (case(number, "flow") for number in range(14)) if hsi.side(one.group) == "train"]


@pytest.mark.parametrize(
    "make", [thinking, lambda: hsi.SelfImprovement(evaluator=Judge())], ids=["thinking", "replaced"]
)
def test_our_search_tunes_a_changed_program(model, make):
    program = make()
    candidate = hsi.optimise(program, TRAIN)
    pairs = hsi.compare(program, program.with_overlays(candidate.overlays), CASES)
    assert (candidate.changes, pairs.first.total.passed, pairs.second.total.passed) == ({"planner": RULE}, 3, 6)


def test_a_role_with_no_overlay_is_not_searched_in_vain(model):
    with pytest.raises(hsi.HsiError, match=r"no overlay; tune them with dspy\.GEPA"):
        hsi.optimise(hsi.SelfImprovement(evaluator=Judge()), TRAIN, roles="evaluator")
    assert not model.asked


def test_an_lm_from_set_lm_is_used_counted_and_held_to_the_budget(tmp_path):
    own, other, program = Teachable(), Teachable(), hsi.SelfImprovement()
    program.set_lm(lm := hsi.model(own))
    assert hsi.evaluate(program, CASES, hsi.model(other)).usage.calls == len(own.messages) > 0
    assert hsi.optimise(program, TRAIN).changes == {"planner": RULE}
    own.messages.clear()
    hsi.optimise(program, TRAIN, calls=3)
    assert (0 < len(own.messages) <= 3, other.messages, program.get_lm()) == (True, [], lm)
    program.save(tmp_path / "program.json")
    hsi.SelfImprovement().load(tmp_path / "program.json")


def test_set_lm_also_serves_the_job_that_a_role_of_ones_own_leaves_to_ours():
    model, program = Scripted(), hsi.SelfImprovement(memory_gap_extractor=lambda: {"lessons": []})
    program.set_lm(hsi.model(model))
    entry = {"kind": "entry", "note": {"store": "memory", "text": "Uses zsh."}}
    program.learn([], {"memory": ["Uses zsh."]}, upkeep=entry)
    assert model.kernels() == ["ReviewEntries"]
