"""`improve` with a history, a program or a model of the user's own. Hermes itself writes the files."""

import json
import os
import time
from contextlib import closing

import dspy
import pytest
from samples import FIXED, OLD, STUMBLE, ago, api_key, entries, said, shown, skill, skill_file, stale_home
from scripted import Scripted, replacing

import hsi
from hsi.host.history.sessions import read_sessions
from hsi.host.sample import add_chat, build_home
from hsi.sources.chats import transcript
from hsi.store.ledger import Ledger
from hsi.store.reviewed import read_reviewed
from hsi.surface.cli import main

pytestmark = pytest.mark.hermes
METRIC, TABS, OSLO, ROME = "I use metric units.", "I indent with tabs.", "I live in Oslo.", "I live in Rome."


def model(**answers):
    return Scripted({"I ": "user"}, **answers)


def chat(*texts, days=None):
    return hsi.Transcript.from_messages(map(said, texts), at=days and ago(days))


def heard(history, **options):
    """The user's words that a run put to the model as new."""
    hsi.improve(history=history, chat=(scripted := model()), **options)
    turns = (turn for asked in scripted.of("FindLessons") for turns in asked.turns() for turn in turns)
    return [text for _, label, text in turns if label.startswith("user")]


def save(path, *chats):
    path.write_text("".join(json.dumps({"messages": list(map(said, texts))}) + "\n" for texts in chats))
    return path


def export(home, path):
    """What `hermes sessions export` writes, without the seconds that Hermes takes to start."""
    from hermes_state import SessionDB

    with closing(SessionDB(home / "state.db")) as db:
        path.write_text("".join(json.dumps(session) + "\n" for session in db.export_all()))
    return path


def as_stored(home):
    return {one.id: transcript(one, [], one.events).in_time() for one in read_sessions(home, 0)}


def test_an_export_reads_as_state_db_does_and_teaches_another_home(home, hermes, server, tmp_path):
    from hermes_state import SessionDB

    build_home(old := tmp_path / "old", stale_home(folders=["/srv/app"]), until=ago(400))
    add_chat(old, [said(TABS)], at=ago(300), source="cron")
    first = add_chat(old, [said(METRIC)], at=ago(200))
    with closing(SessionDB(old / "state.db")) as db:
        db.end_session(first, "compression")
        db.create_session("rest", "cli", parent_session_id=first)
    add_chat(old, [said(METRIC), said("[CONTEXT COMPACTION] Units."), said("Go on.")], at=ago(199), session_id="rest")
    assert hermes("sessions", "export", path := tmp_path / "all.jsonl", env={"HERMES_HOME": str(old)}).returncode == 0
    assert {one.id: one for one in hsi.read_transcripts(path)} == as_stored(old)

    build_home(home, {"skills": [skill()]}, server.base_url, settings={"review": "risky"})
    os.utime(skill_file(home), (ago(500), ago(500)))
    server.respond = model()
    assert main(["improve", "--history", str(path)]) == 0
    assert (entries(home, "user"), FIXED in skill_file(home).read_text()) == ([METRIC], True)
    assert (heard(path), read_reviewed(home).waiting) == ([], ())


def test_trajectories_are_the_owners_only_by_a_flag_and_one_chat_with_state_dbs(home, server, tmp_path, monkeypatch):
    from hermes_state import SessionDB
    from run_agent import AIAgent

    build_home(home, {}, server.base_url)
    monkeypatch.chdir(tmp_path)
    calls = [{"name": "skill_view", "arguments": {"name": "nope"}}, {"name": "skills_list"}]
    replies = iter([{"content": "Looking.", "tool_calls": calls}, "Noted.", "Noted too."])
    server.respond = lambda body: next(replies, "ok")
    options = {"provider": "custom", "api_key": "none", "model": "local", "enabled_toolsets": ["skills"]}
    with closing(SessionDB(home / "state.db")) as db:
        agent = AIAgent(base_url=server.base_url, quiet_mode=True, save_trajectories=True, session_db=db, **options)
        with closing(agent):
            agent.run_conversation(TABS, conversation_history=agent.run_conversation(METRIC)["messages"])
    path = tmp_path / "trajectory_samples.jsonl"
    [stored], [read] = as_stored(home).values(), hsi.read_transcripts(path, own_prompts=True)
    assert [turn.failed for turn in read.turns if turn.tool] == [True, False]
    assert [dict(turn, at=0) for turn in read.turns] == [dict(turn, at=0) for turn in stored.turns]
    assert heard(path, own_prompts=True, dry_run=True) == [METRIC, TABS]

    (home / "state.db").unlink()
    result = hsi.improve(history=path, chat=model())
    assert (entries(home, "user"), "add --own-prompts" in shown(result)) == ([], True)
    assert heard(path, own_prompts=True) == [METRIC, TABS]
    assert hsi.improve(history=path, chat=model()).usage.calls == 0


def test_a_chat_is_read_once_though_its_file_is_renamed_grows_or_is_an_older_copy(home, tmp_path):
    build_home(home, {})
    first = save(tmp_path / "a.jsonl", ["Hi.", METRIC], ["Hi.", OSLO])
    assert heard([first, first]) == ["Hi.", METRIC, "Hi.", OSLO]
    assert heard(first.rename(tmp_path / "b.jsonl")) == []
    assert heard(save(first, ["New."], ["Hi.", METRIC, TABS], ["Hi.", OSLO])) == ["New.", TABS]
    assert heard([tmp_path / "b.jsonl", first, chat("Hi.", METRIC, TABS)]) == []
    assert entries(home, "user") == [METRIC, OSLO, TABS]


def test_chats_that_state_db_has_too_are_read_once_at_any_age(home, tmp_path, monkeypatch):
    build_home(home, {})
    for text, days in ((OSLO, 400), (METRIC, 2)):
        add_chat(home, [said(text)], at=ago(days))
    assert heard(None) == [METRIC]
    add_chat(home, [said(TABS)], at=ago(1))
    files = [export(home, tmp_path / "export.jsonl"), save(tmp_path / "plain.jsonl", [OSLO], [METRIC], [TABS])]
    assert heard(files) == [OSLO, TABS]
    later = ago(-200)
    monkeypatch.setattr(time, "time", lambda: later)
    assert (heard(None), heard(files)) == ([], [])
    (home / "state.db").unlink()
    assert heard(files[0]) == []


def test_the_budget_holds_and_the_run_says_what_is_left(home):
    build_home(home, {}, settings={"budget": {"tokens": 2000}})
    texts = [f"Chat {number}. " + "word " * 400 for number in range(5)]
    chats = [chat(text, days=100 - number) for number, text in enumerate(texts)][::-1]
    result = hsi.improve(history=iter(chats), chat=model())
    assert (result.backlog, "3 chat(s); give it again" in shown(result)) == (3, True)
    assert [[text[:6] for text in heard(chats)] for _ in range(3)] == [["Chat 2", "Chat 3"], ["Chat 4"], []]


def test_a_preview_uses_nothing_up_until_it_is_applied(home):
    build_home(home, {})
    assert heard([chat(METRIC)], dry_run=True) == [METRIC]
    hsi.improve(from_run=hsi.improve(history=[chat(METRIC)], chat=model(), dry_run=True).artifact_path)
    assert (entries(home, "user"), heard([chat(METRIC)])) == ([METRIC], [])


@pytest.mark.parametrize("days", [None, 400, 3])
def test_an_old_chat_overrules_no_entry_that_may_be_newer(home, days):
    build_home(home, {"user": [OSLO]})
    result = hsi.improve(history=[chat(ROME, days=days)], chat=model(WriteEntry=replacing("I live")))
    assert (entries(home, "user"), [d.target for d in result.decisions if d.inbox]) == ([OSLO], ["user"])


def test_a_chat_that_is_surely_newer_does_and_the_latest_word_wins(home):
    build_home(home, {"user": [OSLO]})
    os.utime(home / "memories/USER.md", (ago(500), ago(500)))
    chats = [chat("I live in Bern.", days=100), chat(ROME, days=400)]
    hsi.improve(history=chats, chat=model(WriteEntry=replacing("I live")))
    assert entries(home, "user") == ["I live in Bern."]


@pytest.mark.parametrize("trusted", [True, False])
def test_an_old_chat_replaces_no_line_of_a_newer_skill(home, server, tmp_path, trusted):
    add_chat(tmp_path, STUMBLE, at=ago(400))
    build_home(home, {"skills": [skill()]}, server.base_url)
    server.respond = Scripted(trusted=trusted)
    result = hsi.improve(history=export(tmp_path, tmp_path / "export.jsonl"))
    assert OLD in skill_file(home).read_text()
    assert "skill db-snapshot may be newer than this chat" in [d.reason for d in result.decisions if d.inbox]


@pytest.mark.parametrize("days", [None, 400])
def test_an_old_chat_brings_back_nothing_that_was_deleted(home, days):
    build_home(home, {})
    add = {"role": "tool", "name": "memory", "args": {"action": "add", "content": TABS}, "result": {"success": True}}
    add_chat(home, [add], at=ago(100))
    hsi.improve(history=[chat("Hi.", METRIC, days=50)], chat=model())
    (home / "memories/USER.md").write_text("")
    result = hsi.improve(history=[chat(METRIC, days=days), chat(TABS, days=days)], chat=model())
    assert (entries(home, "user"), sum("was deleted" in d.reason for d in result.decisions)) == ([], 2)


def test_an_old_lesson_that_cannot_be_written_yet_does_not_age_out(home, configure):
    build_home(home, {})
    configure(memory={"user_profile_enabled": False})
    hsi.improve(history=[chat(METRIC, days=400)], chat=model())
    heard([chat("Hi.")])
    configure(memory={})
    assert (heard(None), entries(home, "user")) == ([], [METRIC])


def test_a_source_of_ones_own_is_redacted_and_a_wrong_one_is_named(home):
    build_home(home, {})
    tickets = [hsi.Transcript(turns=[hsi.Turn(speaker="user", text=text)]) for text in (f"Key {api_key()}", METRIC)]
    words = heard(iter(tickets))
    assert (len(words), api_key() in str(words), heard(tickets)) == (2, False, [])
    with pytest.raises(hsi.HsiError, match="takes paths and Transcripts"):
        hsi.improve(history=[[said(METRIC)]], chat=model())


def test_a_program_of_ones_own_runs_as_it_is_on_any_dspy_lm(home, server):
    build_home(home, {"sessions": [[said(METRIC)], [said(TABS)]]})
    server.respond = scripted = model()
    program = hsi.SelfImprovement(
        {"planner": "Be bold."}, guards=[lambda change, _: "no tabs" * ("tabs" in change.diff)]
    )
    lm = dspy.LM("openai/local", api_base=server.base_url, api_key="none", cache=False)
    program.editor.set_lm(lm.copy())  # whose calls count too
    result = hsi.improve(program=program, chat=lm)
    assert (entries(home, "user"), result.decisions[-1].reason) == ([METRIC], "no tabs")
    assert (result.usage.calls, "Be bold." in scripted.of("PlanChange")[0].system) == (len(server.requests), True)
    assert (result.prompts["planner"].source, result.prompts["editor"].source) == ("edited", "seed")
    assert Ledger(home).episodes()[0].prompts["planner"] == result.prompts["planner"].hash
    with pytest.raises(hsi.HsiError, match="`program` takes"):
        hsi.improve(program=hsi.SelfImprovement)


def test_its_guards_hold_for_verified_fixes_and_its_evaluator_earns_its_own_trust(home, server):
    build_home(home, stale_home(), server.base_url)
    server.respond = Scripted()
    assert hsi.improve(dry_run=True).action_summary["apply"] == 1
    lenient = {"evaluator": lambda *given: dspy.Prediction(verdict="accept"), "guards": [lambda *given: "frozen"]}
    result = hsi.improve(program=hsi.SelfImprovement(**lenient))
    assert (OLD in skill_file(home).read_text(), "did not pass the trust check" in shown(result)) == (True, True)
