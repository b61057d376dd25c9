"""The report as lines of text: whole, and as a digest for a cron job."""

from collections.abc import Iterator

from hsi.reporting.line import Line, brief, cost, first_diff_lines
from hsi.reporting.results import ReportResult
from hsi.reporting.views import words
from hsi.reporting.views.outline import Item, outline

_MOST_ITEMS = 20  # of a section
_MOST_OF = {"Not learned": 5, "Hermes's own review": 6}  # these last for weeks
_MOST_DIFF_LINES = 30


def whole(result: ReportResult) -> Iterator[Line]:
    yield from [Line(words.repeats(result), "heading")] if result.repeats else ()
    yield from _opening(result)
    yield Line(words.all_time(result))
    for title, items in outline(result).items():
        yield Line()
        yield Line(title, "heading")
        most = _MOST_OF.get(title, _MOST_ITEMS)
        for number, item in enumerate(items[:most]):
            yield from [Line()] if number and item.diff else ()
            yield from _item(item)
        if len(items) > most:
            yield Line(f"  and {len(items) - most:,} more; `--html` and `--json` have them all", "quiet")
    yield from [Line(), *_paths(result)] if result.daily_path or result.html_path else ()


def digest(result: ReportResult) -> Iterator[Line]:
    yield from _opening(result)
    yield Line(words.runs(result.trends))
    if trend := words.buckets(result):
        yield Line(f"{trend}; {cost(result.trends.period.usage)}")
    if error := result.trends.period.last_error:
        yield Line(f"! the last run failed: {brief(error)}", "warning")
    yield from [Line(words.all_time(result))] if any(result.verdicts.values()) else ()
    yield from _paths(result)


def _opening(result: ReportResult) -> Iterator[Line]:
    yield Line(f"Last {words.period(result.since_hours)}: {words.headline(result)}", "heading")
    yield from (Line(f"! {notice}", "warning") for notice in result.notices)


def _item(item: Item) -> Iterator[Line]:
    yield Line(f"  {item.text}", item.style)
    yield from (Line(f"    {brief(detail, 600)}") for detail in item.details)
    yield from first_diff_lines(item.diff, "      ", _MOST_DIFF_LINES)
    yield from (Line(f"    {brief(detail, 600)}") for detail in item.after)


def _paths(result: ReportResult) -> list[Line]:
    paths = {"Note": result.daily_path, "Page": result.html_path}
    return [Line(f"{name}: {path}", "quiet") for name, path in paths.items() if path]
