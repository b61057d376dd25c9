"""Results on a terminal."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from hsi.surface.text import lines_of

_COLOURS = {"heading": "1", "added": "32", "removed": "31", "quiet": "2", "warning": "33"}


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and silence in a pipe or a cron job."""
    if not sys.stderr.isatty():
        yield lambda message: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("starting") as spinner:
        yield lambda message: spinner.update(Text(message))


def show(result: Any) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for line in lines_of(result):
        print(f"\x1b[{_COLOURS[line.style]}m{line}\x1b[0m" if coloured and line.style else line)
