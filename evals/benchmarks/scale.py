"""Gathering evidence from a large history, and what the quick commands add to Hermes's own start-up.

Times are CPU time, so that a busy machine does not skew the ratios.
"""

import json
import os
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from unittest.mock import patch

from evals.benchmarks.heavy_home import fill
from evals.benchmarks.hooks import WITH_BYTECODE
from evals.benchmarks.scenarios import ROOT, hermes, install_plugin
from hsi.commands.history import READING_SHARE
from hsi.commands.improve import improve
from hsi.domain.chat import ChatReply
from hsi.domain.settings import Settings
from hsi.host.history.sessions import read_sessions
from hsi.host.knowledge.snapshot import read_knowledge
from hsi.host.sample import build_home
from hsi.sources.gather import gather
from hsi.store.files import runtime_dir

Row = tuple[str, float, float]
_STUB = """
def register(ctx):
    ctx.register_cli_command("stub", "", lambda parser: None, lambda args: None)
    ctx.register_command("stub", lambda raw: "")
"""
_SKILLS = [
    {"name": f"job{n}", "description": f"Do job {n}.", "body": f"1. Run `tool{n} step0 --fast <file>`.\n" * 40}
    for n in range(50)
]


def bare_read(home: Path) -> None:
    with closing(sqlite3.connect(home / "state.db")) as db:
        query = "SELECT session_id, role, content, tool_calls, tool_call_id, timestamp FROM messages"
        for _, role, content, calls, _, _ in db.execute(query):
            if role == "tool":
                json.loads(content)
            for call in json.loads(calls) if calls else ():
                json.loads(call["function"]["arguments"])


def _cpu(work: Callable[[], object], rounds: int = 3, who: int = resource.RUSAGE_SELF) -> float:
    spent = []
    for _ in range(rounds):
        before = resource.getrusage(who)
        work()
        after = resource.getrusage(who)
        spent.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(spent)


def apart(module: str, argument: str) -> list[str]:
    """Forked by a shell, since our own child would start with our peak of memory as its own."""
    return ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-m", module, argument]


def peak_megabytes() -> float:
    """Of a process that was started `apart`."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)


def _gathering(home: Path) -> tuple[float, float, float]:
    """Seconds for a bare read and for gathering, and the megabytes that gathering adds. Needs its own process."""
    knowledge, before = read_knowledge(Settings()), peak_megabytes()
    tokens = Settings().budget.tokens * READING_SHARE
    gathering = _cpu(lambda: gather(read_sessions(home, 0), knowledge, tokens=tokens), 2)
    return _cpu(lambda: bare_read(home)), gathering, peak_megabytes() - before


def _history() -> Iterator[Row]:
    seconds = []
    for messages in (20_000, 200_000):
        with tempfile.TemporaryDirectory() as folder:
            fill(Path(folder), messages, skills=50)
            command = apart(__spec__.name, folder)
            output = subprocess.check_output(command, cwd=ROOT, env=os.environ | {"HERMES_HOME": folder})
        bare, gathering, megabytes = json.loads(output)
        seconds.append(gathering)
        yield f"gathering {messages:,} messages, times a bare read", gathering / bare, 10
        yield f"gathering {messages:,} messages, MB added", megabytes, 100
    yield "ten times the messages, times as long", seconds[1] / seconds[0], 12


def _child(home: Path, *arguments: str) -> float:
    return _cpu(lambda: hermes(home, *arguments).check_returncode(), 1, resource.RUSAGE_CHILDREN)


def _start_up() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, HERMES_HOME=folder, **WITH_BYTECODE):
        home = Path(folder)
        build_home(home, {"skills": _SKILLS, "sessions": [[{"role": "user", "content": "Hello."}]]})
        install_plugin(home)
        (home / "plugins" / "stub").mkdir()
        (home / "plugins" / "stub" / "plugin.yaml").write_text("name: stub\nkind: standalone\n")
        (home / "plugins" / "stub" / "__init__.py").write_text(_STUB)
        hermes(home, "plugins", "enable", "stub").check_returncode()
        for _ in range(2):
            improve(chat=lambda request: ChatReply('{"lessons": [], "bearings": []}'))

        def against_a_stub(command: str) -> float:
            """Taken in turns, so that a change in the machine's load falls on both."""
            pairs = [(_child(home, "self-improvement", command), _child(home, "stub")) for _ in range(7)]
            return median(ours / stub for ours, stub in pairs)

        for command in ("status", "improve"):
            yield f"`{command}` with nothing new, share added to start-up", against_a_stub(command) - 1, 0.5
        young = against_a_stub("report")
        _add_a_year_of_runs(home)
        improve()
        yield "`report` after a year of runs, times a new home's", against_a_stub("report") / young, 1.2
        yield "`status` after a year of runs, share added", against_a_stub("status") - 1, 0.5
        stored = sum(path.stat().st_size for path in runtime_dir(home).rglob("*") if path.is_file())
        yield "runtime files after a year of quiet runs, MB", stored / 1e6, 5


def _add_a_year_of_runs(home: Path) -> None:
    """Real runs under a turned-back clock."""
    now = time.time()
    for path in ("ledgers/runs.jsonl", *(f"runs/{name}" for name in os.listdir(runtime_dir(home) / "runs"))):
        (runtime_dir(home) / path).unlink()
    with patch("os.fsync"):
        for hours in range(365 * 24, 0, -3):
            with patch("time.time", return_value=now - hours * 3600):
                improve()


def measure() -> list[Row]:
    return [*_history(), *_start_up()]


if __name__ == "__main__":
    print(json.dumps(_gathering(Path(sys.argv[1]))))
