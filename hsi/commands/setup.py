"""`setup`: seed the overlays, check that this Hermes has what we need, install DSPy, and schedule the jobs."""

from collections.abc import Callable
from typing import Literal

from hsi.commands import scheduling
from hsi.commands.models import missing_dspy
from hsi.domain.errors import HsiError, UsageError
from hsi.domain.roles import Role
from hsi.domain.value import Shown, Value
from hsi.host import dependencies
from hsi.host.cron.delivery import checked_target
from hsi.host.probe import probe
from hsi.host.runtime import hermes_home
from hsi.host.settings import load_settings
from hsi.host.tab import link_tab
from hsi.store.files import runtime_dir
from hsi.store.overlays import activate, outdated_seeds, read_overlays, seed_overlays


class SetupResult(Shown, Value):
    status: Literal["ok", "failed"]
    check: bool
    runtime_dir: str
    seeded: tuple[Role, ...]  # with `check`, those that would be
    kept: tuple[Role, ...]  # edited or calibrated, so left alone
    problems: tuple[str, ...]
    jobs: tuple[scheduling.Scheduled, ...] = ()
    installed: bool = False  # DSPy, by this call
    unscheduled: scheduling.Unscheduled | None = None


def setup(
    *,
    check: bool = False,
    schedule: bool = False,
    deliver: str | None = None,
    install: bool = False,
    unschedule: bool = False,
    progress: Callable[[str], None] = lambda message: None,
) -> SetupResult:
    """Safe to repeat. With `check`, writes and installs nothing. `deliver` names the chat for the morning digest."""
    if deliver is not None and not schedule:
        raise UsageError("--deliver goes with --schedule")
    if unschedule:
        if schedule or install:
            raise UsageError("--unschedule cannot be combined with --schedule or --install")
        return _leave(check)
    home, settings = hermes_home(), load_settings()
    deliver = None if deliver is None else checked_target(deliver)
    lacking, installed = missing_dspy(), False
    if lacking and install and not check and not dependencies.hermes_manages_them():
        progress("installing DSPy")
        try:
            dependencies.install()
            lacking, installed = None, True
        except HsiError as error:
            lacking = str(error)
    outdated = outdated_seeds(home)
    if outdated and not check:
        activate(home, {role: seed_overlays()[role] for role in outdated}, "seed")
    if not check:
        link_tab(home)
    overlays = read_overlays(home)
    problems = [f"this Hermes has no {missing.function}, so '{missing.action}' is off" for missing in probe()]
    problems += filter(None, [lacking, *overlays.problems])
    jobs: tuple[scheduling.Scheduled, ...] = ()
    try:
        jobs = scheduling.schedule(home, settings, check, deliver) if schedule else ()
    except HsiError as error:
        problems.append(str(error))
    return SetupResult(
        status="failed" if problems else "ok",
        check=check,
        runtime_dir=str(runtime_dir(home)),
        seeded=tuple(outdated),
        kept=tuple(role for role, overlay in overlays.roles.items() if overlay.source != "seed"),
        problems=tuple(problems),
        jobs=jobs,
        installed=installed,
    )


def _leave(check: bool) -> SetupResult:
    """Seeds and checks nothing: a wrong setting or a missing DSPy must not keep anyone from leaving."""
    home = hermes_home()
    return SetupResult(
        status="ok",
        check=check,
        runtime_dir=str(runtime_dir(home)),
        seeded=(),
        kept=(),
        problems=(),
        unscheduled=scheduling.unschedule(home, check),
    )
