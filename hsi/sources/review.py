"""What Hermes's own review added, and whether any chat has used it since."""

from collections.abc import Iterable, Iterator

from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge, body_offset
from hsi.domain.outcome import ReviewWrite
from hsi.domain.session import Event, Session
from hsi.domain.value import digest
from hsi.observe.redact import CUT, redact
from hsi.observe.writes import operations, written
from hsi.sources.chats import loaded_name
from hsi.sources.uses import bare_name
from hsi.text.words import shorten

MAX_WRITES = 500
UNLOADED_DAYS = 14  # after which a skill that no chat has loaded is offered for the archive


class ReviewWrites:
    """Fed one session at a time. The hooks' journal expires, so the `earlier` writes are carried along."""

    def __init__(self, earlier: Iterable[ReviewWrite]) -> None:
        self._writes = {(write.at, write.target, write.text): write for write in earlier}
        self._last_loaded: dict[str, float] = {}

    def add(self, session: Session) -> None:
        for event in session.events:
            if event.by_review and not event.failed:
                for write in _additions(event):
                    self._writes.setdefault((write.at, write.target, write.text), write)
            elif name := bare_name(loaded_name(event)):
                self._last_loaded[name] = max(event.at, self._last_loaded.get(name, 0))

    def account(self, knowledge: Knowledge) -> tuple[ReviewWrite, ...]:
        """Oldest first. Slash commands and cron load skills without a call, which only the Curator counts."""
        used = {skill.name for skill in knowledge.skills if skill.use_count}

        def loaded(write: ReviewWrite) -> bool:
            name = write.target.partition(":")[2]
            return write.loaded or self._last_loaded.get(name, 0) > write.at or (write.created and name in used)

        writes = sorted(self._writes.values(), key=lambda write: write.at)[-MAX_WRITES:]
        return tuple(write.model_copy(update={"loaded": loaded(write)}) for write in writes)


def _additions(event: Event) -> Iterator[ReviewWrite]:
    store = str(event.args.get("target") or "memory")
    for index, call in enumerate(operations(event.args)):
        text, skill = written(call), event.tool == "skill_manage"
        if text and (skill or event.tool == "memory"):
            yield ReviewWrite(
                at=event.at,
                target=f"skill:{call.get('name') or event.args.get('name')}" if skill else store,
                text=shorten(redact(text[body_offset(text) :].partition(CUT)[0].strip()), 200),
                chars=event.sizes[index] if index < len(event.sizes) else len(text),  # 0.1.0 noted none
                created=call.get("action") == "create",
            )


def never_loaded(writes: Iterable[ReviewWrite], knowledge: Knowledge, now: float) -> Iterator[Evidence]:
    for write in writes:
        name = write.target.partition(":")[2]
        if write.created and not write.loaded and write.at < now - UNLOADED_DAYS * 86_400 and knowledge.skill(name):
            detail = f"Hermes's own review made skill {name}, and no chat has loaded it in {UNLOADED_DAYS} days"
            id = digest("never loaded", name)
            yield Evidence(kind="stale_skill", id=id, at=write.at, score=1, skills=(name,), detail=detail)
