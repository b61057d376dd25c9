"""Judgement and cost: each scenario in its own Hermes home, through the real command line, with a real model."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from evals.benchmarks.scoring import Files, Review, Score, read_files, score, summary
from hsi.host.sample import build_home, days_back

ROOT = Path(__file__).resolve().parents[2]
DAY = 86_400
PATIENCE = 6 * 3600  # seconds for one answer, so that a slow endpoint costs no score
ROUTES = ("planner", "planner_memory", "editor", "evaluator")
HERMES_TIMEOUTS = ("API", "API_CALL_STALE", "STREAM_READ", "STREAM_STALE", "LOCAL_STREAM_STALE")
IDLE_RUNS = 3  # in a row that leave the backlog no smaller, before it is given up


@dataclass(frozen=True)
class Setup:
    base_url: str
    model: str
    context_length: int = 128_000
    settings: dict[str, str] = field(default_factory=dict)  # by dotted key
    reviewer: str = "hsi"  # or "hermes", for its own background review
    # Noon yesterday, UTC: the same all day, so that an endpoint can answer a rerun from its cache.
    until: float = field(default_factory=lambda: (time.time() // DAY - 0.5) * DAY)


def install_plugin(home: Path) -> None:
    (home / "plugins").mkdir()
    (home / "plugins" / "hermes-self-improvement").symlink_to(ROOT)


def hermes(home: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "hermes_cli.main", *arguments]
    return subprocess.run(
        command, cwd=home, env=os.environ | {"HERMES_HOME": str(home)}, capture_output=True, text=True
    )


def run(path: Path, setup: Setup, only: Sequence[str] = (), jobs: int = 1, out: Path | None = None) -> bool:
    """Prints a line for each scenario as it ends, then the figures. False if any failed to run."""
    scenarios = [json.loads(line) for line in path.read_text("utf-8").split("\n") if line.strip()]
    if missing := set(only) - {raw["id"] for raw in scenarios}:
        raise SystemExit(f"{path} has no scenario {', '.join(sorted(missing))}")
    if not scenarios:
        raise SystemExit(f"{path} is empty")
    if out:
        out.mkdir(parents=True, exist_ok=True)
    pool = ThreadPoolExecutor(jobs)
    try:
        plays = [pool.submit(play, raw, setup) for raw in scenarios if not only or raw["id"] in only]
        for ended in as_completed(plays):
            print(ended.result().line(), flush=True)
            if out:
                _dump(out, ended.result())
    finally:
        pool.shutdown(cancel_futures=True)
    scores = [ended.result() for ended in plays]
    figures = f"{path.name}, reviewed by {setup.reviewer} with {setup.model}\n{summary(scores)}"
    print(f"\n{figures}", end="")
    if out:
        (out / "all.txt").write_text("\n".join([figures, *(one.page() for one in scores)]), "utf-8")
    return not any(one.review.error for one in scores)


def play(raw: dict[str, Any], setup: Setup) -> Score:
    return score(raw, *reviewed(raw, setup))


def reviewed(raw: dict[str, Any], setup: Setup) -> tuple[Files, Files, Review]:
    """The files of the scenario's home, before and after the review."""
    command = ["hsi", "improve", "--json"]
    if setup.reviewer == "hermes":
        command = ["evals.benchmarks.hermes_review", setup.base_url, setup.model, str(len(raw["sessions"]))]
        # It edits only the skills that an agent made, and would otherwise lose every lesson about one.
        raw = raw | {"skills": [skill | {"managed": True} for skill in raw.get("skills", [])]}
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve() / ".hermes"
        options: dict[str, Any] = {"until": setup.until, "context_length": setup.context_length}
        build_home(home, raw, setup.base_url, setup.model, settings=_settings(raw, setup), **options)
        before = read_files(home)
        review = _review(home, setup, command)
        return before, read_files(home), review


def _settings(raw: dict[str, Any], setup: Setup) -> dict[str, Any]:
    days = max(days_back(raw), default=0) + 3
    return settings_for(setup, {"history_days": days} if days > 30 else {})  # or the oldest chats would never be read


def settings_for(setup: Setup, defaults: Mapping[str, Any]) -> dict[str, Any]:
    flat = {f"model.{route}.timeout": PATIENCE for route in ROUTES} | {"budget.minutes": 24 * 60, **defaults}
    nested: dict[str, Any] = {}
    for key, value in (flat | setup.settings).items():
        *parents, name = key.split(".")
        section = nested
        for parent in parents:
            section = section.setdefault(parent, {})
        section[name] = value
    return nested


def _review(home: Path, setup: Setup, command: list[str]) -> Review:
    """Runs the command again while it leaves a backlog."""
    review, least, idle = Review(), sys.maxsize, 0
    while idle < IDLE_RUNS:
        done = _python(home, setup, *command)
        try:
            output = json.loads(done.stdout)
        except ValueError:
            output = {}
        review.runs += 1
        review.tokens.update(output.get("usage", {}).get("tokens_by_role", {}))
        review.proposals += output.get("decisions", [])
        review.backlog = output.get("backlog", review.backlog)
        if done.returncode or not output or output.get("error"):
            review.error = output.get("error") or done.stderr.strip()[-2000:] or f"exit status {done.returncode}"
        if review.error or not review.backlog:
            break
        least, idle = (review.backlog, 0) if review.backlog < least else (least, idle + 1)
    return review


def _python(home: Path, setup: Setup, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", *arguments]
    with sandbox(home, setup) as env:
        return subprocess.run(
            command, cwd=home.parent, env=env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
        )


@contextmanager
def sandbox(home: Path, setup: Setup) -> Iterator[dict[str, str]]:
    """The environment of a user who has only this home, no credentials, and no host to reach but the endpoint's."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))  # a proxy that refuses: Hermes's online look-ups have no off switch
        dead = f"http://127.0.0.1:{held.getsockname()[1]}"
        proxies = {
            "http_proxy": dead,
            "https_proxy": dead,
            "no_proxy": f"127.0.0.1,{urlsplit(setup.base_url).hostname}",
        }
        yield {
            **{name: os.environ[name] for name in ("PATH", "LANG", "SYSTEMROOT") if name in os.environ},
            **proxies,
            **{f"HERMES_{name}_TIMEOUT": str(PATIENCE) for name in HERMES_TIMEOUTS},
            "HOME": str(home.parent),
            "HERMES_HOME": str(home),
            "TZ": "UTC",
            "PYTHONPATH": str(ROOT),
            "PYTHONUTF8": "1",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
            "TIRITH_ENABLED": "false",  # a scanner that Hermes would download
            "AWS_EC2_METADATA_DISABLED": "true",
        }


def _dump(out: Path, one: Score) -> None:
    name = one.id.replace("/", "-")
    record = vars(one) | {"review": vars(one.review), "wrong_write": one.wrong_write}
    (out / f"{name}.txt").write_text(one.page(), "utf-8")
    (out / f"{name}.json").write_text(json.dumps(record, ensure_ascii=False, indent=1), "utf-8")
