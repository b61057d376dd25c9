"""`setup`: seed the overlays, check that this Hermes has what we need, and schedule the jobs."""

from typing import Literal

from hsi.commands import scheduling
from hsi.commands.models import missing_dspy
from hsi.domain.errors import HsiError
from hsi.domain.roles import Role
from hsi.domain.value import Value
from hsi.host.probe import probe
from hsi.host.runtime import hermes_home
from hsi.host.settings import load_settings
from hsi.store.files import runtime_dir
from hsi.store.overlays import activate, outdated_seeds, read_overlays, seed_overlays


class SetupResult(Value):
    status: Literal["ok", "failed"]
    check: bool
    runtime_dir: str
    seeded: tuple[Role, ...]  # with `check`, those that would be
    kept: tuple[Role, ...]  # edited or calibrated, so left alone
    problems: tuple[str, ...]
    jobs: tuple[scheduling.Scheduled, ...] = ()


def setup(*, check: bool = False, schedule: bool = False) -> SetupResult:
    """Safe to repeat. With `check`, writes nothing."""
    home = hermes_home()
    load_settings()
    outdated = outdated_seeds(home)
    if outdated and not check:
        activate(home, {role: seed_overlays()[role] for role in outdated}, "seed")
    overlays = read_overlays(home)
    problems = [f"this Hermes has no {missing.function}, so '{missing.action}' is off" for missing in probe()]
    problems += filter(None, [missing_dspy(), *overlays.problems])
    jobs: tuple[scheduling.Scheduled, ...] = ()
    try:
        jobs = scheduling.schedule(home, check) if schedule else ()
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
    )
