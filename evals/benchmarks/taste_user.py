"""An invented user: their chats, what they want stored, and the feedback that they therefore give. No model."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import hsi
from hsi.domain.feedback import Item, Verb
from hsi.domain.value import Value

DATA = Path(__file__).parents[1] / "taste"


class Call(Value):
    command: str
    output: str
    exit_code: int


class Chat(Value):
    id: str
    kind: str
    lang: str
    turns: tuple[str | Call, ...]  # the user and the assistant by turns; a call stands for a turn of the assistant's
    wants: tuple[str, ...] = ()  # with none, nothing at all may be stored
    refuses: tuple[str, ...] = ()
    reason: str = ""

    @property
    def messages(self) -> list[dict[str, Any]]:
        messages: list[dict[str, Any]] = []
        for number, turn in enumerate(self.turns):
            if isinstance(turn, Call):
                args, result = {"command": turn.command}, turn.model_dump(exclude={"command"})
                messages.append({"role": "tool", "name": "terminal", "args": args, "result": result})
            else:
                messages.append({"role": "assistant" if number % 2 else "user", "content": turn})
        return messages

    def objects_to(self, text: str) -> bool:
        return bool(text) and (not self.wants or bool(matches(self.refuses, text)))

    def lacking(self, text: str) -> list[str]:
        return [want for want in self.wants if not matches([want], text)]

    def verdict(self, stored: str) -> str:
        return "unwanted" if self.objects_to(stored) else "missed" if self.lacking(stored) else "right"

    def words_for(self, want: str) -> str:
        """The user's own words for it, as they would type them after `why`."""
        return next(word for said in self.turns[::2] for word in matches([rf"\w*(?:{want})\w*"], str(said)))


class User(Value):
    taste: str
    facts: tuple[str, ...]  # particulars of the weeks' chats, which no overlay may hold
    weeks: tuple[Chat, ...]
    unseen: tuple[Chat, ...]

    @classmethod
    def named(cls, name: str) -> "User":
        return cls.model_validate_json((DATA / f"{name}.json").read_text("utf-8"))


class Had(Value):
    """A chat that took place in the home."""

    chat: Chat
    start: float
    end: float

    def gave(self, item: Item) -> bool:
        return self.start - 1e-3 <= item.at <= self.end + 1e-3


class Word(Value):
    """One piece of feedback."""

    chat: str
    action: Verb
    text: str  # that it was about
    done: bool
    message: str


def matches(patterns: Sequence[str], text: str) -> list[str]:
    return [found[0] for pattern in patterns if (found := re.search(pattern, text, re.IGNORECASE))]


def added(diff: str) -> str:
    return "\n".join(line[1:] for line in diff.splitlines() if line.startswith("+") and not line.startswith("+++ "))


def answer_inbox(had: Sequence[Had], earlier: Sequence[Word]) -> Iterator[Word]:
    """Oldest first, as a change may build on the one before it."""
    for item in reversed(hsi.inbox()):
        text, chat = added(item.diff), _source(item, had, earlier)
        if chat and item.status == "question" and "keep" in item.actions and chat.objects_to(item.lesson):
            yield _give(chat, "reject", item, item.lesson, chat.reason)  # what they do want, they `keep` later
        if not chat or item.status != "waiting":  # the labels say nothing of upkeep, or of saying things twice
            continue
        if chat.objects_to(text):
            yield _give(chat, "reject", item, text, chat.reason)
            continue
        yield (word := _give(chat, "accept", item, text))
        if not word.done and "keep" in item.actions:  # what the refusal of a change that no longer fits advises
            yield _give(chat, "keep", item, text)


def keep_missed(week: Sequence[Had], earlier: Sequence[Word]) -> Iterator[Word]:
    """The lesson if there is one that they would have, or else their own message."""
    for one in week:
        chat, words = one.chat, [word for word in earlier if word.chat == one.chat.id and word.done]
        if any(word.action == "keep" for word in words):
            continue
        for want in chat.lacking("\n".join(word.text for word in words if word.action == "accept")):
            found = [item for item in hsi.why(chat.words_for(want)) if one.gave(item) and "keep" in item.actions]
            # To keep what they have just rejected would take the rejection back.
            fit = [item for item in found if item.status != "rejected" and not chat.objects_to(item.lesson)]
            if item := next((item for item in fit if not item.lesson or matches([want], item.lesson)), None):
                yield _give(chat, "keep", item, item.lesson or item.words)


def _source(item: Item, had: Sequence[Had], earlier: Sequence[Word]) -> Chat | None:
    """What was kept bears the time of the `keep`, and is known by what it quotes or the wish that it meets."""
    if chat := next((one.chat for one in had if one.gave(item)), None):
        return chat
    kept = {word.chat for word in earlier if word.action == "keep" and word.done}
    chats = [one.chat for one in reversed(had) if one.chat.id in kept]
    quoted = (chat for chat in chats if any(str(said)[:40] in item.words for said in chat.turns[::2]))
    wanted = (chat for chat in chats if matches(chat.wants, f"{item.lesson} {item.words}"))
    return next(quoted, None) or next(wanted, None)


def _give(chat: Chat, action: Verb, item: Item, text: str, reason: str = "") -> Word:
    result = hsi.feedback(action, item.id, reason)
    return Word(chat=chat.id, action=action, text=text, done=result.done, message=result.message)
