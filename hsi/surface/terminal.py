"""Results on a terminal."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from hsi.surface.text import brief_lines_of, lines_of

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


def show(result: Any, brief: bool = False) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    encoding = sys.stdout.encoding or "utf-8"
    for line in brief_lines_of(result) if brief else lines_of(result):
        text = str(line).encode(encoding, "replace").decode(encoding)  # a Windows pipe cannot carry every script
        print(f"\x1b[{_COLOURS[line.style]}m{text}\x1b[0m" if coloured and line.style else text)
