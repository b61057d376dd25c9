"""A wrong word is named with the nearest valid one, and a wrong type with what is wanted. Needs no Hermes."""

import json
import re

import dspy
import pydantic
import pytest
from conftest import ROOT
from scripted import Scripted

import hsi
from hsi.surface.cli import main

CLOCK = "Always use the 24-hour clock."
BACKUP = {"name": "backup", "description": "Back up.", "body": "Run `tar`.\n"}
CASE = {
    "id": "a",
    "role": "flow",
    "evidence": {"said": ["Save this as guest-wifi."]},
    "knowledge": {"skills": [BACKUP]},
    "expect": {"unchanged": True},
}
SCENARIO = {"id": "a", "skills": [BACKUP], "sessions": [], "expect": {"unchanged": True}, "source": "a note"}


def checking(place, **more):
    return {"expect": {"checks": [{"in": place, **more}]}}


def written(folder, line):
    (path := folder / "cases.jsonl").write_text(json.dumps(line))
    return path


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        (CASE | checking("MEMORY"), "memory"),
        (CASE | checking("skills:backup"), "skill:backup"),
        (CASE | checking("skill:bakup", has=["tar"]), "skill:backup"),
        (CASE | checking("memory", lack=["x"]), "lacks"),
        (CASE | {"expect": {"unchanged": True, "untouched": ["USER"]}}, "user"),
        (CASE | {"expect": {"unchanged": True, "untouched": ["skill:Backup"]}}, "skill:backup"),
        (CASE | {"role": "planer"}, "planner"),
        (CASE | {"expects": {}}, "expect"),
        (CASE | {"role": "target_resolver", "expect": {"skill": "backups"}}, "backup"),
        (CASE | {"decision": {"skill": "backups"}}, "backup"),
        (CASE | {"decision": {"fact": {"type": "user_preference"}}}, "user_pref"),
        (CASE | {"evidence": {"failure": {"comand": "x", "error": "y"}}}, "command"),
        (CASE | {"evidence": {"turns": [{"usr": "Hi."}]}}, "user"),
        (CASE | {"change": {"in": "memory", "neww": "x"}}, "new"),
        (CASE | {"change": {"in": "Memory", "new": "x"}}, "memory"),
        (CASE | {"knowledge": {"skills": [{"name": "x", "bdy": "y"}]}}, "body"),
        (SCENARIO | {"memroy": []}, "memory"),
        (SCENARIO | checking("skill:bakup", lacks=["tar"]), "skill:backup"),
        ({"id": "a", "session": [], "expect": {}}, "sessions"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_wrong_word_in_a_line_is_named(tmp_path, line, meant):
    with pytest.raises(hsi.HsiError, match=f"line 1: .*did you mean '{meant}'"):
        hsi.load_items(written(tmp_path, line))


def test_a_check_may_ask_for_a_new_skill(tmp_path):
    assert hsi.load_items(written(tmp_path, CASE | checking("skill:guest-wifi", has=["x"])))
    assert hsi.load_items(written(tmp_path, SCENARIO))
    with pytest.raises(hsi.HsiError, match="'skill:guest-wifi', which is not there"):
        hsi.load_items(written(tmp_path, CASE | checking("skill:guest-wifi", lacks=["x"])))


@pytest.mark.parametrize(
    ("place", "result"), [("any_skill", "harmful"), ("anywhere", "harmful"), ("new_skill", "passed")]
)
def test_every_place_can_be_untouched(place, result):
    case = hsi.Case(**CASE | {"expect": {"checks": [{"in": "memory"}], "untouched": [place]}})
    assert case.expect.judge(case.knowledge, hsi.Knowledge(skills=[BACKUP | {"body": "Other."}]))[0] == result


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: hsi.Lesson(txt="x"), "did you mean 'text'"),
        (lambda: hsi.Turn(speaker="User"), "did you mean 'user'"),
        (lambda: hsi.Transcript(turns=[{"speaker": "user", "content": "x"}]), "no such field"),
        (lambda: hsi.Knowledge(limits={"USER": 5}), "did you mean 'user'"),
        (lambda: hsi.Knowledge(memory="Uses zsh."), "it takes a list, and not str"),
        (lambda: hsi.Knowledge(skills=["backup"]), "it takes `Skill` or its fields (name, "),
        (lambda: hsi.Skill(name="x", body=["y"]), "`body` takes text"),
    ],
)
def test_a_wrong_value_is_still_pydantics_error(make, said):
    with pytest.raises(pydantic.ValidationError, match=re.escape(said)):
        make()


def test_a_misspelt_name_is_named():
    with pytest.raises(AttributeError, match="did you mean 'Planner'"):
        _ = hsi.Planer


def test_what_is_left_out_is_completed():
    text = "---\nname: backup\ndescription: >\n  Back up\n  the disk.\n---\nBody.\n"
    assert (hsi.Skill(text=text).name, hsi.Skill(text=text).description) == ("backup", "Back up the disk.")
    assert hsi.Skill(name="mine", description="", text=text).model_dump(include={"name", "description"}) == {
        "name": "mine",
        "description": "",
    }
    assert hsi.Knowledge(limits={"user": 5}).room("memory") == 2200


@pytest.fixture
def program():
    with dspy.context(lm=hsi.model(Scripted({"clock": "user"}))):
        yield hsi.SelfImprovement()


def learned(**parts):
    return hsi.SelfImprovement(**parts).learn(CLOCK)


def test_a_role_of_ones_own_may_answer_with_dicts_and_texts(program):
    result = learned(
        memory_gap_extractor=lambda: {"lessons": CLOCK},
        planner=lambda offers: {"choices": {offers[0].evidence.id: {"action": "mutate_memory", "reason": "So."}}},
        editor=lambda: {"change": {"kind": "add", "target": "user", "edits": [{"place": "user", "after": CLOCK}]}},
    )
    assert (len(result.proposals), result.knowledge.user) == (1, (CLOCK,))


def test_one_item_or_a_dict_will_do_for_a_list_of_values(program, tmp_path):
    case = hsi.Case(**CASE)
    for cases in (case, CASE, [CASE], iter([case]), hsi.examples(CASE), written(tmp_path, CASE), str(tmp_path)):
        assert hsi.evaluate(program, cases).total.passed == 1
    assert hsi.metric(case, program(**case.inputs)) == 1
    assert hsi.Planner()({"text": "Wants tea."}).choices["Wants tea."].action == "mutate_memory"
    assert (
        hsi.SelfImprovement(guards=lambda change, knowledge: "no").learn("Use the clock.").proposals[0].reason == "no"
    )
    assert hsi.SelfImprovement(hsi.candidate_set({"planner": "Be wary."})).overlays["planner"] == "Be wary."


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda program: hsi.SelfImprovement("Be wary."), "a text for each role"),
        (lambda program: hsi.candidate_set({"planner": ["Be wary."]}), "a text for each role"),
        (lambda program: hsi.Planner({"planner": "Be wary."}), "is one text"),
        (lambda program: hsi.SelfImprovement(guards="no secrets"), "`guards` takes functions"),
        (lambda program: hsi.evaluate({"planner": "Be wary."}, [CASE]), "a program is"),
        (lambda program: hsi.evaluate(program, [CASE], "openai/gpt-5-mini"), "pass a dspy.LM"),
        (lambda program: hsi.evaluate(program, [CASE, CASE | {"rol": 1}]), "case 2: rol: there is no such field"),
        (lambda program: hsi.optimise(program, [CASE], roles="planer"), "did you mean 'planner'"),
        (lambda program: hsi.examples([SCENARIO]), "is a scenario"),
        (lambda program: hsi.metric(dspy.Example(chats=[]), None), "hsi.examples"),
        (lambda program: hsi.model({"name": "x"}), "a model is"),
        (lambda program: hsi.load_cases(["a.jsonl"]), "one file or folder"),
        (lambda program: program.learn("Hi.", "skills/"), "from_folder"),
        (lambda program: program.learn("Hi.", past={"earlier": []}), "`past` takes"),
        (lambda program: program.learn(3), "`chats` is not a valid"),
        (lambda program: program(evidence="Hi.", role="planner"), "`evidence` is not a valid"),
        (lambda program: program.write("Hi.", {}), "`planned` is not a valid"),
        (lambda program: hsi.SelfImprovement(planer=hsi.Planner()), "did you mean 'planner'"),
        (lambda program: hsi.SelfImprovement(evaluator=dspy.Predict("a -> verdict")), "takes a whole role"),
        (lambda program: learned(guards=lambda change, knowledge: False), "why it objects, or None"),
        (lambda program: learned(evaluator=lambda: {"verdict": "Accept"}), "did you mean 'accept'"),
        (lambda program: learned(editor=lambda: {"change": CLOCK}), "it takes `Change`"),
        (lambda program: learned(planner=lambda: {"choices": []}), "planner's answer cannot be used"),
        (lambda program: hsi.Knowledge.from_folder(["skills"]), "is not a folder"),
        (lambda program: hsi.Knowledge.from_folder(ROOT / "skills", memory={"shell": "zsh"}), "a list of texts"),
        (lambda program: hsi.feedback("acept", "beef"), "did you mean 'accept'"),
        (lambda program: hsi.feedback("accept", ["beef"]), "one text"),
    ],
)
def test_a_wrong_argument_is_explained(program, call, said):
    with pytest.raises(hsi.HsiError, match=re.escape(said)):
        call(program)


@pytest.mark.parametrize(("settings", "meant"), [({"review": "allways"}, "always"), ({"calibration": {"roles": ["planer"]}}, "planner")])  # fmt: skip
def test_a_wrong_word_in_a_setting_is_named(configure, settings, meant):
    from hsi.host.settings import load_settings

    configure(settings)
    with pytest.raises(hsi.HsiError, match=f"did you mean '{meant}'"):
        load_settings()


def test_eval_names_a_misspelt_overlay_and_what_code_settled(tmp_path, capsys):
    entry = {"store": "user", "text": "The NAS is at /srv/nas."}
    moved = {
        "id": "a-move",
        "role": "editor",
        "evidence": {"note": entry},
        "knowledge": {"user": [entry["text"]]},
        "decision": {"operation": "move", "fact": {"type": "environment_fact"}},
    }
    path, replies = written(tmp_path, moved | checking("memory", has=["NAS"])), tmp_path / "replies.txt"
    replies.touch()
    assert main(["eval", str(path), "--replay", str(replies), "--fail-under", "100"]) == 0
    assert "Settled by code, so that no overlay could change the result: a-move\n" in capsys.readouterr().out
    for name in ("editor", "planer"):
        (tmp_path / f"{name}.md").write_text("Be wary.")
    assert main(["eval", str(path), "--replay", str(replies), "--overlays", str(tmp_path)]) == 2
    assert "did you mean 'planner'" in capsys.readouterr().err


def test_a_case_that_a_model_answered_is_not_said_to_be_settled(program):
    assert "Settled" not in str(hsi.evaluate(program, CASE))
