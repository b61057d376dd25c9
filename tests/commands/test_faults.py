"""Each fault ends in a clear message, loses nothing, and leaves the next run clean."""

import errno
import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st
from samples import (
    BUILD_BOX,
    FAILS,
    FIXED,
    OLD,
    STUMBLE,
    WORKS,
    api_key,
    entries,
    ran,
    said,
    skill_file,
    stale_home,
    stores,
    viewed,
)
from scripted import Scripted, replacing

from hsi.apply import writer
from hsi.commands.improve import improve
from hsi.domain.change import Change, Edit
from hsi.domain.errors import HsiError
from hsi.domain.knowledge import Knowledge
from hsi.host.sample import add_chat, build_home
from hsi.store.ledger import Ledger
from hsi.surface import cli

needs_hermes = pytest.mark.hermes


def next_run_is_clean(home):
    assert improve(chat=Scripted()).status != "failed"
    assert FIXED in skill_file(home).read_text()
    assert len(Ledger(home).episodes()) == 1


@needs_hermes
@pytest.mark.parametrize(
    ("reply", "cause"), [({"status": 429}, "429"), ({"status": 500}, "500"), ({"hang": True}, "timed out")]
)
def test_a_failing_model(home, server, configure, capsys, reply, cause):
    build_home(home, stale_home())
    route = {"provider": "custom", "model": "m", "base_url": server.base_url, "timeout": 1 if "hang" in reply else 60}
    configure({"model": dict.fromkeys(("planner_memory", "evaluator"), route)})
    server.respond = lambda body: reply
    before = stores(home)
    assert cli.main(["improve", "--json"]) == 1
    assert cause in json.loads(capsys.readouterr().out)["error"]
    assert stores(home) == before
    next_run_is_clean(home)


@needs_hermes
@pytest.mark.parametrize("writes", range(9))
def test_a_disk_that_fills_at_any_write(home, monkeypatch, writes):
    build_home(home, stale_home())
    original, allowed = skill_file(home).read_text(), iter(range(writes))

    def full(descriptor):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full)
        patched.setattr("hsi.commands.improve.routed", lambda settings: Scripted())
        status = cli.main(["improve"])
    assert status == 1 or next(allowed, None) is not None or Ledger(home).episodes()
    assert skill_file(home).read_text() in (original, original.replace(OLD, FIXED))
    next_run_is_clean(home)


@needs_hermes
def test_a_kill_in_the_middle_of_a_model_call(home, server):
    build_home(home, stale_home(), server.base_url, "fake")
    server.respond = lambda body: child.send_signal(signal.SIGKILL) or "late"
    child = subprocess.Popen([sys.executable, "-m", "hsi", "improve"], cwd=ROOT)
    assert child.wait(200) == -signal.SIGKILL
    next_run_is_clean(home)


@needs_hermes
def test_torn_last_lines(home):
    build_home(home, stale_home())
    ledgers = home / "self-improvement" / "ledgers"
    ledgers.mkdir(parents=True)
    for name in ("episodes.jsonl", "runs.jsonl"):
        (ledgers / name).write_text('{"v": 1, "id": "cut sh')
    next_run_is_clean(home)
    assert cli.main(["report"]) == cli.main(["status"]) == 0


@needs_hermes
def test_a_locked_history(home):
    build_home(home, stale_home())
    with closing(sqlite3.connect(home / "state.db")) as holder:
        holder.execute("PRAGMA locking_mode=EXCLUSIVE")
        holder.execute("BEGIN EXCLUSIVE")
        with pytest.raises(HsiError, match="locked"):
            improve(chat=Scripted())
    next_run_is_clean(home)


@needs_hermes
def test_a_missing_history(home):
    build_home(home, stale_home(sessions=[]))
    assert "state.db" in improve(chat=Scripted()).notices[0]
    add_chat(home, STUMBLE)
    next_run_is_clean(home)


@needs_hermes
def test_corrupt_telemetry_protects_every_skill(home):
    build_home(home, stale_home())
    (home / "skills" / ".usage.json").write_text('{"db-snapshot": {"pinn')
    before = stores(home)
    assert ".usage.json" in improve(chat=Scripted()).notices[0]
    assert stores(home) == before
    (home / "skills" / ".usage.json").write_text("{}")
    next_run_is_clean(home)


@needs_hermes
def test_two_runs_at_once(home):
    build_home(home, stale_home())
    model, second = Scripted(), []

    def while_the_first_waits(request):
        if not second:
            second.append(
                subprocess.run([sys.executable, "-m", "hsi", "improve"], cwd=ROOT, capture_output=True, text=True)
            )
        return model(request)

    improve(chat=while_the_first_waits)
    assert (second[0].returncode, "another `improve` is running" in second[0].stderr) == (1, True)
    next_run_is_clean(home)


@needs_hermes
def test_the_agent_edits_the_skill_before_our_write(home):
    build_home(home, stale_home())
    edited = skill_file(home).read_text() + "4. The agent's own step.\n"
    result = improve(chat=Scripted(verdict=lambda question: skill_file(home).write_text(edited) and None))
    assert "collision" in result.decisions[0].reason
    assert skill_file(home).read_text() == edited
    next_run_is_clean(home)
    assert "The agent's own step." in skill_file(home).read_text()


@needs_hermes
def test_the_agent_overwrites_the_skill_just_after_our_write(home, monkeypatch):
    build_home(home, stale_home())
    theirs, write = skill_file(home).read_text() + "4. The agent's own step.\n", writer.write_skill_file
    with monkeypatch.context() as patched:
        patched.setattr(
            writer, "write_skill_file", lambda *args: (write(*args), skill_file(home).write_text(theirs))[0]
        )
        result = improve(chat=Scripted())
    assert ("collision" in result.decisions[0].reason, result.changed_skills) == (True, ())
    next_run_is_clean(home)


@needs_hermes
def test_the_agent_edits_the_entry_before_our_write(home):
    build_home(home, {"memory": [BUILD_BOX], "sessions": [[said("SSH on wren moved to port 2290.")]]})
    theirs = BUILD_BOX + " It has 64 GB."
    interfere = lambda question: (home / "memories" / "MEMORY.md").write_text(theirs) and None  # noqa: E731
    model = Scripted(
        {"moved": "machine"},
        WriteEntry=replacing("wren", BUILD_BOX.replace("2201", "2290")),
        verdict=interfere,
    )
    assert "collision" in improve(chat=model).decisions[0].reason
    assert entries(home) == [theirs]


@needs_hermes
def test_two_profiles_in_one_process(home, tmp_path):
    from hermes_constants import set_hermes_home_override

    together = threading.Barrier(2)

    def profile(name):
        set_hermes_home_override(tmp_path / name)
        model = Scripted({"NAS": "machine"}, verdict=lambda question: (together.wait(120), "accept")[1])
        return improve(chat=model).action_summary["apply"]

    for name in ("ann", "bob"):
        build_home(tmp_path / name, {"sessions": [[said(f"The NAS is at /srv/nas-of-{name}.")]]})
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(profile, ("ann", "bob"))) == [1, 1]
    for name, other in (("ann", "bob"), ("bob", "ann")):
        assert entries(tmp_path / name) == [f"The NAS is at /srv/nas-of-{name}."]
        assert not any(
            f"nas-of-{other}".encode() in path.read_bytes() for path in (tmp_path / name).rglob("*") if path.is_file()
        )
    assert not (home / "self-improvement").exists()


@needs_hermes
def test_planted_secrets_reach_nothing(home):
    from hsi.commands.calibrate import calibrate
    from hsi.commands.report import report
    from hsi.observe.hooks import Observer

    secret = "Zq7" + "vLx92" + "Kd!4"
    plain = secret.replace("!", "")
    prose = [
        f"My password is {secret} on wren.",
        f"パスワードは {secret} です。",
        f"数据库密码是 {secret}。",
        f"비밀번호는 {secret} 입니다.",
        f"Use {api_key()} for /srv/nas.",
    ]
    commands = [
        f"mysql -u root -p{plain} shop",
        f"tool sync --password {plain}",
        f"curl https://bob:{plain}@host.example/x",
        f"curl -u bob:{plain} host.example",
    ]
    nested = json.dumps({"config": json.dumps({"db": {"password": secret}})})
    job = [ran(command) for command in commands]
    chats = [
        [{"role": "assistant", "content": prose[0]}, *map(said, prose), *job],
        [said(prose[1]), *job],
        [said(prose[2]), viewed("db-snapshot"), *job[:2], ran(FAILS, f"error: {nested}", 2), ran(WORKS)],
        [ran(commands[1], nested, 1), ran(commands[1] + " --force")],
    ]
    build_home(home, stale_home(sessions=chats))
    Observer(lambda: home, lambda: "assistant_tool", None).post_tool_call(
        tool_name="terminal",
        args={"command": commands[0]},
        result=json.dumps({"output": nested, "exit_code": 1}),
        session_id="x",
        tool_call_id="1",
    )
    model = Scripted({"": "machine"})
    assert "db-snapshot" in improve(chat=model).changed_skills
    report()
    calibrate(chat=model, calls=1)
    kept = [
        path
        for folder in ("self-improvement", "skills", "memories")
        for path in (home / folder).rglob("*")
        if path.is_file()
    ]
    assert any("runtime-eval-cases" in str(path) for path in kept)
    texts = {str(path): path.read_text() for path in kept} | {f"request {n}": q.user for n, q in enumerate(model.asked)}
    assert [name for name, text in texts.items() if "vLx92" in text or api_key()[8:] in text] == []


notes = st.lists(
    st.text("abcé日 ", min_size=1, max_size=6).map(str.strip).filter(bool), min_size=1, max_size=6, unique=True
)


@given(notes, st.data())
def test_a_memory_change_touches_one_entry_and_its_inverse_gives_the_rest_back(stored, data):
    before = Knowledge(memory=stored)
    old = data.draw(st.none() | st.sampled_from(stored))
    new = data.draw(st.sampled_from(["new", None] if old else ["new"]))
    change = Change(kind="replace", target="memory", edits=(Edit(place="memory", before=old, after=new),))
    after = change.applied_to(before)
    assert set(after.memory) ^ set(stored) == {old, new} - {None}
    assert set(change.inverse(after).applied_to(after).memory) == set(stored)
