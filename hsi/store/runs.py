"""A line for every run, kept for trends, and its full artifact, kept for a while."""

import contextlib
import re
import secrets
import time
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from hsi.domain.decision import Bucket
from hsi.domain.usage import Usage
from hsi.domain.value import Value
from hsi.store.files import Stored, append, parse_lines, runtime_dir, save

_ARTIFACT = re.compile(r"(?P<stamp>\d{8}T\d{6})Z-[0-9a-f]{6}-(?:improve|calibrate)\.json")
_LONGEST_RUN = 2 * 86_400  # a line is dated by its run's start and written at its end
MAX_BYTES = 2_000_000  # over a year of the schedule; one full file is kept beside the current one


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
    current, earlier = _ledgers(home)
    append(current, line)
    # A rename loses nothing that `calibrate` appends meanwhile, and improve's lock lets only one run do it.
    if line.command == "improve" and current.stat().st_size > MAX_BYTES:
        current.replace(earlier)


def read_runs(home: Path, since: float = 0, faults: list[str] | None = None) -> list[RunLine]:
    """Oldest first."""
    recent = takewhile(lambda run: run.at >= since - _LONGEST_RUN, latest_runs(home, faults))
    return [run for run in recent if run.at >= since][::-1]


def latest_runs(home: Path, faults: list[str] | None = None) -> Iterator[RunLine]:
    """Newest first, and parsed only as far as the caller reads.

    No write depends on these lines, so one that cannot be read stops nothing. It is named in `faults`.
    """
    for path in _ledgers(home):
        with contextlib.suppress(FileNotFoundError):
            lines = list(enumerate(path.read_bytes().splitlines(), 1))
            yield from parse_lines(path, reversed(lines), RunLine, [] if faults is None else faults)


def _ledgers(home: Path) -> tuple[Path, Path]:
    folder = runtime_dir(home) / "ledgers"
    return folder / "runs.jsonl", folder / "runs-earlier.jsonl"


def expire_artifacts(home: Path, before: float) -> None:
    for path in (runtime_dir(home) / "runs").glob("*.json"):
        if (ours := _ARTIFACT.fullmatch(path.name)) and ours["stamp"] < _stamp(before):
            path.unlink(missing_ok=True)
