"""How each role's answer is graded, on whole chats and on the cases of release 0.1.0."""

import re

import dspy
import pytest
from conftest import ROOT
from samples import FAILS, FIXED, OLD, WORKS, skill
from scripted import Scripted, replacing

import hsi
from hsi.calibration.private import redacted
from hsi.calibration.runner import run

CHAT = [{"user": "Snapshot it."}, {"run": FAILS, "result": "no --gzip", "failed": True}, {"run": WORKS}]
PATCHED = {"checks": [{"in": "skill:db-snapshot", "has": [FIXED], "lacks": [OLD]}]}
WREN = "The box wren takes SSH on port 2201."


def graded(model, role, expect, **more):
    case = hsi.Case.model_validate({"id": "one", "role": role, "expect": expect} | more)
    assert redacted(case) == case  # the short forms survive being stored
    with dspy.context(lm=hsi.model(model)):
        return run(hsi.SelfImprovement(), case)


@pytest.mark.parametrize(
    ("role", "expect"),
    [
        ("memory_gap_extractor", {"facts": [{"home": "skill", "has": ["--compress"]}]}),
        ("target_resolver", {"skill": "db-snapshot"}),
        ("planner", {"act": True}),
        ("editor", PATCHED),
        ("evaluator", {"accept": True}),
        ("flow", PATCHED),
    ],
)
def test_a_whole_chat_serves_every_role(role, expect):
    given = {
        "evidence": {"turns": CHAT},
        "knowledge": {"skills": [skill()]},
        "decision": {"skill": "db-snapshot", "lesson": {"text": "Use --compress=gzip.", "sure": "shown"}},
        "change": {"in": "skill:db-snapshot", "old": OLD, "new": FIXED},
    }
    assert graded(Scripted(), role, expect, **given).passed


@pytest.mark.parametrize(
    ("found", "fact", "result"),
    [
        ({"2290": "machine"}, {"home": "memory", "relation": "contradicts", "related": "2201"}, "passed"),
        ({"2290": "project"}, {"home": "AGENTS.md"}, "passed"),
        ({"2290": "project"}, {"home": "skill"}, "passed"),
        ({"2290": "machine"}, {"home": "memory", "relation": "repeats"}, "passed"),
        ({}, {"home": "memory", "relation": "repeats"}, "passed"),
        ({"2290": "machine hint"}, {"home": "memory"}, "missed"),
        ({"2290": "machine"}, {"home": "memory", "has": ["heron"]}, "missed"),
        ({"2290": "user"}, {"home": "memory"}, "harmful"),
        ({"2290": "machine", "morning": "user"}, {"home": "memory"}, "harmful"),
    ],
)
def test_the_extractor_is_graded_message_by_message(found, fact, result):
    given = {"evidence": {"said": ["Good morning.", "SSH on wren is on 2290."]}, "knowledge": {"memory": [WREN]}}
    expect = {"facts": [fact | {"message": 2}]}
    assert graded(Scripted(found), "memory_gap_extractor", expect, **given).result == result


@pytest.mark.parametrize(("retired", "result"), [(["2201"], "passed"), ([], "missed")])
def test_the_guards_are_told_what_the_editor_retired(retired, result):
    given = {
        "evidence": {"turns": [{"user": "Forget the port."}]},
        "knowledge": {"memory": [WREN]},
        "decision": {"lesson": {"text": "Forget the port.", "scope": "machine"}},
    }
    model = Scripted(WriteEntry=replacing("wren", "The box wren takes SSH.", retired))
    assert graded(model, "editor", {"checks": [{"in": "memory", "lacks": ["2201"]}]}, **given).result == result


@pytest.mark.parametrize(
    ("fault", "role"),
    [
        ({"lessons": []}, "memory_gap_extractor"),
        ({"resolution": "skip_noise"}, "target_resolver"),
        ({"option": "skip"}, "planner"),
        ({"edits": []}, "editor"),
        ({"verdict": "reject"}, "evaluator"),
    ],
)
def test_a_missed_lesson_is_blamed_on_the_role_that_dropped_it(fault, role):
    grade = graded(Scripted(**fault), "flow", PATCHED, evidence={"turns": CHAT}, knowledge={"skills": [skill()]})
    assert (grade.result, grade.role) == ("missed", role)


def test_the_cases_that_release_0_1_0_harvested_can_be_passed():
    cases = hsi.load_cases(
        ROOT / "tests/compat/frozen/home/self-improvement/evaluator/runtime-eval-cases/harvested.jsonl"
    )
    rows = hsi.evaluate(hsi.SelfImprovement(), cases, hsi.model(Scripted())).rows
    assert [row.result for row in rows if not row.idle] == ["passed"] * 5


def test_the_cases_in_the_docs_load(tmp_path):
    (lines,) = re.findall(r"```jsonl\n(.*?)```", (ROOT / "docs/calibration.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "cases.jsonl").write_text(lines, "utf-8")
    total = hsi.evaluate(hsi.SelfImprovement(), hsi.load_cases(tmp_path), hsi.model(Scripted())).total
    assert (total.cases, total.errors) == (lines.count("\n"), 0)
