import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from hsi.host.runtime import hermes_home, hermes_redact, write_origin
from hsi.observe import journal
from hsi.observe.hooks import HOOKS, MAX_ERROR_CHARS, MAX_TURN_CHARS, Observer
from hsi.observe.redact import MASK

ROOT = Path(__file__).parent.parent.parent
DAY = 86_400
KEY = "ghp_" + "a1B2" * 9


@pytest.fixture
def observer(tmp_path):
    return Observer(lambda: tmp_path, lambda: "foreground", hermes_redact)


def call(result, tool="terminal", **more):
    ids = {"session_id": "s", "tool_call_id": "c"}
    return {"tool_name": tool, "args": {"command": "make"}, "result": json.dumps(result), "status": "ok", **ids, **more}


def shell(output, exit_code):
    return {"output": output, "exit_code": exit_code, "error": None}


def events(home):
    return [{k: v for k, v in event.items() if k not in ("v", "at")} for event in journal.read_events(home, 0)]


def test_a_non_zero_exit_is_a_failure_though_hermes_says_ok(observer, tmp_path):
    observer.post_tool_call(**call(shell(f"bad key {KEY}", 2), args={"command": f"up --token {KEY}"}))
    assert events(tmp_path) == [
        {
            "type": "tool_failure",
            "session": "s",
            "call_id": "c",
            "tool": "terminal",
            "args": {"command": f"up --token {MASK}"},
            "error": f"bad key {MASK}",
            "exit_code": 2,
            "origin": "assistant_tool",
        }
    ]


@pytest.mark.parametrize(
    "payload",
    [
        call({"error": "no such file"}, status="error"),
        call({"success": False, "message": "no such file"}),
        call(None, status="blocked", error_message="no such file"),
        {**call(None, status="error"), "result": "no such file"},
    ],
)
def test_failures_without_an_exit_code(observer, tmp_path, payload):
    observer.post_tool_call(**payload)
    assert [(event["error"], event["exit_code"]) for event in events(tmp_path)] == [("no such file", None)]


@pytest.mark.parametrize("result", [shell("ok", 0), shell('{"exit_code": 1}', 0), {"jobs": [{"exit_code": 1}]}, "text"])
def test_a_success_writes_nothing(observer, tmp_path, result):
    observer.post_tool_call(**call(result))
    assert not (tmp_path / "self-improvement").exists()


@pytest.mark.parametrize("filler", ["compiling a.c\n", '\\"', "失敗", "x"])
def test_a_huge_result_keeps_both_ends(observer, tmp_path, filler):
    observer.post_tool_call(**call(shell(f"first\n{filler * 200_001}\nlast", 1)))
    [event] = events(tmp_path)
    assert event["error"].startswith("first\n") and event["error"].endswith("\nlast")
    assert len(event["error"]) <= MAX_ERROR_CHARS and event["exit_code"] == 1


@pytest.mark.parametrize(("tool", "kind"), [("memory", "memory_op"), ("skill_manage", "skill_write")])
@pytest.mark.parametrize("args", [{"action": "add", "name": "a"}, {"operations": [{"action": "add", "name": "a"}]}])
def test_writes_are_journalled_once_whatever_their_outcome(observer, tmp_path, tool, kind, args):
    observer.post_tool_call(**call({"success": True}, tool, args=args))
    observer.post_tool_call(**call({"success": False, "error": "full"}, tool, args=args, status="error"))
    same = {"type": kind, "session": "s", "call_id": "c", "tool": tool, "args": args, "origin": "assistant_tool"}
    assert events(tmp_path) == [{**same, "ok": True, "error": ""}, {**same, "ok": False, "error": "full"}]


def test_the_review_fork_leaves_its_writes_but_no_turn(tmp_path):
    provenance = pytest.importorskip("tools.skill_provenance")
    observer = Observer(lambda: tmp_path, write_origin, None)
    observer.pre_llm_call(session_id="s", user_message="Review the conversation above and save")
    token = provenance.set_current_write_origin("background_review")
    try:
        observer.pre_llm_call(session_id="s", user_message="a reworded review prompt")
        observer.post_tool_call(**call({"success": True}, "memory"))
        observer.on_session_end(session_id="s", completed=True)
    finally:
        provenance.reset_current_write_origin(token)
    assert [(event["type"], event["origin"]) for event in events(tmp_path)] == [("memory_op", "background_review")]


def test_turns_outcomes_and_api_errors(observer, tmp_path):
    parts = [{"type": "text", "text": f"鍵 {KEY}"}, {"type": "image_url", "image_url": {"url": "data:"}}]
    observer.pre_llm_call(session_id="s", turn_id="t", user_message=parts, platform="cli", sender_id=7)
    observer.on_session_end(session_id="s", interrupted=True, platform="cli")
    observer.subagent_stop(parent_session_id="s", child_session_id="k", child_status="failed", duration_ms=5)
    error = {"type": "RateLimitError", "message": "private"}
    observer.api_request_error(session_id="s", model="m", provider="p", status_code=429, error=error, request="private")
    api = {"model": "m", "provider": "p", "status_code": 429, "reason": "", "retryable": False}
    assert events(tmp_path) == [
        {"type": "user_turn", "session": "s", "turn_id": "t", "text": f"鍵 {MASK}", "platform": "cli", "sender": "7"},
        {"type": "session_end", "session": "s", "completed": False, "interrupted": True, "platform": "cli"},
        {"type": "subagent_stop", "session": "s", "child": "k", "role": "", "status": "failed", "duration_ms": 5},
        {"type": "api_error", "session": "s", **api, "error_type": "RateLimitError"},
    ]


def test_a_long_turn_with_broken_unicode_is_kept_and_capped(observer, tmp_path):
    observer.pre_llm_call(session_id="s", user_message="\ud83d word " * 9000)
    assert MAX_TURN_CHARS - 100 < len(events(tmp_path)[0]["text"]) <= MAX_TURN_CHARS


@pytest.mark.parametrize("hook", HOOKS)
def test_partial_events_are_dropped(observer, tmp_path, hook):
    no_session = call(shell("", 1), session_id=None, user_message="hi", child_status="failed", status_code=500)
    assert getattr(observer, hook)() is None
    assert getattr(observer, hook)(**no_session) is None
    assert events(tmp_path) == []


def test_a_full_disk_loses_only_what_did_not_fit(observer, tmp_path, monkeypatch, caplog):
    write = os.write

    def fill_up(file, data):
        write(file, data[:30])
        raise OSError(errno.ENOSPC, "No space left on device")

    observer.pre_llm_call(session_id="s", user_message="before")
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", fill_up)
        assert observer.pre_llm_call(session_id="s", user_message="lost") is None
    observer.pre_llm_call(session_id="s", user_message="after")
    assert [event["text"] for event in events(tmp_path)] == ["before", "after"]
    assert "No space left on device" in caplog.text


def test_torn_and_foreign_lines_are_skipped(tmp_path):
    assert journal.last_event_at(tmp_path) is None
    journal.append(tmp_path, "session_end", "a", {}, at=10)
    with journal.journal_files(tmp_path, 0)[0].open("ab") as file:
        file.write(b'[]\n{"v": 1, "at": 11}\n{"v": 2, "at": 12, "type": "x", "session": "b"}\n{"v": 1, "te\xe5')
    assert journal.last_event_at(tmp_path) == 10
    journal.append(tmp_path, "session_end", "c", {}, at=20)
    assert [event["session"] for event in events(tmp_path)] == ["a", "c"]


def test_days_are_selected_and_expired(tmp_path):
    for day in range(1, 6):
        journal.append(tmp_path, "session_end", "s", {}, at=day * DAY + 100)
    foreign = journal.journal_files(tmp_path, 0)[0].with_name("1970-01-01.notes.jsonl")
    foreign.touch()
    assert [event["at"] for event in journal.read_events(tmp_path, 4 * DAY + 101)] == [5 * DAY + 100]
    assert journal.expire(tmp_path, keep_days=2, now=5 * DAY + 200) == 2
    assert [path.stem for path in journal.journal_files(tmp_path, 0)] == ["1970-01-04", "1970-01-05", "1970-01-06"]
    assert foreign.exists()


def test_only_the_owner_can_read_the_journal(observer, tmp_path):
    observer.on_session_end(session_id="s")
    [file] = journal.journal_files(tmp_path, 0)
    assert [path.stat().st_mode & 0o777 for path in (file, *file.parents[:2])] == [0o600, 0o700, 0o700]


def test_two_profiles_in_one_process_stay_apart(tmp_path):
    constants = pytest.importorskip("hermes_constants")
    observer = Observer(hermes_home, write_origin, hermes_redact)
    for profile in ("work", "play", "work"):
        token = constants.set_hermes_home_override(tmp_path / profile)
        observer.pre_llm_call(session_id="s", user_message=profile)
        constants.reset_hermes_home_override(token)
    assert [event["text"] for event in events(tmp_path / "work")] == ["work", "work"]
    assert [event["text"] for event in events(tmp_path / "play")] == ["play"]


WRITER = """
import sys
from hsi.observe import journal
print(flush=True)
sys.stdin.read()
for turn in range(200):
    journal.append(sys.argv[1], "user_turn", sys.argv[2], {"turn_id": turn, "text": "語" * 3000})
"""


def test_eight_processes_append_at_once(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, name], cwd=ROOT, **pipes) for name in "abcdefgh"
    ]
    for writer in writers:
        writer.stdout.readline()
        writer.stdout.close()
    for writer in writers:  # all are ready: let them go together
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 8
    written = sorted((event["session"], event["turn_id"]) for event in events(tmp_path))
    assert written == [(name, turn) for name in "abcdefgh" for turn in range(200)]
