"""A line for every run, kept for trends, and its full artifact, kept for a while."""

import re
import secrets
import time
from pathlib import Path

from hsi.domain.decision import Bucket
from hsi.domain.usage import Usage
from hsi.domain.value import Value
from hsi.store.files import Stored, append, read_lines, runtime_dir, save

_ARTIFACT = re.compile(r"(?P<stamp>\d{8}T\d{6})Z-[0-9a-f]{6}-(?:improve|calibrate)\.json")


class RunLine(Stored):
    id: str
    at: float
    command: str
    status: str
    dry_run: bool = False
    action_summary: dict[Bucket, int] = {}
    candidates: int = 0
    backlog: int = 0
    aged_out: int = 0
    usage: Usage = Usage()
    error: str = ""


def new_run_id(now: float) -> str:
    return f"{_stamp(now)}Z-{secrets.token_hex(3)}"


def _stamp(at: float) -> str:
    return time.strftime("%Y%m%dT%H%M%S", time.gmtime(at))


def artifact_path(home: Path, run: str, command: str) -> Path:
    return runtime_dir(home) / "runs" / f"{run}-{command}.json"


def record_run(home: Path, line: RunLine, artifact: Value) -> None:
    save(artifact_path(home, line.id, line.command), artifact)
    append(runtime_dir(home) / "ledgers" / "runs.jsonl", line)


def read_runs(home: Path) -> list[RunLine]:
    return list(read_lines(runtime_dir(home) / "ledgers" / "runs.jsonl", RunLine))


def expire_artifacts(home: Path, before: float) -> None:
    for path in (runtime_dir(home) / "runs").glob("*.json"):
        if (ours := _ARTIFACT.fullmatch(path.name)) and ours["stamp"] < _stamp(before):
            path.unlink(missing_ok=True)
