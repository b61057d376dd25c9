"""Knows a chat again by what was said in it, whatever file it comes in and however much it has grown."""

from collections import defaultdict
from collections.abc import Iterable

from hsi.domain.transcript import STEP, UNDATED, KnownChat, Transcript


class Copies:
    def __init__(self, known: Iterable[KnownChat] = ()) -> None:
        self.known: dict[tuple[str, float], KnownChat] = {}  # by id and start, each at its longest
        self._holding: dict[str, list[KnownChat]] = defaultdict(list)
        self._ending: dict[str, list[KnownChat]] = defaultdict(list)
        self._last_undated = 0.0
        for one in known:
            self._add(one)

    def find(self, marks: list[str], id: str = "") -> tuple[KnownChat | None, int]:
        """The chat that holds all these turns, or that they continue, and how many turns the two share.

        Chats that merely open alike are two, and so are any that have different ids of their own.
        """
        for count in range(len(marks), 0, -1):
            whole = count == len(marks)
            for one in (self._holding if whole else self._ending).get(marks[count - 1], ()):
                current = whole or self.known[one.id, one.times[0]] is one
                if current and not (id and one.named and one.id != id):
                    return one, count
        return None, 0

    def placed(self, chat: Transcript) -> Transcript:
        """With the id and the times that it had when it first came, by which reading keeps its place."""
        marks, dated = chat.marks(), chat.turns[0].at > UNDATED
        named = dated and chat.id not in ("", marks[-1])
        old, shared = self.find(marks, chat.id if named else "")
        times = [turn.at if dated else self._last_undated + STEP for turn in chat.turns]
        if old:
            times[:shared], named = old.times[:shared], old.named
        chat = chat.in_time(times).model_copy(update={"id": old.id if old else chat.id or marks[-1]})
        if shared < len(marks):
            self._add(KnownChat.of(chat, named))
        return chat

    def _add(self, one: KnownChat) -> None:
        self.known[one.id, one.times[0]] = one
        for mark in {*one.marks, *one.unowned}:
            self._holding[mark].append(one)
        for mark in {one.marks[-1], one.unowned[-1]}:
            self._ending[mark].append(one)
        self._last_undated = max([self._last_undated, *(at for at in one.times if at < UNDATED)])
