"""The report as a note for an Obsidian vault. Users' text must not become a link, tag, embed or script there."""

import re
import time
from collections.abc import Iterator

from hsi.reporting.line import diff_lines, printable
from hsi.reporting.results import ReportResult
from hsi.reporting.views import words
from hsi.reporting.views.outline import Item, outline

OPENING = "---\ngenerator: hermes-self-improvement\nv: 1\n"
_ACTIVE = re.compile(r"[\\`*_\[\]<>#|~$=^&{}@]|%(?=%)|(?<=%)%|:(?=//|:)|(?<=www)\.|^[-+]|(?<=\d)[.)](?= )")


def markdown(result: ReportResult) -> str:
    return OPENING + "\n".join(_lines(result)) + "\n"


def _lines(result: ReportResult) -> Iterator[str]:
    day, activity = time.strftime("%Y-%m-%d", time.localtime(result.at)), result.trends.period
    properties = {
        "date": day,
        "hours": f"{result.since_hours:g}",
        "changes": sum(not change.earlier for change in result.changes),
        "needs_you": len(result.needs_user),
        "runs": activity.runs,
        "tokens": activity.usage.tokens,
        "findings": len(result.health.findings),
        **{f"total_{verdict}": number for verdict, number in result.verdicts.items()},
        "tags": "[hermes, self-improvement]",
    }
    yield from (f"{key}: {value}" for key, value in properties.items())
    yield from ("---", "", f"# Self-improvement, {day}", "")
    yield from (f"{words.repeats(result)}.", "") if result.repeats else ()
    yield f"Last {words.period(result.since_hours)}: {words.headline(result)}. {words.all_time(result)}"
    for notice in result.notices:
        yield from ("", "> [!warning]", f"> {_text(notice)}")
    for title, items in outline(result).items():
        yield from ("", f"## {title}")
        yield from () if items[0].diff else [""]
        for item in items:
            yield from _change(item) if item.diff else _bullet(item)


def _bullet(item: Item) -> Iterator[str]:
    yield f"- {_text(item.text)}"
    yield from (f"  - {_text(detail)}" for detail in (*item.details, *item.after))


def _change(item: Item) -> Iterator[str]:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", item.diff)), default=0))
    yield from ("", f"### {_text(item.text)}", "", *map(_text, item.details), "")
    yield from (f"{fence}diff", *map(str, diff_lines(item.diff, "")), fence, "")
    yield from (f"- {_text(detail)}" for detail in item.after)


def _text(text: str) -> str:
    parts = words.prose_and_code(printable(" ".join(text.split())))
    return "".join(f"`{part}`" if at % 2 else _ACTIVE.sub(r"\\\g<0>", part) for at, part in enumerate(parts))
