"""Links later chats to episodes: by a signature, a command or a value, and by what the extractor noted."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from hsi.compat import message_id
from hsi.domain.change import Edit
from hsi.domain.episode import Episode
from hsi.domain.evidence import Cause, Said
from hsi.domain.knowledge import Knowledge, body_offset
from hsi.domain.lesson import Bearing
from hsi.domain.outcome import Outcome, Tally
from hsi.domain.session import Event, Session
from hsi.observe.redact import clip
from hsi.sources.chats import is_shell, loaded_name
from hsi.sources.failures import signatures
from hsi.sources.uses import bare_name
from hsi.text import shell
from hsi.text.literals import literals, occurs
from hsi.text.words import normal, terms

_RESTORED: dict[str, object] = {"verdict": "reverted", "cause": "restored"}
_WORSE = ("followed", "broken", "said_again")


@dataclass
class _Watch:
    episode: Episode
    until: float  # when a later change of ours took its place
    commands: list[str]  # that the change brought
    old_commands: list[str]
    brought: set[str]  # values that a memory change brought, and those it removed
    dropped: set[str]
    before: dict[str, bool] = field(default_factory=dict)  # by chat: did it fail?
    since: dict[str, Cause | None] = field(default_factory=dict)
    at: float = 0.0
    old_step_worked: bool = False
    objection: Said | None = None
    request: str = ""
    judged: dict[str, Bearing] = field(default_factory=dict)  # by chat, where only a model saw what happened

    @classmethod
    def of(cls, episode: Episode, until: float) -> "_Watch":
        edits = episode.change.edits
        skills = [edit for edit in edits if edit.place == "skill" and edit.after]
        notes = [edit for edit in edits if edit.place == "memory"]
        added, removed = ("\n".join(getattr(edit, part) for edit in notes) for part in ("added", "removed"))
        new = [c for e in skills for _, c in shell.commands_in(e.after or "") if c not in (e.before or "") and " " in c]
        failure, match = episode.evidence.failure, episode.decision.match
        if failure and not skills:
            new = [failure.recovery]
        elif failure:  # a pitfall may name the failed command, as what to avoid
            new = [c for c in new if not shell.fits(c, failure.command) or shell.fits(c, failure.recovery)]
        old = [match.stated if match and match.states_command else failure.command] if failure else []
        telling = {value for value in literals(added) ^ literals(removed) if len(value) >= 4}
        brought = {value for value in telling if value in normal(added)} if not failure else set()
        return cls(episode, until, new, old, brought, telling - brought if added and not failure else set())

    def see_call(self, event: Event, chat: str, loaded: dict[str, float]) -> None:
        command, failure = shell.command_of(event), self.episode.evidence.failure
        same_trouble = bool(failure and event.failed and failure.signature in signatures(event))
        parts = shell.chained(command)
        is_new = any(shell.fits(stated, part) for stated in self.commands for part in parts)
        is_new |= any(occurs(value, command) for value in self.brought)
        is_old = any(shell.fits(stated, part) for stated in self.old_commands for part in parts)
        is_old |= event.failed and any(occurs(value, command) for value in self.dropped)
        if not (same_trouble or is_new or is_old) or event.at >= self.until:
            return
        if event.at < self.episode.at:
            self.before[chat] = self.before.get(chat, False) or event.failed
            return
        skill = next(iter(self.episode.change.skills), None)
        if skill and loaded.get(skill, math.inf) < self.episode.at:
            return  # this chat still works from the old text
        if not event.failed:
            self.old_step_worked |= is_old and not is_new
            if is_new:  # whatever made the new step fail before has passed
                self.since = {c: None if why == "followed_and_wrong" else why for c, why in self.since.items()}
                self.since.setdefault(chat, None)
        elif is_new:
            if skill or same_trouble:  # a command may fail for many reasons that a stored value has no part in
                self.since[chat], self.at = "followed_and_wrong", event.at
        elif same_trouble or not failure:
            self.since[chat], self.at = "never_loaded" if skill and skill not in loaded else "ignored", event.at

    def see_bearing(self, bearing: Bearing, dismissed: Container[str]) -> None:
        if not self.episode.at < bearing.at < self.until:
            return
        if bearing.how == "undo" and objection(bearing).id not in dismissed:
            self.objection = objection(bearing)
        elif bearing.how in _WORSE and self.episode.change.kind != "move":
            known = self.judged.get(bearing.chat)
            if _WORSE.index(bearing.how) <= (_WORSE.index(known.how) if known else -1):
                return
            if known or bearing.chat not in self.since or bearing.how == "said_again":  # what code saw outranks it
                unseen = self.episode.change.skills and not set(self.episode.change.skills) & set(bearing.loaded)
                broken: Cause = "said_again" if bearing.how == "said_again" else "never_loaded" if unseen else "ignored"
                self.since[bearing.chat] = None if bearing.how == "followed" else broken
                self.judged[bearing.chat], self.at = bearing, max(self.at, bearing.at)

    def outcome(self, earlier: Outcome) -> Outcome:
        """What has left the window is remembered from the `earlier` pass."""
        before = Tally(failed=sum(self.before.values()), of=len(self.before))
        outcome = earlier.model_copy(update={"before": max(earlier.before, before, key=lambda tally: tally.of)})
        if self.since:
            causes = [cause for cause in self.since.values() if cause]
            deciding = [chat for chat, cause in self.since.items() if cause or not causes]
            judged = all(chat in self.judged for chat in deciding)
            outcome = Outcome(
                judged=judged,
                quote=self.judged[deciding[-1]].quote if judged else "",
                verdict="recurred" if causes else "held",
                cause=causes[-1] if causes else None,
                before=outcome.before,
                since=Tally(failed=len(causes), of=len(self.since)),
                at=self.at,
                old_step_worked=self.old_step_worked,
                request=clip(self.request, 200),
            )
        if said := self.objection or earlier.objection:
            objected = {"verdict": "recurred", "cause": "objected", "objection": said, "at": said.at}
            outcome = outcome.model_copy(update=objected)
        return outcome


def objection(bearing: Bearing) -> Said:
    return Said(id=message_id(bearing.chat, bearing.quote), text=bearing.quote, at=bearing.at)


class Watcher:
    """Fed one session at a time, oldest first."""

    def __init__(
        self, episodes: Sequence[Episode], knowledge: Knowledge, since: float = 0, dismissed: Container[str] = ()
    ) -> None:
        self._knowledge, self._dismissed = knowledge, dismissed
        self._undone = undone_by_us(episodes)
        # An undo that was itself undone, and the undo of it, together changed nothing.
        void = {
            id
            for first, last in self._undone.items()
            if last.evidence.earlier and last.evidence.earlier.kind == "restore"
            for id in (first, last.id)
        }
        self._successors = dict(_successors([episode for episode in episodes if episode.id not in void])) | self._undone
        self._watches = [
            _Watch.of(episode, later.at if (later := self._successors.get(episode.id)) else math.inf)
            for episode in episodes
        ]
        live = [watch for watch in self._watches if watch.until > since]
        self._by_program: dict[str, list[_Watch]] = defaultdict(list)
        for watch in live:
            for name in {shell.program(command) for command in watch.commands + watch.old_commands}:
                self._by_program[name].append(watch)
        self._by_value = [watch for watch in live if watch.brought or watch.dropped]
        self.last_worked: dict[str, float] = {}

    def add(self, session: Session) -> None:
        loaded: dict[str, float] = {}
        request = ""
        for event in session.events:
            if event.kind == "tool" and not event.failed:
                name = shell.program(event.args["command"]) if is_shell(event) else event.tool
                self.last_worked[name] = max(event.at, self.last_worked.get(name, 0))
            if event.kind == "user":
                request = event.text
            elif name := loaded_name(event):
                loaded[bare_name(name)] = event.at
            elif is_shell(event):
                command = event.args["command"]
                watches = [w for part in shell.chained(command) for w in self._by_program.get(shell.program(part), ())]
                watches += [w for w in self._by_value if any(v in command.lower() for v in w.brought | w.dropped)]
                for watch in watches:
                    watch.see_call(event, session.id, loaded)
                    watch.request = request if watch.at == event.at else watch.request

    def note(self, bearings: Iterable[Bearing]) -> None:
        watches = {watch.episode.id: watch for watch in self._watches}
        for bearing in bearings:
            if watch := watches.get(bearing.episode):
                watch.see_bearing(bearing, self._dismissed)

    def outcomes(self, earlier: dict[str, Outcome], now: float) -> dict[str, Outcome]:
        found = {}
        for watch in self._watches:
            episode, later = watch.episode, self._successors.get(watch.episode.id)
            outcome = earlier.get(episode.id, Outcome())
            noticed = outcome.at if outcome.cause == "undone_by_hand" else 0
            if outcome.cause in ("undone_by_hand", "restored") or (
                outcome.objection and outcome.objection.id in self._dismissed
            ):
                outcome = Outcome(before=outcome.before)
            outcome = watch.outcome(outcome)
            if later is None and undone(episode, self._knowledge):
                by_hand = {"verdict": "reverted", "cause": "undone_by_hand", "at": noticed or now}
                outcome = outcome.model_copy(update=by_hand)
            elif later and episode.id not in self._undone and remains(episode, self._knowledge):
                pass  # the later change replaced only part of it
            elif later and outcome.cause == "objected":  # a later change may only have reworded it
                gone = episode.id in self._undone or _takes_back(later, episode) or undone(episode, self._knowledge)
                outcome = outcome.model_copy(update={"verdict": "reverted" if gone else "recurred"})
            elif later and (episode.id in self._undone and later.evidence.cause == "objected"):
                why = next(iter(later.evidence.said), None)
                outcome = outcome.model_copy(update=_RESTORED | {"at": later.at, "objection": why})
            elif later and outcome.cause is None and _takes_back(later, episode):
                outcome = outcome.model_copy(update=_RESTORED | {"at": later.at})
            found[episode.id] = outcome
        return found


def undone_by_us(episodes: Sequence[Episode]) -> dict[str, Episode]:
    """By episode, the later one that took it back, unless that was taken back in turn."""
    found: dict[str, Episode] = {}
    for episode in reversed(episodes):
        if episode.change.kind == "restore" and episode.evidence.undoes and episode.id not in found:
            found.setdefault(episode.evidence.undoes, episode)
    return found


def _successors(episodes: Sequence[Episode]) -> Iterator[tuple[str, Episode]]:
    """For each episode, the first later one that removed text which it had added."""
    authors: dict[tuple[str, str], str] = {}
    replaced: set[str] = set()
    for episode in episodes:
        for edit in episode.change.edits:
            for line in edit.removed.splitlines():
                author = authors.get((edit.target, line.strip()))
                if author and author != episode.id and author not in replaced:
                    replaced.add(author)
                    yield author, episode
            authors |= {(edit.target, line.strip()): episode.id for line in edit.added.splitlines() if line.strip()}


def _takes_back(later: Episode, episode: Episode) -> bool:
    was = {edit.before for edit in episode.change.edits}
    retracts = later.change.kind == "remove" and later.evidence.kind == "conversation"
    return retracts or later.change.kind == "restore" or any(e.after and e.after in was for e in later.change.edits)


def undone(episode: Episode, knowledge: Knowledge) -> bool:
    """Whether the change's main edit is gone. Rewording it, or moving it, is not undoing it."""
    edits = episode.change.without_compaction().edits or episode.change.edits
    edit = max(edits, key=lambda edit: (bool(edit.added), edit.target == episode.change.target))
    if edit.place == "external":
        return False
    texts = _current(edit, knowledge)
    if texts is None:  # the skill went out of use; archiving it is the Curator's business
        return False
    if not edit.added:
        return edit.archives or edit.is_reversed_in(knowledge)
    if any(edit.added in text for text in texts) or _lines(edit.added) <= _lines(*texts):
        return False
    if edit.removed and any(edit.removed in text for text in texts):
        return True
    added = terms(edit.added)
    passages = [passage for text in texts for passage in (text.split("\n\n") if "\n" not in edit.added else [text])]
    reworded = any(len(added & terms(passage)) >= 0.6 * len(added) for passage in passages)
    return not reworded and not (edit.removed and edit.place == "skill")


def remains(episode: Episode, knowledge: Knowledge) -> list[str]:
    """The lines that the change wrote and that are still there, other than headings, fences and front matter."""
    found = []
    for edit in episode.change.without_compaction().edits:
        if edit.place == "skill":
            now, after = _current(edit, knowledge) or [], edit.after or ""
            written = _lines(after[body_offset(after) :]) & _lines(edit.added) or _lines(edit.added)
        else:
            now, written = [] if edit.place == "external" else [*knowledge.entries(edit.place)], _lines(edit.added)
        there = (written & _lines(*now)) - _lines(edit.before or "")
        found += [line for line in map(str.strip, edit.added.splitlines()) if line in there]
    return [line for line in found if not line.startswith(("#", "```", "~~~")) and any(map(str.isalnum, line))]


def _lines(*texts: str) -> set[str]:
    return {line.strip() for text in texts for line in text.splitlines()} - {""}


def _current(edit: Edit, knowledge: Knowledge) -> list[str] | None:
    if edit.place != "skill":
        return None if edit.place in knowledge.closed else [*knowledge.memory, *knowledge.user]
    skill = knowledge.skill(edit.skill)
    return ["\n".join(skill.files.get(edit.file, "").splitlines())] if skill and skill.text else None
