"""The digest as one chat message. Hermes's cron sends nothing for a script that prints nothing."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from hsi.reporting.line import Line, brief

if TYPE_CHECKING:
    from hsi.commands.digest import Digest

_MOST_ITEMS = 8


def digest(result: "Digest") -> Iterator[Line]:
    from hsi.surface.item_text import how_to_answer, one_line
    from hsi.surface.pages import COMMAND, Row, fits, markdown, quoted

    if result.status == "nothing_new":
        return
    sections = (("Learned", result.changes, "changes"), ("Waiting for you", result.waiting, "inbox"))
    for most in range(_MOST_ITEMS, 0, -1):
        rows = [Row("The last run failed:"), *quoted(brief(result.failure, 300)), Row()] if result.failure else []
        for title, items, verb in sections:
            if items:
                rows += [Row(f"{title}: {len(items):,}"), *(row for item in items[:most] for row in one_line(item))]
                rows += [Row(f"And {len(items) - most:,} more: `{COMMAND} {verb}`")] * (len(items) > most) + [Row()]
        if fits(rows):
            break
    listed = (*result.changes, *result.waiting)
    yield from map(Line, markdown(rows + how_to_answer(listed)).split("\n"))
