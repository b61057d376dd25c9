"""Small homes and chats that tests share."""

import time

from hsi.commands.results import ImproveArtifact
from hsi.store import runs
from hsi.surface.text import lines_of

OLD = "snapdb dump --gzip --out <folder>"
FAILS = "snapdb dump --gzip --out /srv/snaps"
WORKS = "snapdb dump --compress=gzip --out /srv/snaps"
FIXED = "snapdb dump --compress=gzip --out <folder>"


def said(text):
    return {"role": "user", "content": text}


def ran(command, output="ok", exit_code=0):
    result = {"output": output, "exit_code": exit_code, "error": None}
    return {"role": "tool", "name": "terminal", "args": {"command": command}, "result": result}


def viewed(name):
    return {"role": "tool", "name": "skill_view", "args": {"name": name}, "result": {"success": True}}


def skill(name="db-snapshot", body=None, **more):
    body = body or f"# {name}\n\n1. Run `{OLD}`.\n2. Verify with `snapdb verify --latest`.\n3. Keep 14 snapshots.\n"
    return {"name": name, "description": "Take a snapshot of the database.", "body": body, **more}


FAILURE = ran(FAILS, "error: option --gzip was removed", 2)
STUMBLE = [said("Snapshot the database."), viewed("db-snapshot"), FAILURE, ran(WORKS), ran("snapdb verify --latest")]
BUILD_BOX = "The build box is called wren, takes SSH on port 2201, and keeps artefacts in /var/forge."


def stale_home(**more):
    return {"skills": [skill()], "sessions": [STUMBLE], **more}


def stores(home):
    """Every byte of skills and memory, by path."""
    files = [path for folder in ("skills", "memories") for path in (home / folder).rglob("*") if path.is_file()]
    return {str(path.relative_to(home)): path.read_bytes() for path in files if path.suffix != ".lock"}


def skill_file(home, name="db-snapshot"):
    return home / "skills" / name / "SKILL.md"


def entries(home, store="memory"):
    path = home / "memories" / f"{store.upper()}.md"
    return [entry for entry in path.read_text("utf-8").split("\n§\n") if entry] if path.exists() else []


def api_key():
    return "sk-" + "proj-" + "a1B2c3D4" * 5


def shown(result):
    return "\n".join(map(str, lines_of(result)))


def record(home, hours_ago, **fields):
    """A run of `improve` in the ledger."""
    at = time.time() - hours_ago * 3600
    line = runs.RunLine(**{"id": runs.new_run_id(at), "at": at, "command": "improve", "status": "ok"} | fields)
    runs.record_run(home, line, ImproveArtifact(status="ok", dry_run=line.dry_run))


def ago(days):
    return time.time() - days * 86_400
