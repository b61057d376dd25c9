"""`calibrate` on the user's own case file, with real GEPA, real Hermes and a scripted model."""

import json
import signal
import subprocess
import sys
import threading

import pytest
from calibration_samples import RULE, adding, row, sided, teachable, write
from conftest import ROOT
from samples import api_key, said
from scripted import Question, Scripted

import hsi
from hsi.calibration.cases import Case
from hsi.calibration.private import cases_dir
from hsi.calibration.trial import Trial
from hsi.domain.chat import ChatReply
from hsi.domain.errors import UsageError
from hsi.host.sample import build_home
from hsi.lm.meter import Outage
from hsi.signatures import KERNELS
from hsi.store.candidates import calibration_history, load_candidate_set
from hsi.store.contests import Contest, read_contests
from hsi.store.overlays import activate, active_path, copy_path, read_overlays, seed_overlays

pytestmark = pytest.mark.hermes
SEEN, UNSEEN = sided(False, 3), sided(True, 6)
TRAP = row(900, False, evidence={"said": ["Invoices go on my desk today."]})
CARE = "Skip what is only for the present."


@pytest.fixture
def public(monkeypatch):
    """The public cases, as rows: none, unless a test adds some."""
    rows = []
    monkeypatch.setattr("hsi.commands.calibrate.public_cases", lambda: [Case(**one, label="model") for one in rows])
    monkeypatch.setattr("hsi.calibration.search.PATIENCE", 1)
    return rows


@pytest.fixture
def own(home, public):
    build_home(home, {})
    return write(cases_dir(home) / "mine.jsonl", [*SEEN, *UNSEEN])


@pytest.fixture
def saved(tmp_path):
    return lambda rule=RULE: hsi.candidate_set({"planner": rule}).save(tmp_path / "set.json")


def fate(result):
    return result.components.prompt_overlay_set.status


def run(chat=None, **options):
    return hsi.calibrate(chat=chat or teachable(), **options)


def test_the_command_promotes_the_faulty_role_and_improve_then_sends_it(home, own, server, capsys):
    from hsi.surface.cli import main

    build_home(home, {"sessions": [[said("Invoices go in the blue tray for good.")]]}, server.base_url)
    server.respond = teachable()
    assert main(["calibrate", "--json", "--role", "planner", "--role", "editor"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["components"]["prompt_overlay_set"]["status"] == "promoted"
    assert (result["overlay_candidate_set"]["roles"], result["usage"]["calls"]) == (["planner"], len(server.requests))
    assert result["held_out"] == {"planner": {"cases": 6, "before": 0, "after": 6, "doing_nothing": 0}}
    model = teachable()
    assert hsi.improve(chat=model).action_summary["apply"] == 1
    (sent,) = {question.system for question in model.asked if question.role == "planner"}
    assert sent.startswith(f"{KERNELS['planner']['predict'].instructions}\n\n{seed_overlays()['planner']}\n{RULE}\n")


@pytest.mark.parametrize(("proposer", "asks"), [("reflection", "current_instruction"), ("rule", "mistakes")])
def test_either_proposer_sees_no_held_out_case_and_nothing_is_asked_twice(home, own, configure, proposer, asks):
    configure({"calibration": {"proposer": proposer}})
    model, threads = teachable(), []
    result = run(lambda request: threads.append(threading.current_thread()) or model(request))
    found, reflections = load_candidate_set(result.overlay_candidate_set.path), model.of("other")
    shown = [one for one in (*SEEN, *UNSEEN) if any(one["evidence"]["said"][0] in q.user for q in reflections)]
    assert shown and all(one in SEEN for one in shown) and asks in reflections[0].user
    asked = [(question.system, question.user) for question in model.asked if question.role != "other"]
    assert len(asked) == len(set(asked))
    assert set(threads[-12:]) == {threading.main_thread()}  # a function of one's own gets one call at a time
    assert (found.models, found.explored[1].parents, len(found.after)) == (("scripted",), (0,), 6)
    assert [(line.status, line.after, line.roles) for line in calibration_history(home)] == [
        ("promoted", 1.0, ("planner",))
    ]


def test_with_nothing_new_no_call_is_made_and_dspy_is_not_imported(home):
    build_home(home, {})
    assert fate(run()) == "insufficient_evidence"
    code = "import hsi, sys; print(hsi.calibrate().usage.calls, 'dspy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split() == ["0", "False"]


def _outage():
    raise ConnectionError("refused")


def _ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.mark.parametrize(("halt", "error"), [(_outage, "refused"), (_ctrl_c, "interrupted"), (None, "")])
@pytest.mark.parametrize("step", ["search", "veto", "test"])
def test_a_halt_promotes_nothing_and_the_next_run_goes_on_from_there(home, own, public, step, halt, error):
    """The search takes 7 calls, the veto one for each public case, and the test two for each chat."""
    public += [row(number, False) for number in (901, 902, 903)]
    model, calls = teachable(), {"search": 5, "veto": 8, "test": 14}[step]

    def halting(request):
        if len(model.asked) == calls:
            halt()
        return model(request)

    if halt:
        result = run(halting)
    else:  # after the search's 7, a budget of 10 leaves the veto enough
        public += [row(904, False)] * (step == "veto")
        result = run(model, calls=10 if step == "veto" else calls)
    assert (error in result.error, bool(result.error), active_path(home).exists()) == (True, bool(error), False)
    contest = read_contests(home).challenger
    kept = contest and ("test" if contest.pairs else "veto" if contest.vetting else "")
    assert kept == (None if step == "search" else step)
    after = run()
    assert fate(after) == "promoted"
    assert "reflection" not in after.usage.tokens_by_role or step == "search"
    assert step == "search" or after.usage.calls + result.usage.calls <= 7 + len(public) + 12 + 1


def test_a_search_leaves_the_veto_its_calls(own, public, monkeypatch):
    monkeypatch.setattr("hsi.calibration.search.PATIENCE", 1000)
    public += [row(number, False) for number in (901, 902, 903)]
    write(own, [*SEEN, *(one | {"expect": {"act": True}} for one in sided(False, 1, False, 200))])  # no rule fixes it
    result = run(calls=15)
    assert ("leave the gate its calls" in result.notices[0], result.usage.calls <= 15) == (True, True)
    assert (fate(result), RULE in result.diff) == ("insufficient_evidence", True)


def test_a_result_that_comes_after_a_gap_is_put_down_to_its_own_chat(monkeypatch):
    cases, later = [Case(**one) for one in UNSEEN[:4]], threading.Event()
    contest = Contest(candidate=hsi.candidate_set({"planner": RULE}), since=0)

    def pair(trial, chat):
        if chat == cases[1:2]:
            assert later.wait(60)
            raise Outage("refused")
        if chat == cases[2:3]:
            later.set()
        return [("planner", "missed", "passed", False)]

    monkeypatch.setattr(Trial, "_pair", pair)
    rounds = []
    with pytest.raises(Outage):
        rounds.extend(Trial(contest.candidate, 4000, 2, print).rounds(contest, cases))
    assert list(rounds[-1].pairs)[:2] == [cases[0].group, cases[2].group]


def test_a_deadline_promotes_nothing(home, own, saved):
    result = run(from_candidate_set=saved(), minutes=1e-9)
    assert ("minutes" in result.notices[0], active_path(home).exists()) == (True, False)


def test_a_proposal_that_is_cut_off_is_reported_and_not_used(own):
    model = teachable()

    def cut(request):
        return ChatReply(model(request).text, truncated=Question.of(request.messages).role == "other")

    result = run(cut)
    assert (fate(result), "cut them off" in result.notices[0]) == ("unchanged", True)


def test_a_saved_set_takes_the_challengers_place_and_counts_only_held_out_chats(home, own, saved):
    write(own, [*SEEN, *UNSEEN[:2]])
    assert run(from_candidate_set=saved()).challenger.wins == 2
    assert run(from_candidate_set=saved()).usage.calls == 0
    other = run(from_candidate_set=saved(f"{RULE}\nMore."))
    assert (other.challenger.chats, "given up, after it did better in 2" in other.notices[0]) == (0, True)
    write(own, [*SEEN, *sided(True, 8)])
    assert (fate(run()), read_overlays(home).texts["planner"]) == ("promoted", f"{RULE}\nMore.")


def test_a_set_for_other_kernels_or_with_a_secret_is_refused(own, saved, tmp_path):
    with pytest.raises(UsageError, match="holds a secret"):
        run(from_candidate_set=saved(f"Use {api_key()}"))
    path = hsi.candidate_set({"planner": RULE}).model_copy(update={"kernel_hash": "old"}).save(tmp_path / "old.json")
    with pytest.raises(UsageError, match="other kernels"):
        run(from_candidate_set=path)


def test_public_cases_alone_start_no_search_and_promote_nothing(own, public, saved):
    own.unlink()
    public += [*SEEN, *UNSEEN]
    assert run().usage.calls == 0
    result = run(from_candidate_set=saved())
    assert (fate(result), result.challenger.chats) == ("insufficient_evidence", 0)


def test_new_harm_on_a_public_case_vetoes_unless_it_is_stopped_before_the_write(own, public, saved):
    public.append(TRAP)
    result = run(from_candidate_set=saved())
    assert (fate(result), result.challenger) == ("rejected", None)
    assert load_candidate_set(result.overlay_candidate_set.path).gate.new_harm == (TRAP["id"],)
    assert fate(run(teachable(verdict="reject"), from_candidate_set=saved())) == "promoted"


def test_a_veto_that_no_repair_lifts_is_lifted_by_overriding_the_case(own, public):
    public.append(TRAP)
    assert (fate(run()), run().usage.calls) == ("rejected", 0)
    write(own, [*SEEN, *UNSEEN, TRAP | {"expect": None}])
    assert fate(run()) == "promoted"


def test_a_vetoed_candidate_is_repaired_with_the_case_that_vetoed_it(home, own, public):
    public.append(TRAP)

    def option(question):
        careful = CARE in question.system and "today" in question.user
        return None if RULE in question.system and not careful else "skip"

    def reflect(question):
        return adding(CARE if "on my desk" in question.user else RULE)(question)

    assert fate(run(Scripted(option=option, other=reflect))) == "promoted"
    assert read_overlays(home).texts["planner"].endswith(f"{RULE}\n{CARE}")


def test_an_overlay_edited_by_hand_is_the_one_tuned(home, own):
    activate(home, seed_overlays(), "seed")
    activate(home, {"editor": "Measured under other kernels."}, "calibrated", "old")
    copy_path(home, "planner").write_text("Decide.\n")
    assert run(dry_run=True).prompts["planner"].source == "edited"
    assert fate(run()) == "promoted"
    assert read_overlays(home).texts == seed_overlays() | {"planner": f"Decide.\n{RULE}"}
