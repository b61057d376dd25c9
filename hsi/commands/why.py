"""What became of something that the user said. No model."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from hsi.commands.items import Known, catalogue
from hsi.compat import message_id
from hsi.domain.errors import UsageError
from hsi.domain.feedback import KEEP, Item
from hsi.domain.session import Event, Session
from hsi.domain.settings import Settings
from hsi.domain.value import listed
from hsi.host.history.sessions import read_sessions
from hsi.host.knowledge.snapshot import read_knowledge
from hsi.host.runtime import hermes_home
from hsi.host.settings import load_settings
from hsi.observe.redact import clip
from hsi.sources.chats import CONTEXT_TURNS, transcript
from hsi.store.feedback import read_feedback
from hsi.store.lessons import read_lessons
from hsi.text.words import bare

MAX_MESSAGES = 20


def why(words: str) -> list[Item]:
    """The lessons, changes and messages that hold all of these words. Lessons come first, and the newest first."""
    wanted = [word for word in map(bare, " ".join(map(str, listed(words))).split()) if word]
    if not wanted:
        raise UsageError("give some of the words that you said")

    def holds(text: str) -> bool:
        letters = bare(text)
        return all(word in letters for word in wanted)

    home, settings = hermes_home(), load_settings()
    found = [one for one in catalogue(home, read_knowledge(settings)) if holds(f"{one.item.lesson} {one.item.words}")]
    cited = {bare(said.text) for one in found if one.proposal for said in one.proposal.evidence.said}
    cited |= {said.removeprefix(bare(KEEP.format(""))) for said in cited}
    others = list(messages(home, settings, lambda _, text: holds(text) and bare(clip(text, 20_000)) not in cited))
    return [one.item for one in (*found, *others[::-1][:MAX_MESSAGES])]


def messages(home: Path, settings: Settings, wanted: Callable[[str, str], bool]) -> Iterator[Known]:
    """The owner's messages that are `wanted`, by id and text, as far back as a run looks."""
    lessons = read_lessons(home)
    read, kept = lessons.read, {one.item for one in read_feedback(home) if one.chat in lessons.to_read}
    for session in read_sessions(home, time.time() - settings.history_days * 86_400, settings.owner_ids):
        for index, event in enumerate(session.events):
            if event.kind == "user" and wanted(id := message_id(session.id, event.text), event.text):
                was_read = any(start - 1e-3 <= event.at <= end + 1e-3 for start, end in read.get(session.id, ()))
                yield _message(id, session, index, event, was_read, id in kept)


def _message(id: str, session: Session, index: int, event: Event, was_read: bool, kept: bool) -> Known:
    item = Item(id=id, status="unread", at=event.at, words=f"“{clip(event.text, 600)}”", reason="no run has read it")
    if kept:
        item = item.model_copy(update={"status": "queued", "reason": "you asked to keep it"})
    elif was_read:
        ending = {"status": "skipped", "reason": "nothing lasting was found in these words", "actions": ("keep",)}
        item = item.model_copy(update=ending)
    return Known(item, chat=transcript(session, [], session.events[max(0, index - CONTEXT_TURNS) : index + 1]))
