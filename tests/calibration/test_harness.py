"""`hsi eval`, which needs no Hermes."""

import json

import pytest
from calibration_samples import RULE, row, rows, teachable, write
from samples import stale_home
from scripted import Scripted

import hsi
from hsi.commands.evaluate import run_eval
from hsi.domain.errors import UsageError
from hsi.surface.cli import main


@pytest.fixture
def path(tmp_path):
    (tmp_path / "planner.md").write_text(RULE)
    return write(tmp_path / "cases.jsonl", rows(9))


def test_it_records_through_litellm_replays_and_sets_the_exit_status(path, tmp_path, server, capsys):
    server.respond, replies = teachable(), str(tmp_path / "replies.txt")
    assert main(["eval", str(path), "--model", "m", "--base-url", server.base_url, "--record", replies, "--json"]) == 0
    total = json.loads(capsys.readouterr().out)["report"]["total"]
    assert (total["passed"], total["missed"], total["doing_nothing"], total["tokens"]) == (3, 6, 3, 9 * 120)
    assert main(["eval", str(path), "--replay", replies, "--fail-under", "50"]) == 1
    shown = capsys.readouterr()
    assert ("3/9 33%" in shown.out, "under 50%" in shown.err, len(server.requests)) == (True, True, 9)


def test_two_overlay_sets_are_compared_pair_by_pair(path, tmp_path):
    result = run_eval([path], model=teachable("Invoices go|desk 100"), compare=str(tmp_path), max_harmful=0)
    pairs = result.comparison
    assert (pairs.wins, pairs.losses, pairs.p_value, pairs.new_harm) == (6, 1, 8 / 128, ("own-0",))
    assert (result.status, result.report.total.harmful) == ("failed", 1)


def test_a_scenario_runs_the_steps_of_improve(tmp_path):
    expect = {"checks": [{"in": "skill:db-snapshot", "has": ["--compress=gzip"], "lacks": ["--gzip"]}]}
    lines = [stale_home(id="fix", expect=expect), stale_home(id="leave", expect={"unchanged": True})]
    report = run_eval([write(tmp_path / "s.jsonl", [*lines, row(1, expect=None)])], model=Scripted()).report
    assert ([row.result for row in report.rows], report.unscored) == (["passed", "harmful"], 1)


def test_a_set_from_an_earlier_release_is_said_not_to_fit(path, tmp_path):
    old = hsi.candidate_set({"planner": RULE}).model_copy(update={"kernel_hash": "old"}).save(tmp_path / "old.json")
    with pytest.raises(UsageError, match="other kernels"):
        run_eval([path], model=teachable(), overlays=str(old))


def test_one_failed_call_is_an_error_and_a_dead_model_ends_the_run(path):
    def failing_on(piece):
        def chat(request):
            if piece in request.messages[-1]["content"]:
                raise TimeoutError("timed out")
            return teachable()(request)

        return run_eval([path], model=chat)

    once, dead = failing_on("tray 101"), failing_on("")
    assert (once.status, once.report.total.errors, once.report.total.missed) == ("ok", 1, 5)
    assert (dead.status, len(dead.report.rows), "timed out" in dead.error) == ("failed", 3, True)


@pytest.mark.parametrize(
    ("options", "problem"),
    [({}, "name a model"), ({"overlays": "absent.md"}, "holds no overlay"), ({"roles": ["editor"]}, "no labelled")],
)
def test_wrong_usage_is_explained(path, options, problem):
    with pytest.raises(UsageError, match=problem):
        run_eval([path], **options)
