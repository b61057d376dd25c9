"""Items as a chat shows them."""

from collections.abc import Sequence

from hsi.domain.feedback import SHORT_ID, Item
from hsi.reporting.line import ago, brief, diff_lines, first_diff_lines
from hsi.reporting.views.words import asked, question
from hsi.surface.pages import COMMAND, Block, Row, quoted

_DIFF_LINES = 8
_LINE_CHARS = 240


def summary(item: Item) -> Block:
    """With the words behind it, and why it stands as it does."""
    return [Row(), _heading(item), *quoted(*(brief(fact, _LINE_CHARS) for fact in _facts(item)))]


def with_diff(item: Item) -> Block:
    shown = [_clipped(str(line)) for line in first_diff_lines(item.diff, "", _DIFF_LINES)]
    cut = shown != list(map(str, diff_lines(item.diff, "")))
    return [*summary(item), *quoted(*shown), *[Row(f"All of it: `{COMMAND} show {item.short_id}`")] * cut]


def whole(item: Item) -> list[Block]:
    """With the diff as it is: the readable form leaves a new skill's front matter out."""
    steps = [Row(f"`{COMMAND} {verb} {item.short_id}`") for verb in item.actions]
    return [[_heading(item)], *([row] for row in quoted(*_facts(item), item.diff)), steps]


def one_line(item: Item) -> Block:
    lines = question(item) if item.status == "question" else [item.lesson or item.words or item.reason]
    return [_heading(item), *quoted(*(brief(line, 160) for line in lines))]


def how_to_answer(items: Sequence[Item]) -> list[Row]:
    verbs: list[str] = [*dict.fromkeys(verb for item in items for verb in item.actions)]
    verbs += ["show"] * any(item.diff for item in items)
    choices = ", ".join(f"`{verb} ID`" for verb in verbs)
    return [Row(f"Answer with `{COMMAND}` and one of: {choices}.")] * bool(verbs)


def _clipped(line: str) -> str:
    """Unlike `brief`, it keeps the indentation."""
    return line if len(line) <= _LINE_CHARS else line[: _LINE_CHARS - 1] + "…"


def _heading(item: Item) -> Row:
    status = asked(item) if item.status == "question" else item.status + " (from a dry run)" * item.preview
    if item.undoes and item.status == "learned":
        status = f"took back `{item.undoes[:SHORT_ID]}`"
    target = f"`{brief(item.target.replace('`', ''), 80)}`" if item.target else ""
    return Row(" · ".join(filter(None, (f"`{item.short_id}` {status}", target, ago(item.at)))))


def _facts(item: Item) -> list[str]:
    if item.status == "question":
        return [*question(item), item.reason[:1].upper() + item.reason[1:]]
    facts = {"Lesson": item.lesson, "From": item.words, "Reason": item.reason}
    return [f"{name}: {text}" for name, text in facts.items() if text]
