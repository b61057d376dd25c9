"""Separates the owner's words from all else that Hermes stores in the `user` role."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hsi.domain.session import Event
from hsi.host.history.inlined import without_documents, without_skills

SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")

_UNATTENDED = {"cron", "subagent", "curator", "tool", "kanban", "webhook", "msgraph_webhook", "homeassistant"}
_MACHINE = (
    *SUMMARIES,
    "[IMPORTANT:",
    "[ASYNC DELEGATION",
    "[Continuing toward",
    "[Your active task list",
    "[Background process",
    "[Content of ",
    "[/learn]",
    "[Session was just handed off",
    "Continue from the compressed conversation context above.",
    "Review the conversation above",
    "You just executed tool calls but returned an empty response",
    "You've reached the maximum number of tool-calling iterations",
)
_NOTES = (
    "[System",
    "[SYSTEM",
    "[Note:",
    "[USER INITIATED",
    "[The user ",
    "[User attached",
    "[User sent",
    "[Replying to",
    "[Triggering message",
)
_STAMP = re.compile(r"\[\w{3} \d{4}-\d\d-\d\d [^\]\n]*\] ?")
_BACKFILL_END = "\n\n[New message]\n"
_ATTACHED = re.compile(r"\n\n--- (?:Attached Context|Context Warnings) ---\n")
_RECALLED = re.compile(r"^<memory-context>$", re.MULTILINE)
_INVOKED = "[IMPORTANT: The user has invoked the "
_SKILL = re.compile(r'^\[IMPORTANT: The user has invoked the "([^"\n]+)" skill,', re.MULTILINE)
_BUNDLE = re.compile(r"^Skills loaded: (.+)", re.MULTILINE)
_INSTRUCTION = "\nThe user has provided the following instruction alongside the skill invocation: "
_SENDER_NAME = re.compile(r"\[[^\]\n]*\][ \n]")
_SENDER_ID = re.compile(r"\[[^\]\n]*\|([^\]|\n]+)\]\n")


def may_be_owner(source: str, sender: str | None) -> bool:
    """Not where no person types, nor a nameless caller of the API, who may be any program or its customer."""
    return source not in _UNATTENDED and (bool(sender) or source != "api_server")


def opening(text: str) -> str:
    """Enough of a turn to find it in the journal, which keeps only its start."""
    return text.strip()[:200]


@dataclass
class Speaker:
    """Who writes a session's `user` rows."""

    owner: bool  # the owner alone
    shared: bool = False  # several people, so each row is judged apart
    owner_ids: tuple[str, ...] = ()
    owners_turns: dict[str, bool] = field(default_factory=dict)  # by `opening`, from the journal
    home: Path | None = None  # where Hermes saved what was attached

    def is_owner(self, text: str) -> bool:
        if not self.shared:
            return self.owner
        # Not by the "[name]" that the gateway puts first: anyone can take the owner's display name.
        if marked := _SENDER_ID.match(text):
            return marked[1] in self.owner_ids
        return self.owners_turns.get(opening(text), False)

    def events(self, text: str, at: float) -> Iterator[Event]:
        owner = self.is_owner(text)
        if stamp := _STAMP.match(text):
            text = text[stamp.end() :]
        recalled = _RECALLED.search(text)
        end = recalled.start() if recalled else len(text)
        skills, own = without_skills(text[:end])
        documents, own = without_documents(own, self.home)
        yield from (Event("tool", "", at, "skill_view", {"name": name}) for name in skills)
        yield from (Event("context", document, at) for document in documents)
        yield from self._spoken(own, at, owner)
        if recalled:
            yield Event("context", text[end:], at)

    def _spoken(self, text: str, at: float, owner: bool) -> Iterator[Event]:
        if _INVOKED in text and (not owner or text.startswith((_INVOKED, *_NOTES))) and (skills := _skills(text)):
            yield from (Event("tool", "", at, "skill_view", {"name": name}) for name in skills)
            if words := _instruction(text):
                yield Event("user" if owner else "context", words, at)
            return
        before, words, after = _split(text) if owner else (text, "", "")
        if self.shared and (name := _SENDER_NAME.match(words)):
            words = words[name.end() :]
        parts = Event("context", before.strip(), at), Event("user", words, at), Event("context", after.strip(), at)
        yield from (event for event in parts if event.text)


def _split(text: str) -> tuple[str, str, str]:
    """What Hermes put before the user's words, the words, and what it attached."""
    start = 0
    if text.startswith(_NOTES):
        # A note may quote other people, brackets and all, so only what follows its last possible end is trusted.
        closing = text.rfind("]\n")
        start = closing + 2 if closing >= 0 and "[Content of " not in text else len(text)
    if (backfill := text.rfind(_BACKFILL_END)) >= 0 and not text.startswith(_MACHINE):
        start = max(start, backfill + len(_BACKFILL_END))
    attached = _ATTACHED.search(text)
    end = attached.start() if attached else len(text)
    words = text[start:end].strip()
    unclosed = start and words.endswith("]") and words.count("]") > words.count("[")
    if not words or unclosed or words.startswith(_MACHINE + _NOTES):
        return text, "", ""
    return text[:start], words, text[end:]


def _skills(text: str) -> list[str]:
    if "skill bundle," in text.partition(_INVOKED)[2].partition("\n")[0] and (bundle := _BUNDLE.search(text)):
        return bundle[1].split(", ")
    return _SKILL.findall(text)


def _instruction(text: str) -> str:
    """What was asked along with the skills, without their own text."""
    header, bundled, _ = text.partition("\n\n[Loaded as part of the ")
    if bundled:
        return header.partition("\nUser instruction: ")[2].strip()
    _, found, words = text.rpartition(_INSTRUCTION)
    return words.partition("\n\n[Runtime note:")[0].strip() if found else ""
