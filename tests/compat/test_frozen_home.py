"""A home as release 0.1.0 left it, after seven changes, a preview, a calibration and a run that died."""

import json
import pkgutil
import re
import shutil
import time
from pathlib import Path

import pytest
from calibration_samples import RULE, teachable
from internals import FORMATS, add_chat, is_untouched, main, read_events
from samples import entries, stores
from scripted import Scripted

import hsi

pytestmark = pytest.mark.hermes

FROZEN = Path(__file__).with_name("frozen")
STATE = FROZEN / "home" / "self-improvement"
PLACEHOLDER = b"/home/user/.hermes"
LEFT_AT = 1_748_863_800
METRIC = "Always use metric units."  # previewed, then written by the run that died before it could record it


def records(path):
    return path.read_bytes().splitlines() if path.suffix == ".jsonl" else [path.read_bytes()]


def parsed(path):
    return [json.loads(record) for record in records(path)]


EPISODES = {episode["id"]: episode for episode in parsed(STATE / "ledgers/episodes.jsonl")}
(INTENT,) = parsed(STATE / "ledgers/intent.json")
(PREVIEW,) = [path.name for path in STATE.glob("runs/*-improve.json") if parsed(path)[0]["dry_run"]]


@pytest.fixture
def state(home):
    shutil.copytree(FROZEN / "home", home, dirs_exist_ok=True)
    for path in (home / "self-improvement").rglob("*.json*"):
        path.write_bytes(path.read_bytes().replace(PLACEHOLDER, home.as_posix().encode()))
    for chat in parsed(FROZEN / "chats.jsonl"):  # state.db is Hermes's, so the installed Hermes writes it
        add_chat(home, **chat)
    return home / "self-improvement"


@pytest.fixture
def same_day(monkeypatch):
    """So that the chats are still in the window, and no artifact has expired."""
    real, since = time.time, time.time() - LEFT_AT
    monkeypatch.setattr(time, "time", lambda: real() - since)


@pytest.mark.parametrize("pattern", FORMATS)
def test_every_record_is_read(pattern):
    """One by one, since the commands make a derived file afresh when they cannot read it."""
    found = [record for path in STATE.glob(pattern) for record in records(path)]
    assert found
    for record in found:
        pkgutil.resolve_name(FORMATS[pattern]).model_validate_json(record)


def test_every_event_of_the_journal_is_read():
    (path,) = STATE.glob("state/*.jsonl")
    events = list(read_events(FROZEN / "home", 0))
    assert (events, len({event["type"] for event in events})) == (parsed(path), 7)


@pytest.mark.parametrize("name", ["harvested.jsonl", "mine.jsonl"])
def test_every_case_is_read(name):
    path = STATE / "evaluator/runtime-eval-cases" / name
    assert [case.id for case in hsi.load_cases(path)] == [case["id"] for case in parsed(path)]


def test_status_shows_the_changes_the_waiting_fact_and_the_edited_overlay(state, same_day):
    status = hsi.status()
    assert (status.changes, len(EPISODES)) == (7, 7)
    assert status.waiting_facts == ("“The NAS is at /srv/nas.”",)
    assert (status.last_run.status, status.health.findings) == ("ok", 2)
    assert status.prompts["editor"].source == "edited"
    assert [warning for warning in status.warnings if str(state) in warning] == []


@pytest.mark.parametrize("clock", ["same_day", "today"])
def test_report_shows_every_change_as_it_was_shown_then(state, clock, request):
    if clock == "same_day":
        request.getfixturevalue(clock)
    (then,) = parsed(STATE / "cache/report.json")
    now = hsi.report(since_hours=999_999).model_dump(mode="json")

    def shown(report):
        return (
            {c["id"]: (c["at"], c["kind"], c["target"], c["diff"]) for c in report["changes"]},
            [run["id"] for run in report["runs"]],
            [(line["status"], line["before"], line["after"]) for line in report["calibrations"]],
        )

    assert shown(now) == shown(then)
    assert (shown(now)[0].keys(), now["notices"]) == (EPISODES.keys(), [])
    assert (now["verdicts"]["held"] > 0, now["verdicts"]["reverted"]) == (True, 1)
    assert {f["id"] for f in now["health"]["findings"]} >= {f["id"] for f in then["health"]["findings"]}


def test_the_preview_applies(home, state):
    (state / "ledgers/intent.json").unlink()  # as things stood before the run that died
    (home / "memories/USER.md").write_text("Prefers short answers.")
    result = hsi.improve(from_run=state / "runs" / PREVIEW)
    assert (result.action_summary["apply"], result.usage.calls) == (1, 0)
    assert (entries(home, "user"), hsi.status().changes) == (["Prefers short answers.", METRIC], 8)


def test_the_next_run_records_the_write_of_the_one_that_died_and_only_appends(state):
    hsi.improve(chat=Scripted())
    ledger = state / "ledgers/episodes.jsonl"
    assert ledger.read_bytes().startswith((STATE / "ledgers/episodes.jsonl").read_bytes())
    assert [episode["id"] for episode in parsed(ledger)][:8] == [*EPISODES, INTENT["id"]]
    assert not (state / "ledgers/intent.json").exists()


def test_chats_that_were_reviewed_are_read_once_more_and_what_they_yield_waits_in_the_inbox(home, state, same_day):
    model = Scripted({"24-hour": {"text": "Wants times like 18:00."}})
    before, result = entries(home, "user"), hsi.improve(chat=model)
    (waiting,) = [decision for decision in result.decisions if decision.lesson == "Wants times like 18:00."]
    assert (waiting.bucket, waiting.inbox, "earlier release" in waiting.reason) == ("defer", True, True)
    assert (entries(home, "user"), result.changed_skills) == (before, ())
    assert any("+Wants times like 18:00." in need.diff for need in hsi.status().inbox)
    assert hsi.improve(chat=model).usage.calls == 0


def test_the_fact_that_waited_is_written_once_there_is_room(home, state, configure):
    configure(memory={"memory_char_limit": 2000})
    hsi.improve(chat=Scripted({"NAS": "machine"}))  # its chat has left the window
    assert "The NAS is at /srv/nas." in entries(home)


def test_the_lesson_that_the_user_undid_does_not_return(home, state, same_day):
    (state / "evidence/reviewed.json").unlink()  # so that its chat is read again
    result = hsi.improve(chat=Scripted({"24-hour": "user"}))
    assert any("24-hour" in decision.evidence for decision in result.decisions)
    assert not any("24-hour" in entry for entry in entries(home, "user"))


def test_the_cron_scripts_are_still_ours_and_their_commands_run(state, server, configure, monkeypatch, capsys):
    server.respond = Scripted()
    model = {"provider": "custom", "default": "local", "base_url": server.base_url, "api_key": "none"}
    configure(model=model | {"context_length": 128_000})
    monkeypatch.setattr("hsi.commands.calibrate.public_cases", list)
    shutil.rmtree(state / "evaluator/runtime-eval-cases")  # or `calibrate` would search for minutes
    scripts = [path.read_text() for path in (FROZEN / "home/scripts").iterdir()]
    assert all(map(is_untouched, scripts))
    steps = {step for script in scripts for step in re.findall(r"self-improvement (.*) \|\|", script)}
    assert {step.split()[0] for step in steps} == {"status", "improve", "report", "calibrate"}
    for step in sorted(steps):
        assert main(step.split()) == 0, capsys.readouterr()


def test_a_field_that_this_release_does_not_know_stops_a_preview_too(home, state):
    ledger = state / "ledgers/episodes.jsonl"
    lines = records(ledger)
    lines[2] = lines[2].replace(b'"fragment":', b'"dropped":')
    ledger.write_bytes(b"\n".join([*lines, b""]))
    before = stores(home), ledger.read_bytes()
    with pytest.raises(hsi.HsiError, match=r"episodes\.jsonl, line 3, .*dropped"):
        hsi.improve(from_run=state / "runs" / PREVIEW)
    assert (stores(home), ledger.read_bytes()) == before
    assert hsi.status().changes == len(hsi.report(since_hours=999_999).changes) == 6


def test_the_candidate_set_opens_and_says_why_it_does_not_fit(state):
    (path,) = state.glob("evaluator/prompt-candidate-sets/*.json")
    today = hsi.candidate_set({}).kernel_hash
    path.write_bytes(path.read_bytes().replace(today.encode(), b"0" * 16))  # in case the kernels are still the same
    model = Scripted()
    with pytest.raises(hsi.HsiError, match=f"other kernels .*this release has {today}.*run `calibrate`"):
        hsi.calibrate(from_candidate_set=path, chat=model)
    assert model.asked == []


def test_calibrate_starts_from_the_old_cases_and_the_edited_overlay_and_tests_no_chat_twice(state, monkeypatch):
    monkeypatch.setattr("hsi.commands.calibrate.public_cases", list)
    monkeypatch.setattr("hsi.calibration.pool.MAX_VALIDATION", 6)
    history = (state / "ledgers/calibrations.jsonl").read_bytes()
    result = hsi.calibrate(chat=teachable(), roles=["planner"], dry_run=True)
    assert "other kernels" in result.notices[0]
    assert (result.prompts["editor"].source, result.cases.private >= 48) == ("edited", True)
    assert result.challenger.changes == (f"When deciding what to keep, add: {RULE}",)
    found = parsed(Path(result.overlay_candidate_set.path))[0]
    assert found["overlays"]["editor"] == (STATE / "evaluator/overlays/editor.md").read_text().strip()
    assert set(json.loads(history)["gate"]["groups"]).isdisjoint(found["gate"]["groups"])
    assert (state / "ledgers/calibrations.jsonl").read_bytes().startswith(history)
