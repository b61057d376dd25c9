"""Each command's result as lines of text, for the terminal and for chat."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from hsi.surface import calibration_text
from hsi.surface.line import Line, ago, brief, cost, count, diff_lines

if TYPE_CHECKING:
    from hsi.commands.report import ReportResult
    from hsi.commands.results import ImproveResult
    from hsi.commands.setup import SetupResult
    from hsi.commands.status import StatusResult
    from hsi.surface.demo import DemoResult


def _setup(result: "SetupResult") -> Iterator[Line]:
    if result.seeded:
        yield Line(f"{'Would seed' if result.check else 'Seeded'} the overlays of: {', '.join(result.seeded)}")
    if result.kept:
        yield Line(f"Kept your own overlays of: {', '.join(result.kept)}")
    yield from (Line(f"! {problem}", "warning") for problem in result.problems)
    if not result.problems:
        yield Line(f"Ready. Runtime files go in {result.runtime_dir}")


def _status(result: "StatusResult") -> Iterator[Line]:
    yield Line(f"hermes-self-improvement {result.version} on Hermes {result.hermes_version}", "heading")
    routes = set(result.routes.values())
    model = routes.pop() if len(routes) == 1 else ", ".join(f"{key} {name}" for key, name in result.routes.items())
    sources = Counter(prompt.source for prompt in result.prompts.values())
    last = result.last_run
    rows = {
        "Model": model,
        "Overlays": ", ".join(f"{number} {source}" for source, number in sources.items()),
        "Last event": ago(result.last_event_at),
        "Last run": f"{ago(last.at)} ({last.status.replace('_', ' ')})" if last else "never; try `improve --dry-run`",
        "Changes": f"{result.changes} made, {count(result.backlog, 'item')} waiting",
    }
    yield from (Line(f"{name + ':':<14}{value}") for name, value in rows.items())
    yield from (Line(f"! {warning}", "warning") for warning in result.warnings)


def _improve(result: "ImproveResult") -> Iterator[Line]:
    if result.error and not result.decisions:
        return
    if result.status == "nothing_new":
        yield Line("Nothing new to review.")
    else:
        buckets = ", ".join(f"{bucket} {number}" for bucket, number in result.action_summary.items())
        yield Line(f"{'Dry run, nothing changed' if result.dry_run else 'Reviewed'}: {buckets}", "heading")
    for decision in result.decisions:
        if decision.bucket == "apply":
            yield Line(f"  {decision.target}: {brief(decision.evidence, 110)}")
            yield from diff_lines(decision.diff) if result.dry_run else ()
    themes = Counter((d.bucket, brief(d.reason, 110)) for d in result.decisions if d.bucket != "apply")
    for (bucket, reason), number in sorted(themes.items(), key=lambda theme: (theme[0][0] == "skip", -theme[1]))[:4]:
        yield Line(f"  {bucket} ×{number}: {reason}", "quiet")
    yield from (Line(f"! {brief(notice, 300)}", "warning") for notice in result.notices)
    for name, state in result.curator_transitions.items():
        yield Line(f"  Curator: {name} is now {state}")
    if result.backlog:
        yield Line(f"Waiting for the next run: {count(result.backlog, 'item')}")
    if result.aged_out:
        yield Line(f"! {count(result.aged_out, 'item')} aged out unreviewed; raise budget.calls", "warning")
    if result.usage.calls:
        yield Line(cost(result.usage))
    yield Line(f"Details: {result.artifact_path}", "quiet")


def _report(result: "ReportResult") -> Iterator[Line]:
    yield Line(f"Last {result.since_hours:g} hours: {count(len(result.changes), 'change')}", "heading")
    for change in result.changes:
        yield Line()
        yield Line(f"  {change.target} ({change.kind}, {ago(change.at)})", "heading")
        yield Line(f"    because {brief(change.evidence, 400)}")
        yield from diff_lines(change.diff)
    yield Line()
    yield Line(f"{count(len(result.runs), 'run')}, {count(sum(run.usage.tokens for run in result.runs), 'token')}")


def _demo(result: "DemoResult") -> Iterator[Line]:
    yield from result.story


_VIEWS: dict[str, Callable[[Any], Iterator[Line]]] = {
    "SetupResult": _setup,
    "StatusResult": _status,
    "ImproveResult": _improve,
    "ReportResult": _report,
    "DemoResult": _demo,
}


def lines_of(result: object) -> Iterator[Line]:
    """By the type's name, so that showing one result does not import every command."""
    return (_VIEWS | calibration_text.VIEWS)[type(result).__name__](result)
