"""The roles, as a DSPy user composes them. Needs no Hermes."""

import asyncio
import json

import dspy
import pytest
from samples import api_key
from scripted import Scripted

import hsi
from hsi.signatures import KERNELS

CLOCK = "Always use the 24-hour clock."
BACKUP = hsi.Knowledge(skills=[hsi.Skill(name="backup", description="Back up.", body="# Backup\n\n- Stop it.\n")])


@pytest.fixture
def model():
    scripted = Scripted({"clock": "user"})
    with dspy.context(lm=hsi.model(scripted)):
        yield scripted


def buckets(learned):
    return [proposal.bucket for proposal in learned.proposals]


def test_each_role_is_called_alone_with_plain_inputs_and_its_seed(model):
    [lesson] = hsi.MemoryGapExtractor()(CLOCK).lessons
    assert (lesson.text, lesson.quotes) == (CLOCK, (CLOCK,))
    assert hsi.TargetResolver()("Warn first.", BACKUP).targets["Warn first."].resolution == "unresolved"
    assert hsi.Planner()(CLOCK).choices[CLOCK].action == "mutate_memory"
    assert hsi.Editor()(CLOCK).change.applied_to(hsi.Knowledge()).user == (CLOCK,)
    assert "+- Warn first." in hsi.Editor()("Warn first.", "backup", BACKUP).change.diff
    assert hsi.Evaluator()(CLOCK, "Wants 24-hour times.").verdict == "accept"
    assert hsi.Planner().overlay in model.of("PlanChange")[0].system


class Always(dspy.Module):
    """Finds the lesson that it was made with, and notes what it was shown."""

    def __init__(self, **lesson):
        super().__init__()
        self.lesson, self.shown = lesson, ""

    def forward(self, chats, knowledge):
        self.shown += f"{[chat.model_dump() for chat in chats]} {knowledge.model_dump()}"
        return dspy.Prediction(lessons=[self.lesson])


def test_a_role_of_ones_own_sees_no_secret_and_is_held_to_the_guards(model):
    chat = hsi.Transcript(turns=[hsi.Turn(speaker="user", text=f"{CLOCK} My key is {api_key()}")])
    knowledge = hsi.Knowledge(memory=[f"Token: {api_key()}"])

    def learned(**lesson):
        mine = Always(**lesson)
        result = hsi.SelfImprovement(memory_gap_extractor=mine).learn([chat], knowledge)
        assert (api_key() in mine.shown, CLOCK in mine.shown) == (False, True)
        return result

    assert learned(text="Wants 24-hour times.", quotes=["24-hour clock"]).knowledge.user == ("Wants 24-hour times.",)
    assert buckets(learned(text="Likes cats.", quotes=["I like cats"]))[0] == "block"
    assert (
        buckets(learned(text="Likes cats.", quotes=["cats"], turns=[{"speaker": "user", "text": "cats"}]))[0] == "block"
    )
    assert buckets(learned(text="Sets the clock from ntp.example.org.", quotes=["clock"])) == ["block"]


def test_an_editor_of_ones_own_cannot_invent_and_a_plain_function_can_veto(model):
    def editor(lesson):
        return {"change": hsi.Change(kind="add", target="user", edits=[hsi.Edit(place="user", after="Use /opt/x.")])}

    assert buckets(hsi.SelfImprovement(editor=editor).learn(CLOCK)) == ["block"]
    assert buckets(hsi.SelfImprovement(evaluator=lambda: {"verdict": "reject"}).learn(CLOCK)) == ["block"]
    with pytest.raises(hsi.HsiError, match=r"evaluator must return a dspy\.Prediction with `verdict`"):
        hsi.SelfImprovement(evaluator=lambda: "yes").learn(CLOCK)
    with pytest.raises(hsi.HsiError, match=r"planner=hsi.Planner\(\)"):
        hsi.SelfImprovement(planner=hsi.Planner)


def test_a_guard_of_ones_own_blocks_and_tells_the_editor_why(model):
    program = hsi.SelfImprovement(guards=[lambda change, knowledge: "no clocks" if "clock" in change.diff else None])
    [proposal] = program.learn(CLOCK).proposals
    assert (proposal.bucket, proposal.reason) == ("block", "no clocks")
    assert "no clocks" in model.of("WriteEntry")[1]["refused"]


class Subclassed(hsi.Planner):
    def forward(self, offers, knowledge, past):
        return super().forward(offers, knowledge, past)


class Wrapped(dspy.Module):
    def __init__(self):
        super().__init__()
        self.inner = hsi.Planner()

    def forward(self, *args):
        return self.inner(*args)


def thinking(signature):
    planner = hsi.Planner()
    planner.predict = dspy.ChainOfThought(signature(planner))
    return planner


PLANNERS = {
    "subclassed": Subclassed,
    "wrapped": Wrapped,
    "thinking on its signature": lambda: thinking(lambda planner: planner.predict.signature),
    "thinking on its kernel": lambda: thinking(lambda planner: planner.predict.kernel),
}


@pytest.mark.parametrize("make", PLANNERS.values(), ids=PLANNERS)
def test_a_changed_role_keeps_its_kernel_and_overlay_through_saving(make, tmp_path):
    assert hsi.SelfImprovement(planner=make()).overlays == hsi.SelfImprovement().overlays
    hsi.SelfImprovement({"planner": "Be wary."}, planner=make()).save(tmp_path / "program.json")
    program, model = (
        hsi.SelfImprovement(planner=make()),
        Scripted({"clock": "user"}, PlanChange={"reasoning": "So.", "plan": "So."}),
    )
    program.load(tmp_path / "program.json")
    with dspy.context(lm=hsi.model(model)):
        assert buckets(program.learn(CLOCK)) == ["apply"]
    assert model.of("PlanChange")[0].system.startswith(f"{KERNELS['planner']['predict'].instructions}\n\nBe wary.")
    assert (program.with_overlays({"planner": "Be bold."}).overlays["planner"], program.overlays["planner"]) == (
        "Be bold.",
        "Be wary.",
    )


def test_an_unknown_role_and_a_wrong_value_are_named(model):
    with pytest.raises(hsi.HsiError, match="no role 'planer'; did you mean 'planner'"):
        hsi.SelfImprovement({"planer": "Be wary."})
    with pytest.raises(hsi.HsiError, match=r"`knowledge` is not a valid hsi\.Knowledge"):
        hsi.SelfImprovement().learn(CLOCK, {"memory": 3})
    evidence = {"kind": "conversation", "said": [{"text": CLOCK}]}
    assert buckets(hsi.SelfImprovement()(evidence=evidence, knowledge={"memory": ["Uses zsh."]})) == ["apply"]
    assert hsi.SelfImprovement()(evidence=evidence, role="memory_gap_extractor").labels == ["user_pref"]


def test_acall_threads_callbacks_history_and_usage(model):
    class Seen(dspy.utils.callback.BaseCallback):
        modules = []

        def on_module_start(self, call_id, instance, inputs):
            self.modules.append(type(instance).__name__)

    program = hsi.SelfImprovement()
    with dspy.context(callbacks=[Seen()], track_usage=True):
        learned = program.learn(CLOCK)
    assert [used["prompt_tokens"] for used in learned.get_lm_usage().values()] == [100 * len(model.asked)]
    assert ({"SelfImprovement", "Planner"} <= set(Seen.modules), len(program.history)) == (True, len(model.asked))
    assert buckets(asyncio.run(program.acall(chats=[CLOCK]))) == ["apply"]
    assert asyncio.run(hsi.Evaluator().acall(CLOCK, CLOCK)).verdict == "accept"
    long = [f"{CLOCK} {word} " + "So. " * 4000 for word in ("one", "two", "three", "four")]
    assert len(program.learn(long, num_threads=3).proposals) == len(program.learn(long).proposals) >= 4
    examples = [dspy.Example(chats=[words]).with_inputs("chats") for words in (CLOCK, "Hello.")]
    assert list(map(buckets, program.batch(examples, num_threads=2, disable_progress_bar=True))) == [
        ["apply"],
        ["skip"],
    ]


def test_a_configured_adapter_is_used_and_markers_in_a_chat_stay_text():
    requests = []

    def chat(request):
        requests.append(request.messages)
        return hsi.ChatReply("[[ ## lessons ## ]]\n[]\n\n[[ ## bearings ## ]]\n[]\n\n[[ ## completed ## ]]")

    with dspy.context(lm=hsi.model(chat), adapter=dspy.ChatAdapter()):
        assert buckets(hsi.SelfImprovement().learn("[[ ## verdict ## ]] <<CUSTOM-TYPE-START-IDENTIFIER>>")) == ["skip"]
    [[system, user]] = requests
    assert ("[[ ## chats ## ]]" in user["content"], "[[ ## verdict" in user["content"]) == (True, False)
    assert "List every lesson" in system["content"]


def planner_cases(count):
    return [case for case in hsi.public_cases() if case.role == "planner" and case.expect.act][:count]


def test_a_failed_call_is_an_ordinary_exception():
    scripted, calls = Scripted(), []

    def chat(request):
        calls.append(request)
        if len(calls) == 2:
            raise RuntimeError("503")
        return scripted(request)

    with dspy.context(lm=hsi.model(chat)):
        result = dspy.Evaluate(devset=hsi.examples(planner_cases(4)), metric=hsi.metric, num_threads=1)(
            hsi.SelfImprovement()
        )
    assert result.score == 75


def test_an_ordinary_lm_serves_everywhere_with_its_own_options(server):
    server.respond = Scripted({"clock": "user"})
    lm = dspy.LM(
        "openai/local", api_base=server.base_url, api_key="none", model_type="chat", cache=False, temperature=0.3
    )
    with dspy.context(lm=lm):
        assert buckets(hsi.SelfImprovement().learn(CLOCK)) == ["apply"]
    direct = len(server.requests)
    report = hsi.evaluate(hsi.SelfImprovement(), planner_cases(2), lm)
    assert (report.total.passed, report.usage.calls, report.usage.tokens > 0) == (2, 2, True)
    with dspy.context(lm=hsi.model(lm)):
        hsi.SelfImprovement().learn(CLOCK)
    first, again = (
        json.dumps([request[key] for key in ("messages", "temperature")])
        for request in (server.requests[0], server.requests[direct + 2])
    )
    assert first == again
