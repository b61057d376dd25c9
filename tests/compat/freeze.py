"""Wrote `frozen/`, with release 0.1.0 and its scripted model. It runs against that release only, and
with `internals.py` as it was when `frozen/` was added:

    PYTHONPATH=RELEASE:RELEASE/tests python tests/compat/freeze.py FOLDER

The files stand for what users have on disk. When a test of them fails, change the reader and never the file.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

from calibration_samples import RULE, rows, teachable, write
from internals import HASHES
from public_surface import surface
from samples import BUILD_BOX, FAILS, FIXED, STUMBLE, WORKS, ran, said, skill, viewed
from scripted import Scripted

import hsi
from hsi.domain.value import digest
from hsi.host import sample, schedule
from hsi.observe.hooks import Observer
from hsi.store.ledger import Ledger
from hsi.store.overlays import activate, seed_overlays
from hsi.surface.cli import main
from hsi.surface.tool_calls import answer

START = 1_748_851_200  # 2 June 2025, 08:00 UTC
SHOWN_HOME = "/home/user/.hermes"  # a placeholder, which the tests fill in
TYPES = {
    "24-hour": "user_pref",
    "metric": "user_pref",
    "moved": "environment_fact",
    "NAS": "environment_fact",
    "Forget": "retraction",
    "Pip": "persona",
    "certo": "procedure",
}
PROCEDURE = "To renew the weekly certificate: 1) run `certo renew --wait 90`; 2) run `certo install --reload caddy`."
GUIDE = "# guide\n\nRun `scripts/gone.sh`, then read references/steps.md.\n"
COMMANDS = (
    FAILS,
    "sudo -u bob env LANG=C /usr/bin/git push --force-with-lease=main -q origin",
    "cd /srv/app && npm run build -- --prod 2>&1 | tail -n 20",
    "python3 -m pytest tests/test_a.py -k 'slow and not db'",
    "uv run python scripts/sync.py --since 2025-06-02",
    "timeout 30 docker compose -f a.yml up -d; echo $?",
    'bash -c "tar -xzf a.tgz"',
    "./deploy.sh 'unclosed --now",
    "",
)


class Story:
    def __init__(self, home):
        self.home, self.chats, self.now = home, [], float(START)

    def clock(self):
        self.now += 0.001
        return round(self.now, 3)

    def chat(self, *messages):
        self.now += 600
        chat = {"messages": messages, "at": round(self.now), "session_id": f"chat-{len(self.chats) + 1}"}
        self.chats.append(chat)
        sample.add_chat(self.home, **chat)

    def improve(self, dry_run=False, **answers):
        self.now += 600
        result = hsi.improve(dry_run=dry_run, chat=Scripted(TYPES, **answers))
        print([(decision.bucket, decision.target, decision.reason) for decision in result.decisions])

    def configure(self, **sections):
        settings = {"skill_notice": True, "context_tokens": 8192, "retired_models": ["old-1 -> new-2"]}
        plugins = {"enabled": ["hermes-self-improvement"]}
        plugins["entries"] = {"hermes-self-improvement": {"settings": settings}}
        config = {"plugins": plugins, **sections}
        (self.home / "config.yaml").write_text("".join(f"{key}: {json.dumps(v)}\n" for key, v in config.items()))

    def hooks(self):
        hooks, session = Observer(lambda: self.home, lambda: "assistant_tool"), {"session_id": "hooks-only"}
        hooks.pre_llm_call(**session, turn_id="t1", user_message="Build the site, 谢谢.", platform="cli")
        for tool, args, result in (
            ("terminal", {"command": "make site"}, {"output": "error: no rule for site", "exit_code": 2}),
            ("memory", {"action": "add", "target": "memory", "content": BUILD_BOX}, {"success": True}),
            ("skill_manage", {"action": "patch", "name": "guide"}, {"success": True}),
        ):
            hooks.post_tool_call(**session, tool_name=tool, tool_call_id=tool, args=args, result=json.dumps(result))
        hooks.subagent_stop(parent_session_id="hooks-only", child_session_id="c1", child_status="failed", duration_ms=9)
        hooks.api_request_error(**session, model="m", provider="custom", status_code=429, reason="rate_limit")
        hooks.on_session_end(**session, completed=True, platform="cli")

    def learn(self):
        home = self.home
        guide = skill("guide", GUIDE, pinned=True, files={"references/steps.md": "Ask first.\n"})
        skills = [skill(), guide | {"description": "Help new people."}]
        sample.build_home(home, {"skills": skills, "memory": [BUILD_BOX, "The printer queue is inkwell."]})
        self.configure()
        hsi.setup()
        self.hooks()
        self.chat(*STUMBLE)
        self.chat(said("Always use the 24-hour clock."), said("You are called Pip."))
        self.improve()
        self.chat(said("SSH on wren moved to port 2290."))
        with mock.patch("hsi.store.runs.MAX_BYTES", 0):  # so that there is a runs-earlier.jsonl
            self.improve(relation="contradicts e1", text=BUILD_BOX.replace("2201", "2290"))
        for number in (31, 32):
            steps = ("denoise --profile booth", "level --lufs -16", "encode")
            self.chat(said(f"Prepare weekly episode {number}."), *(ran(f"wavekit {s} ep{number}.wav") for s in steps))
        self.chat(said("Forget the printer queue inkwell."))
        self.improve(relation="contradicts e1", text="")  # the wrong entry, which is blocked
        self.chat(said("Forget that the printer queue is inkwell."))
        self.improve(relation="contradicts e2", text="")

        idle = skill("fax", "# fax\n\nDial 9 first.\n", managed=True) | {"description": "Send a fax."}
        usage = json.loads((home / "skills/.usage.json").read_text())
        sample._write_skills(home / "skills", [idle])
        usage["fax"] = {"created_by": "agent", "created_at": "2020-01-01T00:00:00+00:00", "state": "active"}
        (home / "skills/.usage.json").write_text(json.dumps(usage))
        with (home / "memories/MEMORY.md").open("a") as memory:
            memory.write(f"\n§\n{PROCEDURE}")
        self.improve(name="Certificate Renewal", description="Renew the certificate.")

        self.chat(said("Snapshot the database."), viewed("db-snapshot"), ran(WORKS))  # the patch holds
        (home / "memories/USER.md").write_text("Prefers short answers.")  # the user takes the clock out again
        self.configure(memory={"memory_char_limit": 100})
        self.chat(said("The NAS is at /srv/nas."))  # and this finds no room
        self.improve()
        self.chat(said("Always use metric units."))
        self.improve(dry_run=True, relation="new")
        assert FIXED in (home / "skills/db-snapshot/SKILL.md").read_text()

    def calibrate(self):
        evaluator = self.home / "self-improvement" / "evaluator"
        write(evaluator / "runtime-eval-cases" / "mine.jsonl", rows())
        self.now += 600
        with mock.patch("hsi.commands.calibrate.public_cases", list), mock.patch("hsi.calibration.search.PATIENCE", 1):
            print(hsi.calibrate(chat=teachable(), roles=["planner"]).components.prompt_overlay_set)
        (evaluator / "overlays" / "editor.md").write_text("Keep my British spelling.\n")
        (evaluator / "overlays" / "evaluator.md").write_text("Reject whatever names a customer.\n")
        activate(self.home, {"evaluator": seed_overlays()["evaluator"]}, "seed")  # which leaves a .md.bak

    def finish(self):
        for command in ("report --brief", "report --brief --since-hours 168"):
            main(command.split())
        for command in ("status", "report"):
            answer(command, {})
        for job in schedule.JOBS:
            with mock.patch("sys.executable", "/home/user/venv/bin/python"):
                sample._write(self.home / "scripts" / job.script, schedule.script_text(Path(SHOWN_HOME), job))
        self.now += 600
        with mock.patch.object(Ledger, "close", side_effect=SystemExit), suppress(SystemExit):
            self.improve(relation="new")  # dies between the write and its record


def hashed():
    """The arguments at which each hash is pinned."""
    for text in ("Always use the 24-hour clock.", "  Two\r\n    lines, 谢谢 \n", "Long. " * 900):
        yield "message_id", "chat-1", text
        yield "overlay_hash", text[:60]
    yield "note_id", {"store": "memory", "text": BUILD_BOX}
    yield "note_id", {"store": "user", "text": "- Uses vim", "within": "## Tools\n- Uses vim", "heading": "Tools"}
    complaints = (
        "Error",
        "FATAL",
        "unknown",
        "invalid",
        "not found",
        "No such",
        "denied",
        "failed",
        "エラー",
        "错误",
        "오류",
    )
    outputs = [f"starting\n{word}: ~/a/b.txt at 12, id 0123abcdef\ndone" for word in complaints]
    for output in (
        *outputs,
        "",
        "first\nlast\n\n",
        "error one\nerror two",
        "error " + "x" * 300,
        "error\n" + "y\n" * 800,
    ):
        yield "failure_signature", "terminal", {"command": "make site"}, output
    yield "failure_signature", "read_file", {"path": "/srv/a"}, "File not found: /srv/a"
    for command in COMMANDS:
        yield "failure_signature", "terminal", {"command": command}, "error: no"
        failure = {"tool": "terminal", "command": command, "error": "error: no", "signature": "f6a0f38c82155d4b"}
        yield "lesson_of", {"kind": "failure", "failure": failure}, {"action": "mutate_skill", "skill": "db-snapshot"}
    for fact in (None, {"text": "Use vim.", "type": "user_pref"}, {"text": "x", "type": "user_pref", "source": "m1"}):
        yield "lesson_of", {"kind": "conversation", "id": "e1"}, {"action": "mutate_memory", "fact": fact}
    failed, worked = ("terminal", {"command": FAILS}, "error: no", True), ("terminal", {"command": WORKS}, "ok", False)
    loaded = ("skill_view", {"name": "db-snapshot"}, "", False)
    yield "cluster_id", [failed], 1
    yield "cluster_id", [failed, worked], 1
    yield from (("cluster_id", [loaded, failed, worked], chats) for chats in (1, 2, 3, 4, 8, 16))
    yield "finding_id", {"kind": "broken_reference", "skill": "guide", "reference": "scripts/gone.sh", "line": 8}
    yield "finding_id", {"kind": "store_nearly_full", "reference": "memory"}
    draws = {int(digest("side", f"chat-{n}"), 16) % 100: f"chat-{n}" for n in range(1000)}
    yield from (("side", draws[draw]) for draw in (0, 34, 35, 44, 45, 54, 55, 64, 65, 79, 80, 99))  # at the borders


def freeze(out, home):
    story = Story(home)
    with mock.patch("time.time", story.clock):
        story.learn()
        story.calibrate()
        story.finish()
    for path in filter(Path.is_file, home.rglob("*")):
        name = path.relative_to(home)
        if name.parts[0] in ("self-improvement", "skills", "memories", "scripts", "config.yaml", ".no-bundled-skills"):
            sample._write(out / "home" / name, path.read_text().replace(str(home), SHOWN_HOME))
    write(out / "chats.jsonl", story.chats)
    program = hsi.SelfImprovement({"planner": RULE, "memory_gap_extractor": "Gardening is never a request."})
    program.save(out / "program.json")
    program.save(out / "program", save_program=True)
    pickled, venv = out / "program" / "program.pkl", b"/home/user/.venv".ljust(len(sys.prefix), b"_")
    pickled.write_bytes(pickled.read_bytes().replace(sys.prefix.encode(), venv[: len(sys.prefix)]))  # lengths must stay
    cases = hsi.load_cases(home / "self-improvement/evaluator/runtime-eval-cases/mine.jsonl")[:3]
    hsi.evaluate(program, cases, hsi.model(teachable(), record=out / "recording.jsonl"))
    pinned = [{"hash": name, "of": given, "is": HASHES[name](*given)} for name, *given in hashed()]
    write(out / "hashes.jsonl", pinned)
    (out / "surface.json").write_text(json.dumps(surface(), indent=0) + "\n")


if __name__ == "__main__":
    assert hsi.__version__ == "0.1.0"
    with tempfile.TemporaryDirectory() as user:
        os.environ.update(HOME=user, HERMES_HOME=f"{user}/.hermes", TZ="UTC", TIRITH_ENABLED="false")
        time.tzset()
        shutil.rmtree(Path(sys.argv[1], "home"), ignore_errors=True)
        freeze(Path(sys.argv[1]), Path(user, ".hermes"))
