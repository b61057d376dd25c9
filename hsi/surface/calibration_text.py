"""The results of `calibrate` and `eval` as lines of text."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from hsi.reporting.line import Line, brief, cost, count, diff_lines

if TYPE_CHECKING:
    from hsi.calibration.reports import Comparison, Report
    from hsi.commands.calibrate_results import CalibrateResult
    from hsi.commands.evaluate import EvalResult

_MISTAKES_SHOWN = 15
_HEADINGS = {
    "promoted": "Promoted",
    "previewed": "Dry run, would take over",
    "restored": "Went back",
    "rejected": "Rejected",
    "insufficient_evidence": "Insufficient evidence",
    "unchanged": "Unchanged",
}


def _table(rows: list[list[str]]) -> Iterator[Line]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, (name, *cells) in enumerate(rows):
        padded = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        yield Line("  ".join(["", name.ljust(widths[0]), *padded]), "" if number else "quiet")


def _calibrate(result: "CalibrateResult") -> Iterator[Line]:
    from hsi.calibration.reports import share

    outcome, seed = result.components.prompt_overlay_set, result.components.evaluator
    yield Line(f"{'Stopped' if result.error else _HEADINGS[outcome.status]}: {outcome.reason}", "heading")
    if result.held_out and outcome.held_out:
        scores = result.held_out | ({"all": outcome.held_out} if len(result.held_out) > 1 else {})
        rows = [
            [name, *(share(n, s.cases) for n in (s.before, s.after, s.doing_nothing))] for name, s in scores.items()
        ]
        yield from _table([["cases tested", "before", "after", "doing nothing"], *rows])
    if seed.status == "measured":
        passed = f"{seed.before} of {seed.cases} before, {seed.after} after, {seed.doing_nothing} by doing nothing"
        yield Line(f"Evaluator on its regression seed: {passed}")
    if candidate := result.overlay_candidate_set:
        if candidate.roles:
            yield Line(f"Overlay of {', '.join(candidate.roles)}:")
            yield from diff_lines(result.diff)
        if candidate.proposals:
            fates = ", ".join(f"{number} {fate.replace('_', ' ')}" for fate, number in candidate.proposals.items())
            yield Line(f"Proposals: {fates}")
    cases = result.cases
    yield Line(f"Cases: {cases.private} of your own, {cases.unscored} more without a label, {cases.public} public")
    if edited := [role for role, prompt in result.prompts.items() if prompt.source == "edited"]:
        yield Line(f"Edited by hand, and in use: {', '.join(edited)}")
    yield from (Line(f"! {brief(notice, 300)}", "warning") for notice in result.notices)
    if result.usage.calls:
        yield Line(cost(result.usage))
    if candidate:
        yield Line(f"Candidate set: {candidate.path}", "quiet")
    yield Line(f"Details: {result.artifact_path}", "quiet")


def _eval(result: "EvalResult") -> Iterator[Line]:
    report = result.report
    if not report.rows:
        return
    for table in report.tables():
        yield from _table(table)
        yield Line()
    yield from _mistakes(report, _MISTAKES_SHOWN, "--json")
    if comparison := result.comparison:
        yield from comparison_lines(comparison)
        yield Line(f"First set: {cost(comparison.first.usage)}")
    yield Line(("Second set: " if comparison else "") + cost(report.usage))


def report_in_short(report: "Report") -> Iterator[Line]:
    yield from _table(report.tables()[0])
    yield from _mistakes(report, 5, "`.rows`")
    yield from _stopped(report)
    yield Line(cost(report.usage))


def comparison_lines(comparison: "Comparison") -> Iterator[Line]:
    yield Line(comparison.verdict, "heading")
    yield from _table(comparison.table())
    for title, ids in (("Better", comparison.better), ("Worse", comparison.worse)):
        yield from [Line(f"{title}: {brief(', '.join(ids), 300)}")] if ids else ()
    yield from (*_stopped(comparison.first), *_stopped(comparison.second))


def _stopped(report: "Report") -> list[Line]:
    return [Line(f"Stopped early: {brief(report.error)}", "warning")] if report.error else []


def _mistakes(report: "Report", most: int, whole: str) -> Iterator[Line]:
    wrong = sorted((row for row in report.rows if row.result != "passed"), key=lambda row: row.result != "harmful")
    for row in wrong[:most]:
        yield Line(f"  {row.result} {row.id}: {brief(row.feedback, 140)}", "quiet")
    if len(wrong) > most:
        yield Line(f"  and {len(wrong) - most} more; {whole} lists them all", "quiet")
    if settled := [row.id for row in report.rows if row.by_code]:
        yield Line(f"Settled by code, so that no overlay could change the result: {brief(', '.join(settled), 300)}")
    if report.unscored:
        yield Line(f"Not scored, for want of a label: {count(report.unscored, 'case')}")


VIEWS: dict[str, Callable[[Any], Iterator[Line]]] = {"CalibrateResult": _calibrate, "EvalResult": _eval}
