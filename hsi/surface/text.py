"""Each command's result as lines of text, for the terminal and for chat."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from hsi.reporting.inbox import for_persona, need_lines, waiting
from hsi.reporting.line import Line, brief, cost, count, diff_lines
from hsi.reporting.views.words import command
from hsi.surface import calibration_text, digest_text, status_text

if TYPE_CHECKING:
    from hsi.commands.report import ReportResult
    from hsi.commands.results import DecisionView, ImproveResult
    from hsi.surface.demo import DemoResult

_NEEDS_SHOWN = 5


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
            yield from _answers(decision)
    inbox = [d for d in result.decisions if d.inbox]
    persona = [d for d in result.decisions if d.target == "SOUL.md" and d.needs_user]
    if inbox:
        yield Line(f"{'Would be' if result.dry_run else 'New'} in the inbox: {count(len(inbox), 'change')}", "warning")
    yield from need_lines(tuple(waiting(d.id, d.target, d.evidence, d.reason, d.diff) for d in inbox), _NEEDS_SHOWN)
    yield from need_lines(tuple(for_persona(d.id, d.lesson, d.evidence) for d in persona), _NEEDS_SHOWN)
    rest = [d for d in result.decisions if d.bucket != "apply" and not d.inbox and d not in persona]
    quoted = sorted((d for d in rest if d.actions), key=lambda d: not d.needs_user)[:_NEEDS_SHOWN]
    for decision in quoted:
        yield Line(f"  Not learned: {brief(decision.evidence, 110)}")
        yield Line(f"    {decision.bucket}: {brief(decision.reason)}", "quiet")
        yield from _answers(decision)
    themes = Counter((d.bucket, brief(d.reason, 110)) for d in rest if d not in quoted)
    for (bucket, reason), number in sorted(themes.items(), key=lambda theme: (theme[0][0] == "skip", -theme[1]))[:4]:
        yield Line(f"  {bucket} ×{number}: {reason}", "quiet")
    yield from (Line(f"! {brief(notice, 300)}", "warning") for notice in result.notices)
    for name, state in result.curator_transitions.items():
        yield Line(f"  Curator: {name} is now {state}")
    if result.backlog:
        yield Line(f"Waiting for the next run: {count(result.backlog, 'item')}, about {result.backlog_tokens:,} tokens")
    if result.aged_out:
        yield Line(f"! {count(result.aged_out, 'item')} aged out unreviewed; raise budget.calls", "warning")
    if result.usage.calls:
        yield Line(cost(result.usage))
    yield Line(f"Details: {result.artifact_path}", "quiet")


def _answers(decision: "DecisionView") -> Iterator[Line]:
    # A waiting change takes `keep` too, which only matters once it no longer fits.
    verbs = [verb for verb in decision.actions if verb != "keep" or "accept" not in decision.actions]
    if verbs:
        yield Line("    " + "  or  ".join(command(verb, decision.id) for verb in verbs), "quiet")


def _report(result: "ReportResult") -> Iterator[Line]:
    from hsi.reporting.views.text import whole

    return whole(result)


def _digest(result: "ReportResult") -> Iterator[Line]:
    from hsi.reporting.views.text import digest

    return digest(result)


def _gist(result: object) -> Iterator[Line]:
    """A run's first line, its warnings, and the path that ends it."""
    lines = list(lines_of(result))
    return (line for at, line in enumerate(lines) if at in (0, len(lines) - 1) or line.style == "warning")


def _demo(result: "DemoResult") -> Iterator[Line]:
    yield from result.story


_VIEWS: dict[str, Callable[[Any], Iterator[Line]]] = {
    "SetupResult": status_text.setup,
    "StatusResult": status_text.status,
    "ImproveResult": _improve,
    "ReportResult": _report,
    "DemoResult": _demo,
    "Digest": digest_text.digest,
}
_BRIEF_VIEWS: dict[str, Callable[[Any], Iterator[Line]]] = {
    "StatusResult": status_text.warnings,
    "ReportResult": _digest,
    "Digest": digest_text.digest,
}


def lines_of(result: object) -> Iterator[Line]:
    """By the type's name, so that showing one result does not import every command."""
    views = _VIEWS | calibration_text.VIEWS
    return next(views[kind.__name__] for kind in type(result).__mro__ if kind.__name__ in views)(result)


def brief_lines_of(result: object) -> Iterator[Line]:
    """For a cron job: a few lines and a path."""
    return _BRIEF_VIEWS.get(type(result).__name__, _gist)(result)
