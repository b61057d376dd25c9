"""A run that is killed, or gets no answer, keeps what it paid for and lets nothing age out."""

import signal
import subprocess
import sys
import threading
import time

import pytest
from conftest import ROOT
from samples import BUILD_BOX, ago, entries, said
from scripted import Question, Scripted
from test_library import TWINS

from hsi.commands.improve import improve
from hsi.host.sample import add_chat, build_home
from hsi.lm.meter import Outage
from hsi.modules.digest import MAX_CHATS_A_CALL
from hsi.observe import journal
from hsi.store.lessons import read_lessons

pytestmark = pytest.mark.hermes
WISH = "Always use the 24-hour clock."


def turns_read(model):
    return [text for question in model.of("FindLessons") for turns in question.turns() for *_, text in turns]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_keeps_every_answer_even_those_that_overtook_a_slow_call(home, server, how):
    texts = [*(f"Chat {number}." for number in range(3 * MAX_CHATS_A_CALL - 1)), WISH]
    slow = texts[MAX_CHATS_A_CALL : 2 * MAX_CHATS_A_CALL]
    build_home(home, {"sessions": [[said(text)] for text in texts]}, server.base_url, "fake")
    model, hanging = Scripted({"clock": "user"}), threading.Event()

    def respond(body):
        if slow[0] not in body["messages"][-1]["content"]:
            return model(body)
        hanging.set()
        return {"hang": True}

    server.respond = respond
    child = subprocess.Popen(
        [sys.executable, "-m", "hsi", "improve"],
        cwd=ROOT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    )
    try:
        assert hanging.wait(200)
        deadline = time.monotonic() + 30
        while not read_lessons(home).waiting and time.monotonic() < deadline:
            time.sleep(0.05)
        child.send_signal(how)
        assert child.wait(30) == (1 if how == signal.SIGINT else -how)
    finally:
        child.kill()
    again = Scripted()
    improve(chat=again)
    assert (turns_read(again), entries(home, "user")) == (slow, [WISH])


def failing(error, kernel=None, model=None):
    def chat(request):
        if kernel in (None, Question.of(request.messages).kernel):
            raise error
        return model(request)

    return chat


def test_entries_that_were_reviewed_before_ctrl_c_are_not_paid_for_again(home):
    build_home(home, {"memory": [BUILD_BOX], "skills": TWINS})
    model = Scripted()
    with pytest.raises(KeyboardInterrupt):
        improve(chat=failing(KeyboardInterrupt(), "PlanChange", model))
    improve(chat=model)
    assert len(model.of("ReviewEntries")) == 1


def an_outage(configure):
    assert improve(chat=failing(Outage("down"))).status == "failed"


def ctrl_c(configure):
    with pytest.raises(KeyboardInterrupt):
        improve(chat=failing(KeyboardInterrupt()))


def calls_for_reading_only(configure):
    configure({"budget": {"calls": 1}})
    assert improve(chat=Scripted({"clock": "user"})).backlog


@pytest.mark.parametrize("stop", [an_outage, ctrl_c, calls_for_reading_only])
@pytest.mark.parametrize("kept_in", ["state.db", "journal"])
def test_nothing_ages_out_while_it_waits(home, configure, monkeypatch, stop, kept_in):
    build_home(home, {})
    if kept_in == "journal":
        journal.append(home, "user_turn", "lost", {"text": WISH, "platform": "cli"})
    else:
        add_chat(home, [said(WISH)], at=ago(5))
    stop(configure)
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 200 * 86_400)
    configure({"budget": {"calls": 0}})
    assert improve(chat=Scripted()).backlog == 1
    configure({})
    improve(chat=Scripted({"clock": "user"}))
    assert entries(home, "user") == [WISH]


@pytest.mark.parametrize("content", [b"\0" * 4096, b"12345\n", b"SQLite format 3\0" + b"\xff" * 200])
def test_a_damaged_lock_file_stops_nothing(home, content):
    build_home(home, {"sessions": [[said(WISH)]]})
    lock = home / "self-improvement" / "cache" / "improve.lock"
    lock.parent.mkdir(parents=True, exist_ok=True)
    lock.write_bytes(content)
    assert improve(chat=Scripted({"clock": "user"})).changed_memories
