"""What the agent and Hermes's background review wrote to skills and memory, and what they took out."""

from collections.abc import Iterator
from typing import Any

from hsi.domain.knowledge import Knowledge
from hsi.domain.lesson import Earlier
from hsi.domain.session import Event, Session
from hsi.domain.value import digest
from hsi.observe.redact import CUT, clip
from hsi.observe.writes import operations


class AgentWrites:
    """Fed one session at a time."""

    def __init__(self) -> None:
        self.notes: dict[str, tuple[float, bool]] = {}  # by note id: when, and whether the review wrote it
        self.by_review = 0
        self._saved: dict[str, float] = {}  # by text: the end of the chat that saved it
        self._removed: dict[str, float] = {}

    def add(self, session: Session) -> None:
        for event in session.events:
            if event.tool not in ("memory", "skill_manage") or event.failed:
                continue
            self.by_review += event.by_review
            for operation in operations(event.args):
                self._note(event, operation, session.events[-1].at)

    def _note(self, event: Event, operation: dict[str, Any], chat_end: float) -> None:
        content, action = str(operation.get("content") or "").strip(), operation.get("action")
        if event.tool == "memory" and content:
            self.notes[digest(content)] = (event.at, event.by_review)
            if "staged" not in event.text:
                self._saved[content] = chat_end
        if event.tool == "memory" and action == "remove":
            self._removed[f"the entry with “{operation.get('old_text')}”"] = event.at
        elif action == "delete":
            self._removed[f"the whole skill {operation.get('name')}"] = event.at
        elif (old := str(operation.get("old_string") or "")) not in str(operation.get("new_string") or ""):
            self._removed[f"from skill {operation.get('name')}: {old}"] = event.at

    def deleted(self, knowledge: Knowledge, now: float) -> Iterator[Earlier]:
        """What a call removed, and what was saved but is no longer there."""
        stored = "\n".join((*knowledge.memory, *knowledge.user))
        for text, at in self._saved.items():
            if text.partition(CUT)[0] not in stored:  # the journal cuts a long entry
                yield Earlier(status="deleted", text=clip(text, 300), at=at, gone_by=now)
        for text, at in self._removed.items():
            yield Earlier(status="deleted", text=clip(text, 300), at=at, gone_by=at)
