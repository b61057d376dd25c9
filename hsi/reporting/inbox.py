"""The finished changes that wait for the user, and the lessons whose home we never write."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from hsi.domain.episode import Episode
from hsi.domain.feedback import Item, item_id
from hsi.reporting.line import Line, brief, first_diff_lines
from hsi.reporting.results import Need
from hsi.reporting.views.words import asked, command, place, question
from hsi.store.lessons import Lessons
from hsi.text.words import bare

_DIFF_LINES = 8


def inbox(items: Iterable[Item]) -> tuple[Need, ...]:
    return tuple(map(_need, items))


def _need(item: Item) -> Need:
    need = waiting(item.id, item.target, item.words, "from a dry run" if item.preview else item.reason, item.diff)
    if item.status != "question":
        return need
    commands = tuple(command(verb, item.id) for verb in item.actions)
    return need.model_copy(update={"what": asked(item), "because": question(item), "commands": commands})


def waiting(id: str, target: str, because: str, reason: str, diff: str) -> Need:
    what = f"A change to {place(target)} waits in the inbox"
    commands = (command("accept", id), command("reject", id)) if id else ()
    return Need(kind="inbox", what=what, because=(because,), remedy=reason, diff=diff, id=id, commands=commands)


def for_soul(home: Path, lessons: Lessons, since: float) -> tuple[Need, ...]:
    """One that the user took up in other words cannot be told, so each is shown only for a while."""
    soul = ""
    with suppress(OSError):
        soul = bare((home / "SOUL.md").read_text("utf-8", errors="replace"))
    found = {
        lesson.text: for_persona(item_id(one), lesson.text, one.because)
        for one in lessons.ended
        if (lesson := one.decision.lesson) and lesson.scope == "persona" and one.needs_user and lesson.at >= since
        if bare(lesson.text) not in soul
    }
    return tuple(reversed(found.values()))


def for_persona(id: str, text: str, because: str) -> Need:
    return Need(
        kind="suggestion",
        what="Suggested for SOUL.md",
        because=(because,),
        remedy=f"the agent's persona is yours to write; add to SOUL.md: {text}",
        id=id,
        commands=(command("reject", id),) if id else (),
    )


def for_agents_md(episode: Episode) -> str:
    lesson = episode.decision.lesson
    if not (lesson and lesson.scope == "project" and episode.change.skills):
        return ""
    project = lesson.project or "the project"
    return f"to have it in every chat there, add to the AGENTS.md of {project}: {lesson.text}"


def need_lines(needs: tuple[Need, ...], most: int) -> Iterator[Line]:
    """In short, for `improve` and `status`."""
    for need in needs[:most]:
        yield Line(f"  {need.what}")
        yield from (Line(f"    {brief(because)}") for because in need.because)
        yield from first_diff_lines(need.diff, "      ", _DIFF_LINES)
        yield Line(f"    → {brief(need.remedy, 300)}", "quiet")
        yield from [Line(f"    {'  or  '.join(need.commands)}")] if need.commands else ()
    if len(needs) > most:
        yield Line(f"  and {len(needs) - most:,} more; see `report`", "quiet")
