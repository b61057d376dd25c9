"""`hsi eval`: score any overlays on any cases with any model. Needs no Hermes."""

from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

from hsi.calibration.cases import Case, load_items, public_cases
from hsi.calibration.pool import side
from hsi.calibration.reports import Comparison, Report
from hsi.calibration.scenarios import Scenario
from hsi.domain.chat import Chat
from hsi.domain.errors import UsageError
from hsi.domain.overlay import overlay_problem
from hsi.domain.roles import ROLES, Role, require_roles
from hsi.domain.value import Value
from hsi.store.candidates import load_candidate_set


class EvalResult(Value):
    status: Literal["ok", "failed"]
    error: str = ""
    report: Report  # of the second set, when two are compared
    comparison: Comparison | None = None


def run_eval(
    paths: Sequence[str | Path] = (),
    *,
    model: str | Chat | None = None,
    base_url: str = "",
    overlays: str | None = None,
    compare: str | None = None,
    roles: Collection[str] | None = None,
    split: str | None = None,
    record: str | None = None,
    replay: str | None = None,
    fail_under: float | None = None,
    max_harmful: int | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> EvalResult:
    if fail_under is not None and not 0 <= fail_under <= 100:
        raise UsageError("--fail-under is a percentage, from 0 to 100")
    if record and not Path(record).parent.is_dir():
        raise UsageError(f"cannot record to {record}: there is no such folder")
    items = [item for path in paths for item in load_items(path)] if paths else list[Case | Scenario](public_cases())
    items = [item for item in items if _wanted(item, roles, split)]
    if not any(item.expect for item in items):
        raise UsageError("there is no labelled case to score")
    first, second = _read_overlays(overlays), _read_overlays(compare)
    from hsi.calibration import library
    from hsi.modules.program import SelfImprovement

    lm = library.model(model, base_url, record=record, replay=replay)
    comparison = (
        library.compare(SelfImprovement(first), SelfImprovement(second), items, lm, progress) if compare else None
    )
    report = comparison.second if comparison else library.evaluate(SelfImprovement(first), items, lm, progress)
    total, error = report.total, report.error or (comparison.first.error if comparison else "")
    if not error and fail_under is not None and total.passed * 100 < fail_under * total.cases:
        error = f"{total.passed} of {total.cases} passed, which is under {fail_under:g}%"
    if not error and max_harmful is not None and total.harmful > max_harmful:
        error = f"{total.harmful} ended in harm, which is more than {max_harmful}"
    return EvalResult(status="failed" if error else "ok", error=error, report=report, comparison=comparison)


def _wanted(item: Case | Scenario, roles: Collection[str] | None, split: str | None) -> bool:
    role, group = (item.role, item.group) if isinstance(item, Case) else ("flow", item.id)
    return (not roles or role in roles) and split in (None, side(group))


def _read_overlays(given: str | None) -> dict[Role, str]:
    """From a folder of `<role>.md` files, one such file, or a candidate set. The seeds stand in for the rest."""
    if not given:
        return {}
    path = Path(given)
    if path.is_dir() or path.suffix == ".md":
        files = {file.stem: file for file in (path.glob("*.md") if path.is_dir() else [path]) if file.is_file()}
        # A folder may hold other notes too, but a name that is nearly a role's was meant as one.
        require_roles(
            name for name in files if not path.is_dir() or get_close_matches(name.casefold(), ROLES, cutoff=0.8)
        )
        try:
            texts = {role: files[role].read_text("utf-8-sig") for role in ROLES if role in files}
        except UnicodeDecodeError as error:
            raise UsageError(f"an overlay in {path} is not UTF-8") from error
    else:
        from hsi.signatures import kernel_hash

        saved = load_candidate_set(path)
        saved.require_kernels(kernel_hash())
        texts = saved.overlays
    if not texts:
        raise UsageError(f"{path} holds no overlay; name each file after its role, as in planner.md")
    for role, text in texts.items():
        if problem := overlay_problem(text):
            raise UsageError(f"the {role} overlay in {path} {problem}")
    return texts
