"""The finished changes that wait for the user, and the lessons whose home we never write."""

from collections.abc import Iterator

from hsi.domain.episode import Episode
from hsi.reporting.line import Line, brief, first_diff_lines
from hsi.reporting.results import Need
from hsi.reporting.views.words import place
from hsi.store.lessons import Lessons

_DIFF_LINES = 8


def inbox(lessons: Lessons) -> tuple[Need, ...]:
    """Newest first."""
    return tuple(
        waiting(one.target, one.because, one.reason, one.change.diff if one.change else "")
        for one in reversed(lessons.inbox)
    )


def waiting(target: str, because: str, reason: str, diff: str) -> Need:
    what = f"A change to {place(target)} waits in the inbox"
    return Need(kind="inbox", what=what, because=(because,), remedy=reason, diff=diff)


def for_soul(lessons: Lessons, since: float) -> tuple[Need, ...]:
    """Nothing tells us that the user took one up, so each is shown for a while."""
    found = {
        lesson.text: for_persona(lesson.text, one.because)
        for one in lessons.ended
        if (lesson := one.decision.lesson) and lesson.scope == "persona" and one.needs_user and lesson.at >= since
    }
    return tuple(reversed(found.values()))


def for_persona(text: str, because: str) -> Need:
    remedy = f"the agent's persona is yours to write; add to SOUL.md: {text}"
    return Need(kind="suggestion", what="Suggested for SOUL.md", because=(because,), remedy=remedy)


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
    if len(needs) > most:
        yield Line(f"  and {len(needs) - most:,} more; see `report`", "quiet")
