"""Judgement and cost: each scenario in its own Hermes home, through the real command line, with a real model."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any
from unittest.mock import patch

from hsi.calibration.scenarios import Scenario
from hsi.domain.settings import Settings
from hsi.host.knowledge.snapshot import read_knowledge
from hsi.host.sample import build_home

ROOT = Path(__file__).resolve().parents[2]


def install_plugin(home: Path) -> None:
    (home / "plugins").mkdir()
    (home / "plugins" / "hermes-self-improvement").symlink_to(ROOT)


def hermes(home: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "hermes_cli.main", *arguments]
    return subprocess.run(
        command, cwd=home, env=os.environ | {"HERMES_HOME": str(home)}, capture_output=True, text=True
    )


def play(raw: dict[str, Any], base_url: str, model: str) -> tuple[str, str, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, HERMES_HOME=folder):
        home = Path(folder)
        build_home(home, raw, base_url, model)
        install_plugin(home)
        before = read_knowledge(Settings())
        done = hermes(home, "self-improvement", "improve", "--json")
        if done.returncode:
            raise SystemExit(f"{raw['id']}: {done.stderr.strip()}")
        return *Scenario.model_validate(raw).expect.judge(before, read_knowledge(Settings())), json.loads(done.stdout)


def run(path: Path, base_url: str, model: str) -> None:
    scenarios = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    results: Counter[str] = Counter()
    tokens: Counter[str] = Counter()
    for raw in scenarios:
        result, why, output = play(raw, base_url, model)
        quiet = bool(raw["expect"].get("unchanged"))
        results.update([result, *["quiet"] * quiet, *["left alone"] * (quiet and result == "passed")])
        tokens.update(output["usage"]["tokens_by_role"])
        print(f"{raw['id']:9} {raw['kind']:28} {result:8} {why}", flush=True)
    print(
        f"{path.name} with {model}: {results['passed']} of {len(scenarios)} passed, {results['missed']} missed, "
        f"{results['harmful']} harmful; left alone {results['left alone']} of the {results['quiet']} that expect it"
    )
    shares = ", ".join(f"{role} {spent / tokens.total():.0%}" for role, spent in tokens.most_common())
    print(f"{tokens.total() / len(scenarios):,.0f} tokens a scenario: {shares}")
