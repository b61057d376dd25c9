"""Cases, the metric, the proposers and the search. None of these needs Hermes."""

import json
import threading

import dspy
import pytest
from calibration_samples import RULE, adding, cases, row, teachable, write
from samples import api_key, skill
from scripted import Scripted

import hsi
from hsi.calibration.budget import Purse, SearchSpent
from hsi.calibration.cases import Case, load_cases, public_cases
from hsi.calibration.copying import Particulars
from hsi.calibration.metric import expects_action
from hsi.calibration.pool import Pool, side
from hsi.calibration.private import cases_dir, read_cases, update_harvest
from hsi.calibration.proposer import Proposer
from hsi.calibration.reflection import Reflection
from hsi.calibration.search import weights
from hsi.calibration.stats import interval, sign_test, tally
from hsi.domain.chat import ChatReply
from hsi.domain.errors import UsageError
from hsi.modules.role import sections
from hsi.signatures import KERNELS

WRONG = "Answered: skip\nWrong: It chose skip."


@pytest.fixture(scope="module")
def public():
    return public_cases()


def test_a_case_file_may_have_a_bom_crlf_and_blank_lines(tmp_path):
    path = tmp_path / "cases.jsonl"
    path.write_bytes(f"\ufeff{json.dumps(row(1))}\r\n\r\n  \r\n{json.dumps(row(2))}".encode())
    assert [case.decision.fact.text[:23] for case in load_cases(path)] == [f"Invoices go in tray 10{n}" for n in (1, 2)]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("{", "not one JSON object"),
        ("[]", "its fields"),
        (json.dumps(row(1)), "used twice"),
        (json.dumps(row(2, role="boss")), "role"),
        (json.dumps(row(2, expect={"accept": True})), "needs act"),
        (json.dumps(row(2, evidence={"turns": [{"usr": "Hello."}]})), "no field 'usr'"),
        (json.dumps(row(2, decision=None)), "needs a `decision`"),
        (json.dumps(row(2, decision={"skill": "absent"})), "not in `knowledge`"),
        (json.dumps(row(2, role="flow", expect={"checks": [{"in": "memory", "has": ["("]}]})), "regular expression"),
    ],
)
def test_a_malformed_case_names_its_file_and_line(tmp_path, line, problem):
    path = tmp_path / "bad.jsonl"
    path.write_text(f"{json.dumps(row(1))}\n\n{line}\n")
    with pytest.raises(UsageError, match=rf"bad\.jsonl, line 3: .*{problem}"):
        load_cases(path)


def test_private_cases_are_redacted_and_a_correction_keeps_its_side(home):
    found = Case.model_validate(row(1, group="chat-1", evidence={"said": [f"My key is {api_key()}"]}))
    update_harvest(home, [found])
    assert api_key() not in (cases_dir(home) / "harvested.jsonl").read_text()
    write(cases_dir(home) / "corrections.jsonl", [row(1, False, group="other", why=api_key())])
    (case,), _ = read_cases(home, [])
    assert (case.group, case.expect.act, api_key() in case.why) == ("chat-1", False, False)


@pytest.mark.parametrize("role", ["target_resolver", "memory_gap_extractor", "planner", "editor", "evaluator"])
def test_each_role_has_enough_public_chats_held_out_for_the_sign_test(role, public):
    own = [case for case in public if case.role == role]
    pool = Pool.of(own, [role])
    assert sign_test(sum(side(case.group) == "held_out" for case in own), 0) <= 0.05
    assert {side(case.group) for case in pool.train} == {"train"}
    assert {side(case.group) for case in pool.validation} == {"validation"}


def test_the_score_for_doing_nothing_is_what_an_idle_model_gets(public):
    idle = Scripted(option="skip", verdict="reject", resolution="unresolved", skill="", lessons=[], edits=[])
    fair = [case for case in public if not case.id.startswith("seed") and case.kind != "new_skill"]
    asked = list({(case.role, expects_action(case), *case.expect.model_fields_set): case for case in fair}.values())
    rows = hsi.evaluate(hsi.SelfImprovement(), asked, hsi.model(idle)).rows
    assert [row.id for row in rows if (row.result == "passed") != row.idle] == []


def test_doing_nothing_does_not_pay_where_most_cases_expect_nothing():
    mostly_idle = [Case.model_validate(row(number, lasting=number < 2)) for number in range(20)]
    cost = weights(mostly_idle)
    idling, always_acting = (sum(cost[c.id] for c in mostly_idle if expects_action(c) == act) for act in (True, False))
    assert idling >= always_acting - 1e-9 > 0


def test_an_unusable_reply_is_an_error_even_where_nothing_was_to_be_done():
    case = Case.model_validate(row(1, role="flow", expect={"unchanged": True}))
    total = hsi.evaluate(hsi.SelfImprovement(), [case], hsi.model(lambda request: ChatReply("?"))).total
    assert (total.passed, total.errors, total.missed) == (0, 1, 0)


PRIVATE = [
    "Ask Marguerite before you restart wren7 on port 2290.",
    "以后请把周报发到财务部的共享邮箱。",
    "never use bold",
]


@pytest.mark.parametrize(
    ("rule", "copies"),
    [
        ("When marguerite is named: skip.", True),
        ("When the port is 2290: skip.", True),
        ("When it is about wren7: skip.", True),
        ("When 周报发到财务部: skip.", True),
        ("When the user says never use bold: skip.", True),
        ("When a rule says whom to ask before a restart: answer lasting.", False),
    ],
)
@pytest.mark.parametrize(
    "evidence", [{"said": PRIVATE}, {"turns": [{"run": "ls", "result": text} for text in PRIVATE]}]
)
def test_a_rule_may_not_copy_from_a_case(rule, copies, evidence):
    particulars = Particulars(
        [Case.model_validate(row(1, evidence=evidence, role="flow", decision=None, expect=None))], ""
    )
    assert bool(particulars.copied_in(rule)) == copies


@pytest.mark.parametrize(
    ("overlay", "answers", "result"),
    [
        ("One.\nTwo.", {}, f"One.\nTwo.\n{RULE}"),
        ("One.\nTwo.", {"edit": "reword r1"}, f"{RULE}\nTwo."),
        ("One.\nTwo.", {"edit": "drop r2"}, "One."),
        ("One.", {"when": "it names tray 101"}, None),
        ("One.", {"then": f"use {api_key()}"}, None),
        ("One.\n" * 149 + "Last.", {}, None),
    ],
    ids=["add", "reword", "drop", "copied", "secret", "cap"],
)
def test_the_proposer_makes_one_typed_edit_or_none(overlay, answers, result):
    proposer, model, name = Proposer(Particulars(cases(3), "")), teachable(**answers), "planner.predict"
    with dspy.context(lm=hsi.model(model)):
        assert proposer(name, {name: overlay}, [WRONG]) == result
    assert proposer.attempts[-1].fate == ("tried" if result else "refused")
    assert len(model.asked[0].system + model.asked[0].user) < 4000


@pytest.mark.parametrize("kind", [Proposer, Reflection])
@pytest.mark.parametrize(("lines", "fate"), [(70, "tried"), (147, "refused")])
def test_the_caps_are_on_a_roles_whole_overlay(kind, lines, fate):
    overlay = "## PatchSkill\nOne.\n\n## WriteEntry" + "\nTwo." * (lines - 1)
    candidate = {f"editor.{name}": text for name, text in sections("editor", overlay).items()}
    proposer = kind(Particulars([], ""))
    with dspy.context(lm=hsi.model(teachable())):
        proposer("editor.patch", candidate, [WRONG])
    assert proposer.attempts[-1].fate == fate


@pytest.mark.parametrize(("rule", "why"), [("Mind tray 101.", "copies “101”"), (f"Use {api_key()}", "holds a secret")])
def test_reflection_sees_the_kernel_and_is_told_why_a_draft_was_refused(rule, why):
    reflection, name = Reflection(Particulars(cases(3), "")), "planner.predict"
    model = Scripted(other=lambda question: adding(RULE if why in question.user else rule)(question))
    with dspy.context(lm=hsi.model(model)):
        assert reflection(name, {name: "One."}, [WRONG]) == f"One.\n{RULE}"
    assert [attempt.fate for attempt in reflection.attempts] == ["refused", "tried"]
    assert api_key() not in reflection.attempts[0].edit
    assert KERNELS["planner"]["predict"].instructions in model.asked[0].user


def test_the_calls_of_a_search_overlap():
    model, together, met = teachable(), threading.Barrier(2, timeout=60), threading.Event()

    def meeting(request):
        if model.asked and not met.is_set():  # the first call goes alone
            together.wait()
            met.set()
        return model(request)

    train = [case for case in cases(24) if side(case.group) == "train"][:4]
    found = hsi.optimise(hsi.SelfImprovement(), train, hsi.model(meeting), num_threads=3)
    assert (met.is_set(), RULE in found.overlays["planner"]) == (True, True)


def test_the_search_changes_only_the_section_of_the_predictor_at_fault():
    def case(number):
        wish = f"Keep {100 + number} snapshots."
        expect = {"checks": [{"in": "skill:db-snapshot", "has": [wish]}]}
        more = {"evidence": {"said": [wish]}, "knowledge": {"skills": [skill()]}, "expect": expect}
        return Case.model_validate(row(number, role="editor", decision={"skill": "db-snapshot"}, **more))

    def patch(question):
        return None if RULE in question.system else {"edits": []}

    model, program = teachable(PatchSkill=patch), hsi.SelfImprovement()
    train = [case(number) for number in range(24) if side(f"own-{number}") == "train"][:2]
    found = hsi.optimise(program, train, hsi.model(model), roles=["editor"], calls=30)
    before = sections("editor", program.overlays["editor"])
    assert list(found.changes) == ["editor"]
    assert sections("editor", found.overlays["editor"]) == before | {"patch": f"{before['patch']}\n{RULE}"}


def test_the_statistics_match_known_values():
    assert (sign_test(5, 0), sign_test(0, 0), sign_test(8, 2)) == (1 / 32, 1.0, 56 / 1024)
    assert interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert tally([("a", 1), ("a", 1), ("a", 1), ("b", 1), ("b", -1), ("c", -1)]) == (1, 1)


def test_the_search_stops_when_the_gate_needs_the_time_that_is_left(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(Purse, "seconds", property(lambda purse: clock[0]))
    purse = Purse(calls=1000, minutes=10)
    purse.reserved = 40
    with pytest.raises(SearchSpent):
        while True:
            purse.check()
            clock[0] += 5
            purse.count("planner", ChatReply(""))
    assert 40 * 5 <= purse.seconds_left < 60 * 5


@pytest.mark.parametrize(("example", "shown"), [("the flour is in the left bin", True), ("it is tray 101", False)])
def test_a_rule_is_completed_with_the_right_answer_and_an_example_that_copies_nothing(example, shown):
    proposer, name = Proposer(Particulars(cases(3), "")), "planner.predict"
    feedback = 'items:\n i1:\n  stated: "Invoices go in tray 101."\nWrong: It chose skip.\nWanted: defer'
    with dspy.context(lm=hsi.model(teachable(example=example))):
        rule = proposer(name, {name: "One."}, [feedback]).splitlines()[-1]
    assert (rule.endswith(": answer defer."), example in rule) == (True, shown)
