"""`status`: is the loop working? Quick, with no model and no scan of the history."""

from typing import Literal

from hsi import __version__
from hsi.commands.models import missing_dspy
from hsi.domain.roles import Role, RouteKey
from hsi.domain.value import Value
from hsi.host.model import describe_routes
from hsi.host.runtime import hermes_home, hermes_version
from hsi.host.settings import load_settings
from hsi.observe import journal
from hsi.store.files import runtime_dir
from hsi.store.overlays import PromptInfo, read_overlays
from hsi.store.runs import RunLine, read_runs


class StatusResult(Value):
    status: Literal["ok", "warning"]
    version: str
    hermes_version: str | None
    runtime_dir: str
    routes: dict[RouteKey, str]
    prompts: dict[Role, PromptInfo]
    last_event_at: float | None
    last_run: RunLine | None
    changes: int
    backlog: int
    warnings: tuple[str, ...]


def status() -> StatusResult:
    home, settings = hermes_home(), load_settings()
    overlays = read_overlays(home)
    runs = [run for run in read_runs(home) if run.command == "improve" and not run.dry_run]
    last = runs[-1] if runs else None
    warnings = [*filter(None, [missing_dspy()]), *overlays.problems]
    if last and last.error:
        warnings.append(f"the last run failed: {last.error}")
    return StatusResult(
        status="warning" if warnings else "ok",
        version=__version__,
        hermes_version=hermes_version(),
        runtime_dir=str(runtime_dir(home)),
        routes=describe_routes(settings),
        prompts=overlays.prompts,
        last_event_at=journal.last_event_at(home),
        last_run=last,
        changes=sum(run.action_summary.get("apply", 0) for run in runs),
        backlog=last.backlog if last else 0,
        warnings=tuple(warnings),
    )
