"""How often the user had to repeat themselves, week by week."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta

from hsi.domain.episode import Episode
from hsi.reporting.results import Week
from hsi.store.lessons import Lessons

WEEKS = 8


def weeks(lessons: Lessons, episodes: Iterable[Episode], now: float) -> tuple[Week, ...]:
    """From the first week in which a chat was read. Saying one thing counts once a chat and week."""
    starts = {chat: min(start for start, _ in spans) for chat, spans in lessons.read.items() if spans}
    said = {
        (one.chat, one.episode or (one.entry.id if one.entry else ""), _monday(one.at))
        for one in lessons.bearings
        if one.how == "said_again"
    }
    for episode in episodes:  # what was said in several chats before any run had stored it
        if (lesson := episode.decision.lesson) and lesson.sure == "stated" and not (lesson.kept or lesson.unheeded):
            later = {*lesson.repeated_in, *(lesson.chats[-1:] if lesson.missed else ())} & starts.keys()
            said |= {(chat, episode.id, _monday(starts[chat])) for chat in later}
    read = {(chat, _monday(at)) for chat, spans in lessons.read.items() for span in spans for at in span}
    chats, repeats = Counter(monday for _, monday in read), Counter(monday for *_, monday in said)
    mondays = [_monday(now) - timedelta(weeks=back) for back in reversed(range(WEEKS))]
    return tuple(
        Week(start=monday.isoformat(), chats=chats[monday], repeats=repeats[monday])
        for monday in mondays
        if chats and monday >= min(chats)
    )


def _monday(at: float) -> date:
    day = date.fromtimestamp(at)
    return day - timedelta(days=day.weekday())
