"""Writes a report down: always as the day's note, and as a page when asked."""

import re
import time
from contextlib import suppress
from pathlib import Path

from hsi.domain.errors import HsiError, UsageError
from hsi.host.runtime import hermes_home
from hsi.reporting.results import ReportResult
from hsi.reporting.views.markdown import OPENING, markdown
from hsi.store.files import runtime_dir, write_text

KEPT_DAYS = 90
_NOTE = re.compile(r"self-improvement-(?P<day>\d{4}-\d\d-\d\d)(?:-[\d.e-]+h)?\.md")


def published(result: ReportResult, html_file: str | Path | None = None) -> ReportResult:
    """The same result, with the paths."""
    try:
        result = result.model_copy(update={"daily_path": str(_write_note(result))})
    except OSError as error:
        notice = f"the daily note was not written: {error.strerror or error}"
        result = result.model_copy(update={"notices": (*result.notices, notice)})
    if html_file is None:
        return result
    return result.model_copy(update={"html_path": str(_write_page(result, page_path(html_file)))})


def page_path(file: str | Path) -> Path:
    path = Path(file).expanduser()
    if path.exists() and not path.is_file():
        raise UsageError(f"--html takes a file, and {path} is not one")
    path = path.resolve()
    if not path.parent.is_dir():
        raise UsageError(f"--html: there is no folder {path.parent}")
    return path


def _write_page(result: ReportResult, path: Path) -> Path:
    from hsi.reporting.views.html import html

    try:
        return write_text(path, html(result))
    except OSError as error:  # which would name our temporary file
        raise HsiError(f"cannot write {path}: {error.strerror or error}") from error


def _write_note(result: ReportResult) -> Path:
    folder = runtime_dir(hermes_home()) / "daily"
    for path in folder.glob("*.md"):
        if (named := _NOTE.fullmatch(path.name)) and named["day"] < _day(result.at - KEPT_DAYS * 86_400):
            with suppress(OSError):
                if path.read_bytes().startswith(OPENING.encode()):
                    path.unlink()
    # A look at another period must not replace the day's own note.
    period = "" if result.since_hours == 24 else f"-{result.since_hours:g}h"
    return write_text(folder / f"self-improvement-{_day(result.at)}{period}.md", markdown(result))


def _day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(at))
