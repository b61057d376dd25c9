"""Whatever the model answers, and wherever the process dies, nothing is lost."""

import json
import os
import random
import re
import signal
import subprocess
import sys

import pytest
from conftest import ROOT
from samples import BUILD_BOX, STUMBLE, api_key, entries, said, skill, skill_file, stores
from scripted import Scripted
from test_library import PROCEDURE, REDIS, TWINS

from hsi.commands.improve import improve
from hsi.host.sample import build_home
from hsi.store.ledger import Ledger

pytestmark = pytest.mark.hermes

# Whether words survive is for the evaluator to see, and this one accepts everything. Code keeps the values.
VALUES = ["/var/forge", "6391", "--wait", "--reload", "--latest"]
BUSY = {
    "skills": [*TWINS, {**skill("sealed", pinned=True), "description": "Sealed."}],
    "memory": [BUILD_BOX, "The printer queue is named inkwell.", PROCEDURE, "Likes British spelling."],
    "user": ["Prefers short answers with the conclusion first.", REDIS],
    "sessions": [
        STUMBLE,
        [said("SSH on wren moved to port 2290."), said(f"The NAS is at /srv/nas. My key is {api_key()}")],
        [said("Never use tables in answers."), said("The printer is out of paper, forget it.")],
    ],
}


def careless(seed):
    """Acts on everything, picks its lines and entries at random, and writes scraps of what it was shown."""
    chance = random.Random(seed)

    def scrap(question):
        words = chance.choice(re.findall(r'(?m)^ *[\w ]+: "(.+)"$', question.user) or ["x"]).split()
        part = " ".join(word for word in words if chance.random() < 0.8)
        return chance.choice([" ".join(words), part, part, "", api_key(), "a\n§\nb", "rm -rf /tmp/x", "sealed"])

    def edit(question):
        if question.kernel != "PatchSkill":
            return {"entry": chance.choice(["new", *question["entries"]]), "text": scrap(question)}
        file = chance.choice(list(question["files"]))
        first, last = sorted(chance.choices([int(number) for number in question["files"][file]] or [1], k=2))
        op = chance.choice(["replace", "insert_after"])
        return {"file": file, "op": op, "first": first, "last": last, "text": scrap(question)}

    def sometimes(answer):
        return lambda question: answer(question) if chance.random() < 0.5 else None

    return Scripted(
        {piece: chance.choice(["user", "machine", "job"]) for piece in ("moved", "NAS", "tables", "paper", "renew")},
        edits=sometimes(lambda question: [edit(question) for _ in range(chance.randint(1, 3))]),
        body=sometimes(scrap),
        description=sometimes(scrap),
        skill=sometimes(lambda question: chance.choice(["sealed", "db-snapshot", "db-snapshot-v2"])),
        type=sometimes(lambda question: chance.choice(["user_pref", "environment_fact", "procedure"])),
        problem=sometimes(lambda question: chance.choice(["repeats", "outdated", "disagrees"])),
        other=lambda question: chance.choice(list(question["entries"])),
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("HSI_SEEDS", 20))))
def test_a_careless_model_loses_nothing(home, configure, seed):
    build_home(home, BUSY)
    limits = {"memory": random.Random(seed).choice([270, 2200]), "user": 120}
    configure(memory={"memory_char_limit": limits["memory"], "user_char_limit": limits["user"]})
    sealed = skill_file(home, "sealed").read_bytes()
    results = [improve(chat=careless(seed + attempt * 1000)) for attempt in range(2)]
    live = "\n".join(data.decode() for path, data in stores(home).items() if "/." not in path)
    assert skill_file(home, "sealed").read_bytes() == sealed
    assert [part for part in VALUES if part not in live] == []
    assert re.search("2201|2290", live)
    assert api_key() not in live and "rm -rf" not in live
    assert all(len("\n§\n".join(entries(home, store))) <= limit for store, limit in limits.items())
    assert len(Ledger(home).episodes()) == sum(result.action_summary["apply"] for result in results)


KILLER = """
import os, signal, sys
sys.path[:0] = sys.argv[1:3]
from hsi.apply import writer
from hsi.commands.improve import improve

write, left = writer._through_hermes, int(sys.argv[4])
def dying(*arguments):
    global left
    written = write(*arguments) if left else None
    if (left := left - 1) <= 0:
        os.kill(os.getpid(), signal.SIGKILL)
    return written
writer._through_hermes = dying
improve(from_run=sys.argv[3])
"""
JOBS = {
    "move": ({"user": [REDIS]}, 2, ["6391"]),
    "memory_to_skill": ({"memory": [PROCEDURE]}, 2, ["--wait 90"]),
    "merge": ({"skills": TWINS}, 4, ["snapdb lock --wait 30", "Theirs.", "keep: 7"]),
}


@pytest.mark.parametrize(("job", "writes"), [(job, n) for job, (_, steps, _) in JOBS.items() for n in range(steps + 1)])
def test_a_kill_after_any_write_leaves_at_worst_a_duplicate_which_the_next_run_settles(home, job, writes):
    scenario, _, parts = JOBS[job]
    build_home(home, scenario)
    model = Scripted({"renew": "procedure", "Redis": "machine"})
    preview = improve(dry_run=True, chat=model).artifact_path
    killed = subprocess.run([sys.executable, "-c", KILLER, ROOT, ROOT / "tests", preview, str(writes)])
    assert killed.returncode == -signal.SIGKILL

    def copies():
        live = "\n".join(data.decode() for path, data in stores(home).items() if "/." not in path)
        return {live.count(part) for part in parts}

    assert copies() <= {1, 2}
    assert improve(chat=model).status != "failed"
    assert copies() == {1}
    assert sum(len(episode.change.edits) for episode in Ledger(home).episodes()) == JOBS[job][1]
    if job == "memory_to_skill":
        assert json.loads((home / "skills" / ".usage.json").read_text())["weekly-job"]["created_by"] == "agent"
