"""Answers for the agent: under 2 KB, and never evidence, decisions or prompts, which would enter its context."""

import json
import subprocess
import tempfile
import threading
from typing import Any

import pydantic

from hsi.commands.report import report
from hsi.commands.status import status
from hsi.domain.errors import HsiError
from hsi.domain.value import Value
from hsi.host.runtime import hermes_home
from hsi.store.files import first_problem, private_dir, runtime_dir, save
from hsi.surface.child import start

WAIT_SECONDS = 240  # Hermes abandons a tool call after 420
MAX_BYTES = 2000
_SHOWN = (
    "status", "error", "dry_run", "action_summary", "backlog", "prompts", "artifact_path", "components",
    "overlay_candidate_set", "verdicts",
)  # fmt: skip
_COUNTED = ("changes", "runs", "changed_skills", "changed_memories", "warnings", "needs_user", "notices", "inbox")


class _Arguments(Value):
    dry_run: bool = False
    since_hours: float | None = None


def answer(command: str, given: dict[str, Any]) -> str:
    try:
        arguments = _Arguments.model_validate({name: value for name, value in given.items() if value is not None})
        if command in ("improve", "calibrate"):
            payload = _in_child(command, arguments)
            path = payload.get("artifact_path", "")
        else:
            result = status() if command == "status" else report(since_hours=arguments.since_hours or 24)
            unworded = tuple(view.model_copy(update={"changes": ()}) for view in result.challengers)
            result = result.model_copy(update={"challengers": unworded})  # the agent is sent to read the saved file
            payload = result.model_dump(mode="json")
            path = str(save(runtime_dir(hermes_home()) / "cache" / f"{command}.json", result))
    except pydantic.ValidationError as error:
        payload, path = {"status": "failed", "error": first_problem(error)}, ""
    except (HsiError, OSError) as error:
        payload, path = {"status": "failed", "error": str(error)}, ""
    return _summary(command, payload, path)


def _in_child(command: str, arguments: _Arguments) -> dict[str, Any]:
    """The run survives a tool call's time limit, and DSPy stays out of the agent's process."""
    argv = [command, "--json"]
    argv += ["--dry-run"] * arguments.dry_run
    argv += [] if arguments.since_hours is None else [f"--since-hours={arguments.since_hours}"]
    home = hermes_home()
    with tempfile.TemporaryFile(dir=private_dir(runtime_dir(home) / "cache")) as output:
        child = start("hsi.surface.cli", argv, home, stdout=output)
        try:
            child.wait(WAIT_SECONDS)
        except subprocess.TimeoutExpired:
            threading.Thread(target=child.wait, daemon=True).start()
            return {"status": "running"}
        output.seek(0)
        died = {"status": "failed", "error": f"the run died; `hermes self-improvement {command}` shows why"}
        return dict(json.loads(output.read() or "{}")) or died


def _summary(command: str, payload: dict[str, Any], path: str) -> str:
    shown = {key: payload[key] for key in _SHOWN if payload.get(key) not in (None, "")}
    counted = {key: payload[key] for key in _COUNTED if key in payload}
    shown["counts"] = {key: value if isinstance(value, int) else len(value) for key, value in counted.items()}
    if usage := payload.get("usage"):
        shown["usage"] = {key: usage[key] for key in ("calls", "input_tokens", "output_tokens")}
    if "error" in shown:
        shown["error"] = shown["error"][:900]
    shown |= {"full_payload": {"path": path}, "next_actions": _next_actions(command, payload)}
    for dispensable in ("usage", "next_actions", "prompts", "artifact_path"):
        if len(json.dumps(shown)) > MAX_BYTES:
            shown.pop(dispensable, None)
    return json.dumps(shown)


def _next_actions(command: str, payload: dict[str, Any]) -> list[str]:
    if payload["status"] == "running":
        return ["Do not start it again. Call self_improvement_status in a few minutes."]
    if payload["status"] == "failed":
        return ["Tell the user the error. Do not edit skills or memory in its place."]
    if payload.get("dry_run"):
        return ["Nothing was changed. Run again without dry_run if the user agrees."]
    if payload.get("needs_user"):
        return ["Some things need the user. Ask them to look at /self-improvement report."]
    if payload.get("warnings"):
        return ["Read the warnings in full_payload.path and tell the user."]
    return ["The user can see each diff with /self-improvement report."] if command in ("improve", "report") else []
