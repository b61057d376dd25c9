"""What only the hooks saw: the background review, who spoke in a shared chat, and sessions that state.db lacks."""

from collections import defaultdict
from collections.abc import Container
from pathlib import Path
from typing import Any

from hsi.domain.session import Event
from hsi.host.history.speech import Speaker, may_be_owner, opening
from hsi.observe.journal import read_events

_CALLS = ("tool_failure", "memory_op", "skill_write")


class Journalled:
    """For a `stored` session state.db is the record, so nothing counts twice and no rewound turn comes back."""

    def __init__(
        self, home: Path, since: float, owner_ids: tuple[str, ...], stored: Container[str], shared: Container[str]
    ) -> None:
        self.events: dict[str, list[Event]] = defaultdict(list)
        self.sources: dict[str, str] = {}
        self.owners_turns: dict[str, dict[str, bool]] = defaultdict(dict)
        self._owner_ids = owner_ids
        for line in read_events(home, since):
            session, by_review = line["session"], line.get("origin") == "background_review"
            if line["type"] in _CALLS and (by_review or session not in stored):
                self._add_call(session, line, by_review)
            elif line["type"] == "user_turn" and not by_review:
                if session not in stored:
                    self._add_turn(session, line)
                elif session in shared:
                    self._note_sender(session, line)
        for events in self.events.values():
            events.sort(key=lambda event: event.at)

    def _add_call(self, session: str, line: dict[str, Any], by_review: bool) -> None:
        args, call_id, sizes = line.get("args"), str(line.get("call_id") or ""), line.get("sizes")
        event = Event(
            kind="tool",
            text=str(line.get("error") or ""),
            at=line["at"],
            tool=str(line.get("tool") or ""),
            args=args if isinstance(args, dict) else {},
            failed=line["type"] == "tool_failure" or not line.get("ok"),
            call_id=call_id,
            by_review=by_review,
            sizes=tuple(sizes) if isinstance(sizes, list) and all(isinstance(size, int) for size in sizes) else (),
        )
        # A failed write may have a line of each type. The id alone will not do, as some models reuse theirs.
        recent = [earlier for earlier in self.events[session][-8:] if abs(earlier.at - event.at) < 1]
        if not call_id or not any((earlier.call_id, earlier.tool) == (call_id, event.tool) for earlier in recent):
            self.events[session].append(event)

    def _add_turn(self, session: str, line: dict[str, Any]) -> None:
        source = self.sources.setdefault(session, str(line.get("platform") or "cli"))
        # The journal cannot tell a group from a private chat, so any sender must be a known owner.
        sender = str(line.get("sender") or "")
        owner = may_be_owner(source, sender) and (not sender or sender in self._owner_ids)
        self.events[session] += Speaker(owner).events(str(line.get("text") or ""), line["at"])

    def _note_sender(self, session: str, line: dict[str, Any]) -> None:
        turns, key = self.owners_turns[session], opening(str(line.get("text") or ""))
        turns[key] = turns.get(key, True) and str(line.get("sender")) in self._owner_ids
