"""The user's word on one item. It takes effect at once, with no model, by the write path of every other change."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from hsi.apply.writer import Writer
from hsi.commands.items import Known, catalogue, main_edit
from hsi.commands.why import messages
from hsi.compat import lesson_in
from hsi.domain.change import Change
from hsi.domain.decision import Proposal
from hsi.domain.errors import UsageError, nearest_word
from hsi.domain.evidence import Said
from hsi.domain.feedback import KEEP, SHORT_ID, Feedback, FeedbackResult, Item, Verb
from hsi.domain.knowledge import Knowledge
from hsi.domain.settings import Settings
from hsi.domain.transcript import Turn, day
from hsi.host.knowledge.snapshot import read_knowledge
from hsi.host.runtime import hermes_home
from hsi.host.settings import load_settings
from hsi.observe.redact import clip
from hsi.sources.consequences import taking_back
from hsi.store.feedback import intend_feedback, read_feedback, record_feedback, settle_feedback
from hsi.store.runs import new_run_id
from hsi.text.words import normal, shorten

_ID = re.compile(r"[\W_]*([0-9a-f]{4,16})[\W_]*")
_DONE: dict[Verb, str] = {"accept": "accepted", "reject": "rejected", "undo": "undone", "keep": "kept"}


def feedback(action: Verb, id: str | Item, reason: str = "", *, text: str | None = None) -> FeedbackResult:
    """Gives the user's word on one item of the current Hermes home.

    Args:
        action: `accept` or `reject` a waiting change, `undo` one that was made, or `keep` a hint or a skipped lesson.
        id: from `inbox`, `why` or `report`. Its first characters are enough, and so is the item itself.
        reason: why, for the planner and for `calibrate`.
        text: with `accept`, an edited version of the item's `text`.
    """
    if action not in get_args(Verb):
        raise UsageError(f"there is no action {action!r}; {nearest_word(action, get_args(Verb))}")
    if text is not None and action != "accept":
        raise UsageError("only `accept` takes an edited text")
    id = id.id if isinstance(id, Item) else id
    if not all(isinstance(one, str) for one in (id, reason, text or "")):
        raise UsageError("`id`, `reason` and `text` each take one text")
    home, settings = hermes_home(), load_settings()
    writer = Writer(home, settings, new_run_id(time.time()), {})
    with writer.locked():
        writer.settle()
        word = _Word(home, settings, writer, read_knowledge(settings), read_feedback(home), clip(reason.strip(), 500))
        try:
            return word.give(action, word.find(id), text)
        except _Refused as refusal:
            settle_feedback(home, lambda: writer.episodes)
            return FeedbackResult(done=False, message=f"{refusal} Nothing was changed.", old_text=refusal.old_text)


def typed_id(typed: str) -> str:
    """An id or its start, less the quotes and stops around it. Empty if it is none."""
    match = _ID.fullmatch(normal(typed))
    return match[1] if match else ""


class _Refused(Exception):
    def __init__(self, message: str, old_text: str = "") -> None:
        super().__init__(message)
        self.old_text = old_text


@dataclass
class _Word:
    home: Path
    settings: Settings
    writer: Writer
    knowledge: Knowledge
    earlier: list[Feedback]
    reason: str

    def find(self, typed: str) -> Known:
        if not (prefix := typed_id(typed)):
            raise _Refused(f"“{shorten(typed, 40)}” is not an id. Ids look like 3fa9c2d1.")
        known = catalogue(self.home, self.knowledge)
        found = [one for one in known if one.item.id.startswith(prefix)]
        answered = {one.item: one for one in self.earlier if one.item.startswith(prefix)}
        if len({*(one.item.id for one in found), *answered}) > 1:
            raise _Refused(f"Several ids start with {prefix}; give more of it.")
        if not found and any(not _came_to_nothing(one, known) for one in answered.values()):
            raise _Refused(_already(*answered.values()))
        found = found or list(messages(self.home, self.settings, lambda id, _: id.startswith(prefix)))
        if not found:
            raise _Refused(f"Nothing has the id {prefix}. A later run may have replaced it, or it is in place already.")
        return found[0]

    def give(self, action: Verb, known: Known, text: str | None) -> FeedbackResult:
        item, proposal = known.item, known.proposal
        if action not in item.actions:
            last = next((one for one in reversed(self.earlier) if one.item == item.id), None)
            takes = f", and takes {' or '.join(f'`{verb}`' for verb in item.actions)}" if item.actions else ""
            state = f"{item.short_id} is {'a hint' if item.status == 'hint' else item.status}{takes}."
            if item.status == "undone":
                state = f"{item.short_id} was already undone: {item.reason}."
            raise _Refused(_already(last) if last and last.action == action else state)
        # Later than all before it, whatever the clock does: runs know by the time what they have heard.
        at = max([time.time(), *(one.at + 1e-3 for one in self.earlier[-1:])])
        record = Feedback(at=at, action=action, item=item.id, reason=self.reason, proposal=proposal)
        message = f"{_DONE[action].capitalize()} {item.short_id}."
        if action == "accept" and proposal and proposal.change:
            record = record.model_copy(
                update={"text": text if text is not None and text.strip() != item.text.strip() else None}
            )
            message = self._write(record, self._accepted(proposal, proposal.change, text, item.short_id))
        elif item.status == "question" and not proposal:
            message += " The next `calibrate` counts it as a miss." if action == "accept" else " It counts as no miss."
        elif action == "undo" and known.episode:
            restore = taking_back(known.episode, Said(text=self.reason, at=at), self.knowledge)
            old_text = _old_text(known.episode.change)
            if not restore.change:
                raise _Refused(f"{item.short_id} cannot be undone: {restore.reason}.", old_text)
            message = self._write(record, restore, old_text)
        elif action == "keep":
            message += " The next run writes it."
            if chat := known.chat:
                said = Turn(speaker="user", text=KEEP.format(chat.turns[-1].text), at=at)
                turns = (*(turn.model_copy(update={"seen": True}) for turn in chat.turns), said)
                record = record.model_copy(update={"chat": chat.model_copy(update={"turns": turns, "kept": True})})
        change = next((episode.id for episode in self.writer.episodes), "")
        record_feedback(self.home, record.model_copy(update={"change": change}))
        return FeedbackResult(done=True, message=message, id=item.id, change=change)

    def _accepted(self, proposal: Proposal, change: Change, text: str | None, id: str) -> Proposal:
        if text is not None:
            proposal, change = _reworded(proposal, change, text)
        if not (fitted := change.onto(self.knowledge)):
            keep = f" `keep {id}` has the next run write it anew." if proposal.decision.lesson else ""
            raise _Refused(f"{id} no longer fits: {change.target} has changed, or needs another change first.{keep}")
        return proposal.ended("apply", "you accepted it", change=fitted, inbox=False, needs_user=False, final=False)

    def _write(self, record: Feedback, proposal: Proposal, old_text: str = "") -> str:
        assert proposal.change
        intend_feedback(self.home, self.writer.run, record)
        id, undo = record.item[:SHORT_ID], record.action == "undo"
        done = f"{_DONE[record.action].capitalize()} {id}."
        ended = self.writer.apply(proposal, proposal.change, ())
        if episodes := self.writer.episodes:
            partly = f" It was {ended.reason}." * (ended.undecided or ended.final)
            return f"{done}{partly} To take that back: undo {episodes[0].id[:SHORT_ID]}"
        if ended.final and not ended.inbox:  # Hermes's own approval comes on top of ours
            if not undo:
                return f"{done} It is {ended.reason}."
            rest = f" After that, `undo {id}` again for the rest." * (
                len({e.target for e in proposal.change.edits}) > 1
            )
            return f"The undo of {id} is {ended.reason}.{rest}"
        raise _Refused(f"It was not written: {ended.reason.removeprefix('not written: ')}.", old_text)


def _already(earlier: Feedback) -> str:
    return f"{earlier.item[:SHORT_ID]} was already {_DONE[earlier.action]}, on {day(earlier.at)}."


def _came_to_nothing(earlier: Feedback, known: list[Known]) -> bool:
    """A kept message that gave no lesson can be kept again."""
    if not (chat := earlier.chat):
        return False
    lessons = filter(None, (one.proposal.decision.lesson for one in known if one.proposal))
    return not any(lesson.kept and chat.id in lesson.chats for lesson in lessons)


def _old_text(change: Change) -> str:
    return "\n".join(filter(None, (edit.removed for edit in change.without_compaction().edits)))


def _reworded(proposal: Proposal, change: Change, text: str) -> tuple[Proposal, Change]:
    """What the user typed or deleted is their own word, so only the guards on safety can refuse it."""
    edit = main_edit(change)
    if not edit or not edit.after:
        raise _Refused("This change has no text to edit.")
    if not text.strip():
        raise _Refused("The text is empty; reject the change instead.")
    text = text.replace("\r\n", "\n")  # a browser's text box changes the line ends
    if edit.place == "skill":
        text = "\ufeff" * edit.after.startswith("\ufeff") + text.removeprefix("\ufeff")
        text = text.replace("\n", "\r\n") if "\r\n" in edit.after else text
    new = edit.model_copy(update={"after": text if edit.place == "skill" else text.strip()})
    change = change.model_copy(update={"edits": tuple(new if one is edit else one for one in change.edits)})
    lesson = lesson_in(proposal.evidence, proposal.decision)
    said = Turn(speaker="user", text=clip(new.added, 20_000), at=time.time())
    own = {"turns": (*lesson.turns, said), "sure": "stated", "retires": (*lesson.retires, new.removed)}
    decision = proposal.decision.model_copy(update={"lesson": lesson.model_copy(update=own)})
    return proposal.model_copy(update={"decision": decision}), change
