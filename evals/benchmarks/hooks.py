"""What the plugin costs a chat: `post_tool_call` against a bare append, and loading against a stub.

Needs Hermes. Times are the thread's CPU time, so that a busy machine does not skew the ratios.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

ROOT = Path(__file__).resolve().parents[2]
ROUNDS = 9
WITH_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}  # or each start would compile every file edited since it was cached

Row = tuple[str, float, float]

STUB = """
from pathlib import Path

def register(ctx):
    for hook in ("post_tool_call", "pre_llm_call", "on_session_end", "subagent_stop", "api_request_error"):
        ctx.register_hook(hook, print)
    for tool in ("status", "report", "improve", "calibrate"):
        name = f"self_improvement_{tool}"
        ctx.register_tool(name, "self_improvement", {"name": name, "description": "", "parameters": {}}, print)
    ctx.register_cli_command("self-improvement", "", print, print)
    ctx.register_command("self-improvement", print)
    ctx.register_skill("operations", Path(__file__))
"""

# Hermes's own imports for a registration come first: both sides pay them, and they vary by more than the limit.
LOAD = """
import json, sys, time
import agent.skill_utils, hermes_cli.commands, tools.registry
from hermes_cli.plugins import PluginContext, PluginManager, PluginManifest
manager = PluginManager()
manifest = PluginManifest(name="hermes-self-improvement", source="user", path=sys.argv[1])
before, start = set(sys.modules), time.thread_time()
manager._load_directory_module(manifest).register(PluginContext(manifest, manager))
print(json.dumps([time.thread_time() - start, list({"dspy", "litellm", "pydantic"} & (set(sys.modules) - before))]))
"""


def measure() -> list[Row]:
    """What was measured, its figure, and the most that it may be."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, HERMES_HOME=folder, **WITH_BYTECODE):
        return [*_hook_ratios(Path(folder)), *_loading(Path(folder))]


def _hook_ratios(home: Path) -> list[Row]:
    from hsi.host.runtime import hermes_home, hermes_redact, write_origin
    from hsi.observe import journal
    from hsi.observe.hooks import Observer

    hook = Observer(hermes_home, write_origin, hermes_redact).post_tool_call
    bare = partial(_bare_append, str(home / "bare.jsonl"))

    def ratio(size: int, exit_code: int) -> float:
        result = json.dumps({"output": _build_log(size), "exit_code": exit_code, "error": None})
        ids = {"task_id": "t", "session_id": "s", "tool_call_id": "c", "turn_id": "u", "api_request_id": "r"}
        args = {"command": "make -j4 BUILD=release all", "workdir": "/home/ann/src/shop"}
        call = partial(hook, tool_name="terminal", args=args, result=result, status="ok", duration_ms=9, **ids)
        call()
        return median(_seconds(call, 30) / _seconds(bare, 300) for _ in range(ROUNDS))

    rows: list[Row] = [
        ("success, 2 KB result (x a bare append)", ratio(2_000, 0), 2),
        ("success, 1 MB result (x a bare append)", ratio(1_000_000, 0), 2),
        ("failure, 2 KB result (x a bare append)", ratio(2_000, 2), 50),
        ("failure, 1 MB result (x a bare append)", ratio(1_000_000, 2), 50),
    ]
    if sum(1 for _ in journal.read_events(home, 0)) != 2 * (1 + 30 * ROUNDS):
        raise RuntimeError("the hook did not journal every failure, so its times mean nothing")
    event = {"v": 1, "at": time.time(), "type": "user_turn", "session": "s", "text": "Run the build again."}
    with journal.journal_files(home, 0)[-1].open("a") as file:
        file.write(f"{json.dumps(event)}\n" * 100_000)
    return [
        *rows,
        ("success, 100,000-event journal (x a bare append)", ratio(2_000, 0), 2),
        ("failure, 100,000-event journal (x a bare append)", ratio(2_000, 2), 50),
    ]


def _loading(home: Path) -> list[Row]:
    stub = home / "stub"
    stub.mkdir()
    (stub / "__init__.py").write_text(STUB)

    def load(plugin: Path) -> tuple[float, list[str]]:
        done = subprocess.run([sys.executable, "-c", LOAD, plugin], cwd=home, stdout=subprocess.PIPE, check=True)
        return json.loads(done.stdout)

    _, heavy = load(ROOT)  # also writes the bytecode, as any start but the first finds it
    extra = median(load(ROOT)[0] - load(stub)[0] for _ in range(3))
    return [
        ("loading, more than a stub (ms)", 1000 * extra, 20),
        ("loading, imports of DSPy, litellm or pydantic", len(heavy), 0),
    ]


def _bare_append(path: str) -> None:
    with open(path, "a") as file:
        file.write(json.dumps({"at": time.time(), "type": "tool_call", "tool": "terminal"}) + "\n")


def _build_log(size: int) -> str:
    lines = (
        "[ 42%] Building C object src/CMakeFiles/shop.dir/orders.c.o\n"
        "cc -O2 -Wall -DNDEBUG=1 -I/usr/include/shop -c src/auth/session.c -o build/session.o\n"
        "src/orders.c:118:9: warning: unused variable 'key' [-Wunused-variable]\n"
        "-- Fetching https://example.com/deps/zlib-1.3.1.tar.gz\n"
    )
    ending = "src/parse.c:7:1: error: expected ';' before '}' token\nmake: *** [Makefile:31: all] Error 2"
    return lines * (size // len(lines)) + ending


def _seconds(call: Callable[[], object], times: int) -> float:
    start = time.thread_time()
    for _ in range(times):
        call()
    return (time.thread_time() - start) / times
