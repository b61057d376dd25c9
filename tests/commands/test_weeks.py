"""Several weeks in one real Hermes home, with every run started by Hermes's own cron."""

import json
import sqlite3
import time

import pytest
from samples import ran, said, skill_file, viewed
from scripted import Scripted

from hsi.commands.setup import setup
from hsi.host.sample import add_chat, build_home
from hsi.store.lessons import read_lessons, save_lessons

pytestmark = pytest.mark.hermes
WEEK = 7 * 86_400
TOOLS = {"good": "alpha", "bad": "bravo", "unused": "charlie"}


def stumble(name, fails, works):
    tool = TOOLS[name]
    return [
        said(f"Do the {name} job."),
        viewed(name),
        ran(f"{tool} go {fails}", f"error: no {fails}", 2),
        ran(f"{tool} go {works}"),
    ]


def test_a_good_patch_holds_a_bad_one_is_corrected_and_an_unused_one_stays_pending(home, server, hermes):
    skills = [
        {"name": name, "description": f"The {name} job.", "body": f"1. Run `{tool} go --old`.\n"}
        for name, tool in TOOLS.items()
    ]
    build_home(home, {"skills": skills}, server.base_url, "fake")
    server.respond = Scripted()
    maintenance, _, digest = setup(schedule=True).jobs

    def a_week_passes():
        """The runs are other processes, so instead of their clock going forward, the records go back."""
        with sqlite3.connect(home / "state.db") as db:
            db.execute("UPDATE messages SET timestamp = timestamp - ?", (WEEK,))
        for name in ("episodes.jsonl", "runs.jsonl"):
            path = home / "self-improvement" / "ledgers" / name
            rows = map(json.loads, path.read_text().splitlines())
            path.write_text("".join(json.dumps(row | {"at": row["at"] - WEEK}) + "\n" for row in rows))
        lessons = read_lessons(home)
        read = {chat: tuple((a - WEEK, b - WEEK) for a, b in spans) for chat, spans in lessons.read.items()}
        save_lessons(home, lessons.model_copy(update={"read": read}))

    def cron(job):
        assert hermes("cron", "run", job.id).returncode == 0
        return max((home / "cron" / "output" / job.id).glob("*.md")).read_text()

    for name in TOOLS:
        add_chat(home, stumble(name, "--old", "--new"), at=time.time() - 60)
    cron(maintenance)
    assert all("--new" in skill_file(home, name).read_text() for name in TOOLS)
    a_week_passes()
    add_chat(home, [viewed("good"), ran("alpha go --new")])
    add_chat(home, stumble("bad", "--new", "--newer"))
    a_week_passes()
    cron(maintenance)
    assert "`bravo go --newer`" in skill_file(home, "bad").read_text()
    assert "1 real change" in cron(digest)
    a_week_passes()
    add_chat(home, [viewed("bad"), ran("bravo go --newer")])

    changes = json.loads(hermes("self-improvement", "report", "--since-hours", "720", "--json").stdout)["changes"]
    assert [
        (change["target"], change["outcome"]["verdict"])
        for change in sorted(changes, key=lambda c: (c["target"], c["at"]))
    ] == [
        ("skill:bad", "recurred"),
        ("skill:bad", "held"),
        ("skill:good", "held"),
        ("skill:unused", "pending"),
    ]
