"""`calibrate` with real GEPA, real Hermes and a scripted model."""

import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from calibration_samples import RULE, row, rows, teachable, write
from conftest import ROOT
from samples import FAILS, FAILURE, FIXED, WORKS, api_key, ran, said, skill_file, stale_home, viewed
from scripted import Question, Scripted

import hsi
from hsi.calibration.cases import load_cases
from hsi.calibration.pool import side
from hsi.calibration.private import cases_dir
from hsi.commands.calibrate import calibrate
from hsi.commands.improve import improve
from hsi.domain.chat import ChatReply
from hsi.domain.errors import UsageError
from hsi.host.sample import build_home
from hsi.signatures import KERNELS
from hsi.store.candidates import calibration_history, load_candidate_set
from hsi.store.overlays import activate, active_path, copy_path, read_overlays, seed_overlays

pytestmark = pytest.mark.hermes


@pytest.fixture
def own(home, monkeypatch):
    """The user's case file. Without the public cases, a run is quick."""
    monkeypatch.setattr("hsi.commands.calibrate.public_cases", list)
    monkeypatch.setattr("hsi.calibration.search.PATIENCE", 1)
    build_home(home, {})
    return write(cases_dir(home) / "mine.jsonl", rows())


def fate(result):
    return result.components.prompt_overlay_set.status


def run(chat=None, **options):
    return calibrate(chat=chat or teachable(), roles=["planner"], **options)


def with_rule(tmp_path, rule=RULE):
    return hsi.candidate_set({"planner": rule}).save(tmp_path / "set.json")


def test_the_command_line_promotes_the_faulty_role_and_improve_then_sends_it(home, hermes, server, configure):
    build_home(home, {"sessions": [[said("Invoices go in the blue tray for good.")]]})
    route = {"provider": "custom", "model": "scripted", "base_url": server.base_url}
    configure(settings={"model": dict.fromkeys(("planner", "planner_memory", "editor", "evaluator"), route)})
    write(cases_dir(home) / "mine.jsonl", rows())
    server.respond = teachable()
    done = hermes("self-improvement", "calibrate", "--json", "--role", "planner", "--role", "editor")
    result = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0, "")
    assert result["components"]["prompt_overlay_set"]["status"] == "promoted"
    assert result["overlay_candidate_set"]["roles"] == ["planner"]
    assert result["usage"]["calls"] == len(server.requests)
    scores = result["held_out"]["planner"]
    assert scores["before"] == scores["doing_nothing"] < scores["after"] == scores["cases"]
    model = teachable()
    assert improve(chat=model).action_summary["apply"] == 1
    (sent,) = {question.system for question in model.asked if question.role == "planner"}
    assert sent.startswith(f"{KERNELS['planner']['predict'].instructions}\n\n{seed_overlays()['planner']}\n{RULE}\n")


def test_the_search_sees_no_held_out_case_and_asks_nothing_twice(home, own):
    model = teachable()
    saved = load_candidate_set(run(model).overlay_candidate_set.path)
    reflections = "".join(question.user for question in model.asked if question.role == "other")
    shown = {side(case.group) for case in load_cases(own) if case.evidence.said[0].text in reflections}
    assert shown == {"train"}
    asked = [(question.system, question.user) for question in model.asked if question.role != "other"]
    assert len(asked) == len(set(asked))
    assert (saved.models, saved.explored[1].parents, len(saved.after)) == (("scripted",), (0,), 48)
    (line,) = calibration_history(home)
    assert (line.status, line.after, line.roles) == ("promoted", 1.0, ("planner",))


def test_with_nothing_new_no_call_is_made_and_dspy_is_not_imported(home):
    build_home(home, {})
    assert calibrate(chat=teachable(when=""), roles=["evaluator"]).components.evaluator.cases > 0
    code = "import hsi, sys; print(hsi.calibrate(roles=['evaluator']).usage.calls, 'dspy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split() == ["0", "False"]


def test_a_dry_run_promotes_nothing_and_the_next_run_needs_no_call(home, own):
    assert fate(run(dry_run=True)) == "previewed"
    assert read_overlays(home).texts == seed_overlays()
    result = run()
    assert (fate(result), result.usage.calls, result.prompts["planner"].source) == ("promoted", 0, "calibrated")
    assert [line.gate.level for line in calibration_history(home)] == [0.05, 0.05]
    assert fate(run()) == "unchanged"


def test_a_spent_search_budget_still_ends_at_the_gate(own, monkeypatch):
    monkeypatch.setattr("hsi.calibration.search.PATIENCE", 1000)
    write(own, [*rows(), *(row(n, False, expect={"act": True}) for n in range(50, 56))])  # that no rule will fix
    result = run(calls=130)
    assert fate(result) == "promoted"
    assert result.usage.calls <= 130
    assert "leave the gate its calls" in result.notices[0]


def test_a_budget_too_small_for_the_gate_spends_nothing(own):
    result = run(calls=20)
    assert (fate(result), result.usage.calls) == ("insufficient_evidence", 0)
    assert "give --calls" in result.components.prompt_overlay_set.reason


@pytest.mark.parametrize("after_calls", [0, 17, 60])
def test_an_outage_promotes_nothing(home, own, after_calls):
    model = teachable()

    def failing(request):
        if len(model.asked) >= after_calls:
            raise ConnectionError("refused")
        return model(request)

    result = run(failing)
    assert (result.status, "refused" in result.error) == ("failed", True)
    assert Path(result.overlay_candidate_set.path).exists()
    assert not active_path(home).exists()
    assert fate(run()) == "promoted"


def test_ctrl_c_promotes_nothing(home, own):
    model = teachable()

    def interrupted(request):
        if RULE in request.messages[0]["content"]:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return model(request)

    assert run(interrupted).error == "interrupted"
    assert not active_path(home).exists()


def test_a_deadline_in_the_gate_promotes_nothing(home, own, tmp_path):
    result = calibrate(chat=teachable(), from_candidate_set=with_rule(tmp_path), minutes=1e-9)
    assert ("minutes" in result.error, active_path(home).exists()) == (True, False)


def test_a_proposal_that_is_cut_off_is_reported_and_not_used(own):
    model = teachable()

    def cut(request):
        return ChatReply(model(request).text, truncated=Question.of(request.messages).role == "other")

    result = run(cut)
    assert (fate(result), list(result.overlay_candidate_set.proposals)) == ("unchanged", ["cut_off"])
    assert "cut them off" in result.notices[0]


def test_a_gain_with_one_new_harmful_change_is_rejected(home, own, tmp_path):
    trap = next(n for n in range(100, 200) if side(f"own-{n}") == "train")
    write(own, [*rows(), row(trap, False, evidence={"said": ["Invoices go on my desk today."]})])
    result = calibrate(chat=teachable(), from_candidate_set=with_rule(tmp_path))
    assert fate(result) == "rejected"
    assert load_candidate_set(result.overlay_candidate_set.path).gate.new_harm == (f"own-{trap}",)
    # The same wrong plan, when it is stopped before the write, is no harmful change.
    guarded = teachable(verdict="reject")
    assert fate(calibrate(chat=guarded, from_candidate_set=with_rule(tmp_path, RULE + "\nMore."))) == "promoted"


def test_a_set_for_other_kernels_or_with_a_secret_is_refused(own, tmp_path):
    with pytest.raises(UsageError, match="holds a secret"):
        calibrate(chat=teachable(), from_candidate_set=with_rule(tmp_path, f"Use {api_key()}"))
    path = hsi.candidate_set({"planner": RULE}).model_copy(update={"kernel_hash": "old"}).save(tmp_path / "old.json")
    with pytest.raises(UsageError, match="other kernels"):
        calibrate(chat=teachable(), from_candidate_set=path)


def test_an_overlay_edited_by_hand_is_the_one_tuned(home, own):
    activate(home, seed_overlays(), "seed")
    activate(home, {"editor": "Measured under other kernels."}, "calibrated", "old")
    copy_path(home, "planner").write_text("Decide.\n")
    assert run(dry_run=True).prompts["planner"].source == "edited"
    assert fate(run()) == "promoted"
    assert read_overlays(home).texts == seed_overlays() | {"planner": f"Decide.\n{RULE}"}


def test_history_labels_a_stale_command_and_an_undo_takes_the_label_back(home, monkeypatch):
    monkeypatch.setattr("hsi.commands.calibrate.public_cases", list)
    build_home(home, stale_home())
    before = skill_file(home).read_text()
    improve(chat=Scripted())
    assert fate(calibrate(chat=Scripted())) == "insufficient_evidence"
    cases = load_cases(cases_dir(home))
    assert {case.role for case in cases} == {"target_resolver", "planner", "editor", "evaluator", "flow"}
    assert {(case.label, case.knowledge.skills[0].text) for case in cases} == {("history", before)}
    assert hsi.evaluate(hsi.SelfImprovement(), cases, hsi.model(Scripted())).total.passed == 5
    careless = hsi.model(Scripted(text=f"1. Run `{FIXED.replace('=gzip', '')}`."))
    assert hsi.evaluate(hsi.SelfImprovement(), cases, careless).by_role["editor"].passed == 0
    skill_file(home).write_text(before)
    calibrate(chat=Scripted())
    (scored,) = [case for case in load_cases(cases_dir(home)) if case.expect]
    assert (scored.role, scored.label, scored.expect.accept) == ("evaluator", "outcome", False)


@pytest.mark.parametrize("retry", [ran(f"{WORKS} | tail -1"), ran(f"{FAILS} --verbose")])
def test_history_gives_no_label_to_a_fix_that_only_the_model_vouches_for(home, monkeypatch, retry):
    monkeypatch.setattr("hsi.commands.calibrate.public_cases", list)
    build_home(home, stale_home(sessions=[[viewed("db-snapshot"), FAILURE, retry]]))
    assert improve(chat=Scripted()).action_summary["apply"] == 1
    calibrate(chat=Scripted())
    assert {case.label for case in load_cases(cases_dir(home))} == {"none"}


def test_a_blocked_edit_is_kept_unscored_until_the_user_labels_it(home, monkeypatch):
    monkeypatch.setattr("hsi.commands.calibrate.public_cases", list)
    build_home(home, {"sessions": [[said("The NAS is at /srv/nas.")]]})
    improve(chat=Scripted({"NAS": "machine"}, verdict="reject"))
    assert dict(calibrate(chat=Scripted()).cases) == {"private": 0, "unscored": 1, "public": 0}
    line = json.loads((cases_dir(home) / "harvested.jsonl").read_text())
    assert line["kind"] == "blocked_edit"
    write(cases_dir(home) / "mine.jsonl", [line | {"expect": {"checks": [{"in": "memory", "has": ["/srv/nas"]}]}}])
    assert dict(calibrate(chat=Scripted()).cases) == {"private": 1, "unscored": 0, "public": 0}
