"""The plugin inside real Hermes, through its command line, against a scripted loopback model."""

import json
import os
import subprocess
import sys

import pytest
from conftest import ROOT
from samples import FAILS, FIXED, WORKS, skill, skill_file, stale_home, stores
from scripted import Scripted

from hsi.host.sample import build_home
from hsi.observe import journal
from hsi.store.lessons import read_lessons
from hsi.store.reviewed import read_reviewed
from hsi.surface import agent_tools, cli, slash, tool_calls

pytestmark = pytest.mark.hermes


def test_a_real_chat_stumbles_and_improve_patches_the_skill(home, server, hermes, tmp_path):
    program = tmp_path / "snapdb"
    program.write_text('#!/bin/sh\ncase "$*" in *--gzip*) echo "error: --gzip was removed"; exit 2;; esac\necho done\n')
    program.chmod(0o755)
    build_home(home, {"skills": [skill()]}, server.base_url, "fake")
    (home.parent / ".bashrc").write_text(f'export PATH="{tmp_path}:$PATH"\n')
    steps = [
        ("skill_view", {"name": "db-snapshot"}),
        ("terminal", {"command": FAILS}),
        ("terminal", {"command": WORKS}),
    ]

    def agent(body):
        done = sum(message["role"] == "tool" for message in body["messages"])
        if not body.get("tools") or done == len(steps):
            return "Done."
        return {"tool_calls": [{"name": steps[done][0], "arguments": steps[done][1]}]}

    server.respond = agent
    chat = hermes("chat", "-q", "Snapshot the database.", "-Q", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert chat.returncode == 0, chat.stderr
    offered = {tool["function"]["name"] for body in server.requests for tool in body.get("tools", [])}
    assert {schema["name"] for schema, _ in agent_tools.TOOLS} <= offered
    assert {"user_turn", "tool_failure", "session_end"} <= {event["type"] for event in journal.read_events(home, 0)}

    server.respond = Scripted()
    done = hermes("self-improvement", "improve", "--json")
    assert done.returncode == 0, done.stderr
    with open(json.loads(done.stdout)["artifact_path"]) as artifact:
        assert json.load(artifact)["proof"]["cluster_sizes"] == [1]  # in the journal and in state.db, counted once
    assert FIXED in skill_file(home).read_text()
    assert f"+1. Run `{FIXED}`." in hermes("self-improvement", "report").stdout


def test_a_provider_that_rejects_response_format_still_works(home, server):
    build_home(home, stale_home(), server.base_url, "fake")
    model = Scripted()
    server.respond = lambda body: {"status": 400} if "response_format" in body else f"```json\n{model(body)}\n```"
    assert cli.main(["improve"]) == 0
    assert FIXED in skill_file(home).read_text()


@pytest.mark.parametrize(
    ("settings", "status", "cause"),
    [({}, 1, "hermes model"), ({"budjet": {}}, 2, "budget"), ("dead", 1, "the model on route")],
)
def test_one_line_names_the_cause_and_no_evidence_is_used_up(
    home, hermes, configure, dead_url, settings, status, cause
):
    build_home(home, stale_home())
    dead = {"model": {"planner": {"provider": "custom", "model": "m", "base_url": f"{dead_url}/v1"}}}
    configure(dead if settings == "dead" else settings)
    before = stores(home)
    done = hermes("self-improvement", "improve")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (status, "", 1), done.stderr
    assert cause in done.stderr
    assert stores(home) == before
    assert (read_reviewed(home).decided, read_lessons(home).read) == ({}, {})


def test_without_dspy_only_improve_is_refused_and_it_says_what_to_install(home):
    build_home(home, stale_home())
    script = "import sys; sys.modules['dspy'] = None; from hsi.surface.cli import main; sys.exit(main(sys.argv[1:]))"
    runs = {
        command: subprocess.run([sys.executable, "-c", script, command], cwd=ROOT, capture_output=True, text=True)
        for command in ("status", "report", "improve")
    }
    assert [done.returncode for done in runs.values()] == [0, 0, 1]
    assert "`hermes self-improvement setup --install`" in runs["improve"].stderr


def tool(name, **arguments):
    handler = next(handler for schema, handler in agent_tools.TOOLS if schema["name"] == f"self_improvement_{name}")
    reply = handler(arguments, session_id="s")
    assert len(reply.encode()) < 2048
    assert "snapdb" not in reply
    return json.loads(reply)


def test_the_agents_tools_give_counts_and_paths_and_no_evidence(home, server):
    build_home(home, stale_home(), server.base_url, "fake")
    server.respond = Scripted()
    result = tool("improve")
    assert (result["action_summary"]["apply"], result["prompts"]["editor"]["source"]) == (1, "seed")
    assert os.path.isfile(result["full_payload"]["path"])
    assert tool("report")["counts"]["changes"] == tool("status")["counts"]["changes"] == 1
    assert "since_hours" in tool("report", since_hours="soon")["error"]
    assert FIXED in slash.handle("Report")
    assert "Usage" in slash.handle("improve")


def test_a_run_too_long_for_a_tool_call_goes_on_in_the_background(home, server, monkeypatch):
    build_home(home, stale_home(), server.base_url, "fake")
    server.respond = Scripted()
    children = []
    start = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: children.append(start(*a, **k)) or children[-1])
    monkeypatch.setattr(tool_calls, "WAIT_SECONDS", 0)
    assert tool("improve")["status"] == "running"
    children[0].wait(200)
    assert FIXED in skill_file(home).read_text()


def test_the_demo_replays_recorded_replies_and_says_so(home, capsys):
    assert cli.main(["demo"]) == 0
    shown = capsys.readouterr().out
    assert "recorded" in shown.splitlines()[0]
    assert "+2. Publish with `sitectl deploy --env production --tag <version>`." in shown
    assert not (home / "self-improvement").exists()


def test_a_run_with_nothing_new_status_and_report_do_not_import_dspy(home):
    from hsi.commands.improve import improve

    build_home(home, stale_home())
    improve(chat=Scripted())
    script = "import sys; from hsi.surface.cli import main; sys.exit(any(main([c]) for c in sys.argv[1:]) or 'dspy' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", script, "improve", "improve", "status", "report"], cwd=ROOT).returncode
        == 0
    )
