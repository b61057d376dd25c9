"""The report as one page that needs no network and runs no script."""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path

import jinja2
from markupsafe import Markup

from hsi import __version__
from hsi.reporting.diffs import Row, rows
from hsi.reporting.line import count, printable
from hsi.reporting.results import ReportResult
from hsi.reporting.views import words


def html(result: ReportResult) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"count": count, "number": "{:,}".format, "short_day": _short_day, "heights": _heights}
    return pages.get_template("report.html").render(r=result, words=words, diff_rows=_diff_rows, version=__version__)


def _shown(value: object) -> object:
    """Escaping leaves control codes and direction overrides, which can make a diff read as something else."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(map(printable, value.splitlines()))
    return value


def _diff_rows(diff: str) -> list[tuple[Row, tuple[str, str, str]]]:
    """Each row, with its text split around the words that changed where one line replaced one other."""
    lines = list(rows(diff))
    if lines and lines[0].kind == "hunk":  # the page numbers every line
        del lines[0]
    while lines and (lines[0].kind, lines[0].text) == (" ", ""):
        del lines[0]
    parts = [(line.text, "", "") for line in lines]
    for pair in re.finditer(r"(?<!-)-\+(?!\+)", "".join(line.kind[0] for line in lines)):
        old, new = (re.findall(r"[A-Za-z0-9]+|.", line.text) for line in lines[pair.start() : pair.end()])
        start = _shared(old, new)
        end = _shared(old[start:][::-1], new[start:][::-1])
        for at, row in enumerate((old, new), pair.start()):
            stop = len(row) - end
            parts[at] = ("".join(row[:start]), "".join(row[start:stop]), "".join(row[stop:]))
    return list(zip(lines, parts, strict=True))


def _shared(one: list[str], other: list[str]) -> int:
    """How many words both begin with."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _short_day(day: str) -> str:
    parsed = date.fromisoformat(day)
    return f"{parsed:%b} {parsed.day}"


def _heights(values: Mapping[str, int], least_top: int = 1) -> dict[str, int]:
    """In percent of the chart. Whatever happened at all stays visible."""
    top = max([least_top, *values.values()])
    return {key: max(5, round(100 * value / top)) for key, value in values.items() if value}
