"""The first `improve` in a home of 30,000 messages and 3,000 skills, against a bare read and a run in an empty home.

With no tokens to spend, a run still reads and checks the whole home, so it shows what the home's size costs.
Each is measured in a process of its own. Times are CPU time, so that a busy machine skews the ratios less.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch

from evals.benchmarks.heavy_home import fill, instant_model
from evals.benchmarks.scale import Row, apart, bare_read, peak_megabytes
from evals.benchmarks.scenarios import ROOT
from hsi.commands.improve import improve
from hsi.domain.settings import Budget, Settings

MESSAGES, SKILLS = 30_000, 3_000
ROUNDS = 3


def _bare(home: Path) -> dict[str, float]:
    """Every message with its JSON decoded, and every file of every skill with its front matter parsed."""
    from agent.skill_utils import parse_frontmatter

    start = time.process_time()
    bare_read(home)
    for folder, _, files in os.walk(home / "skills"):
        for file in files:
            parse_frontmatter(Path(folder, file).read_text("utf-8"))
    return {"seconds": time.process_time() - start}


def _run(budget: Budget) -> dict[str, float]:
    import hsi.commands.work  # noqa: F401  (DSPy, which costs the same in any home)

    start = time.process_time()
    with patch("hsi.commands.improve.load_settings", return_value=Settings(budget=budget)):
        result = improve(chat=instant_model)
    return {
        "seconds": time.process_time() - start,
        "megabytes": peak_megabytes(),
        "backlog": result.backlog,
        "changes": result.action_summary["apply"],
    }


def _child(job: str, home: Path) -> dict[str, float]:
    shutil.rmtree(home / "self-improvement", ignore_errors=True)
    command = apart(__spec__.name, job)
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=os.environ | {"HERMES_HOME": str(home)}))


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        empty, heavy = Path(folder, "empty"), Path(folder, "heavy")
        empty.mkdir()
        heavy.mkdir()
        with patch.dict(os.environ, HERMES_HOME=str(heavy)):
            fill(heavy, MESSAGES, SKILLS)
        idle, rounds = _child("whole", empty), []
        for number in range(ROUNDS):  # in turns, so that a change in the machine's load falls on all
            # Links will do, since Hermes writes a file by replacing it.
            copy = shutil.copytree(heavy, Path(folder, str(number)), copy_function=os.link)
            rounds.append({job: _child(job, copy) for job in ("bare", "reading", "whole")})
    if not all(runs["reading"]["backlog"] and runs["whole"]["changes"] for runs in rounds):
        raise RuntimeError("a run found nothing to do, so its time means nothing")

    def ratio(job: str) -> float:
        return median(runs[job]["seconds"] / runs["bare"]["seconds"] for runs in rounds)

    added = max(runs["whole"]["megabytes"] for runs in rounds) - idle["megabytes"]
    return [
        ("heavy home, with no tokens to spend, times a bare read", ratio("reading"), 5),
        ("heavy home, spending the default budget, times a bare read", ratio("whole"), 25),
        ("heavy home, spending the default budget, MB over an empty run", added, 150),
    ]


if __name__ == "__main__":
    budget = {"reading": Budget(tokens=0), "whole": Budget()}.get(sys.argv[1])
    print(json.dumps(_run(budget) if budget else _bare(Path(os.environ["HERMES_HOME"]))))
