"""Writes one proposal, and records exactly what landed."""

import contextlib
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

from hsi.apply.approved import record_approved
from hsi.domain.change import Change, Edit
from hsi.domain.decision import Proposal
from hsi.domain.episode import Episode
from hsi.domain.knowledge import Knowledge
from hsi.domain.roles import Role
from hsi.domain.settings import Settings
from hsi.domain.staged import Pending, Staged
from hsi.domain.value import digest
from hsi.host.knowledge.approval import withdraw
from hsi.host.knowledge.snapshot import read_back, read_for, read_knowledge
from hsi.host.knowledge.writes import (
    Written,
    archive_skill,
    create_skill,
    restore_skill,
    write_external,
    write_memory,
    write_skill_file,
)
from hsi.store.feedback import settle_feedback
from hsi.store.ledger import Ledger
from hsi.store.lock import run_lock
from hsi.store.staged import read_staged, save_staged

WAIT_SECONDS = 60  # for the one change that another process is writing


class Writer:
    def __init__(self, home: Path, settings: Settings, run: str, prompts: dict[Role, str]) -> None:
        self._ledger, self._settings, self.run, self.prompts = Ledger(home), settings, run, prompts
        self._home = home
        self.refused: tuple[str, ...] = ()
        self.episodes: list[Episode] = []  # those of this run
        self.latest: Knowledge | None = None  # the last snapshot, so that only what a change touches is read again
        self._has_lock = False

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Held for one change and never across a model call, so that feedback need not wait for a run to end."""
        if self._has_lock:
            yield
            return
        with run_lock(self._home, "write", WAIT_SECONDS):
            self._has_lock = True
            try:
                yield
            finally:
                self._has_lock = False

    def apply(self, proposal: Proposal, change: Change, models: tuple[str, ...]) -> Proposal:
        """The proposal as it really ended."""
        with self.locked():
            self._settle_intent()
            return self._apply(proposal, change, models)

    def _apply(self, proposal: Proposal, change: Change, models: tuple[str, ...]) -> Proposal:
        from hsi.guards.check import problems  # slow to import, and most runs write nothing

        self.latest = read_for(change, self.latest, self._settings) if self.latest else read_knowledge(self._settings)
        fresh = self.latest.model_copy(update={"refused": self.refused})
        if not change.applies_to(fresh):
            return proposal.ended("defer", f"collision: {change.target} changed while this run worked", undecided=True)
        if found := problems(change, proposal.decision, proposal.evidence, fresh):
            return proposal.ended("block", "; ".join(found))
        episode = Episode(
            id=digest(self.run, change.diff),
            at=time.time(),
            run=self.run,
            change=change,
            decision=proposal.decision,
            evidence=proposal.evidence,
            rehearsal=proposal.rehearsal,
            prompts=self.prompts,
            models=models,
        )
        self._ledger.intend(episode)
        landed: list[Edit] = []
        pending: list[Pending] = []
        for step in _steps(change):
            if landed and not all(edit.stands_in(fresh) for edit in landed):  # never remove a source on old news
                written = Written("failed", f"collision: {change.target} changed while this run worked")
            else:
                written, fresh = self._write(step, fresh, change.kind == "restore")
            if written.status == "written":
                landed += step
            elif written.status == "staged":
                pending += written.pending
                if change.kind != "patch":  # the later steps remove a source, or build on this one
                    break
            else:
                withdraw(pending)
                self._close(_cut_to(episode, landed))
                return _stopped(proposal, written, landed)
        if pending:
            save_staged(self._home, [*read_staged(self._home), Staged(episode=episode, pending=tuple(pending))])
        self._close(_cut_to(episode, landed))
        return _staged(proposal, pending, landed) if pending else proposal

    def _close(self, episode: Episode | None) -> None:
        self._ledger.close(episode)
        self.episodes += filter(None, [episode])

    def _write(self, step: list[Edit], before: Knowledge, restores: bool) -> tuple[Written, Knowledge]:
        """Hermes locks no skill and says "success" to a duplicate, so only reading back shows what happened."""
        written = _through_hermes(step, before, restores)
        self.latest = after = read_back(step[0], before, self._settings)
        if written.status == "written" and not _landed(step, before, after):
            return Written("failed", f"collision: {step[0].target} does not read back as written"), after
        return written, after

    def settle(self) -> None:
        """Records what a run that died had already written, and what the user has approved since."""
        with self.locked():
            self._settle_intent()
            settle_feedback(self._home, self._ledger.episodes)
            record_approved(self._home, self._settings)

    def _settle_intent(self) -> None:
        if episode := self._ledger.intent():
            knowledge = read_knowledge(self._settings)
            landed = [edit for edit in episode.change.edits if edit.place != "external" and edit.stands_in(knowledge)]
            self._ledger.close(_cut_to(episode, landed))


def _steps(change: Change) -> Iterator[list[Edit]]:
    """Edits to one memory store go together, as an atomic batch. Others go one by one."""
    for place, group in itertools.groupby(change.edits, key=lambda edit: edit.place):
        edits = list(group)
        yield from [edits] if place in ("memory", "user") else ([edit] for edit in edits)


def _through_hermes(step: list[Edit], knowledge: Knowledge, restores: bool) -> Written:
    edit = step[0]
    if not Change(kind="patch", target=edit.target, edits=tuple(step)).applies_to(knowledge):
        return Written("failed", f"collision: {edit.target} changed while this run worked")
    if edit.place == "memory" or edit.place == "user":
        return write_memory(edit.place, step)
    if edit.place == "external":
        return write_external(knowledge.provider, edit.after or "")
    if edit.after is None:
        return archive_skill(edit.skill)
    skill = knowledge.skill(edit.skill)
    if restores and not skill:
        return restore_skill(edit.skill)
    return write_skill_file(edit, Path(skill.path).parent) if skill else create_skill(edit.skill, edit.after)


def _landed(step: list[Edit], before: Knowledge, after: Knowledge) -> bool:
    place = step[0].place
    if place != "memory" and place != "user":
        return step[0].stands_in(after)
    expected = set(Change(kind="replace", target=place, edits=tuple(step)).applied_to(before).entries(place))
    gone = set(before.entries(place)) - expected
    return expected <= set(after.entries(place)) and not gone & set(after.entries(place))


def _cut_to(episode: Episode, landed: list[Edit]) -> Episode | None:
    change = episode.change.model_copy(update={"edits": tuple(landed)})
    return episode.model_copy(update={"change": change}) if landed else None


def _staged(proposal: Proposal, pending: list[Pending], landed: list[Edit]) -> Proposal:
    """Final, or every run would stage it again."""
    commands = ", ".join(f"`/{item.queue} approve {item.id}`" for item in pending)
    reason = f"staged for your approval: {commands}"
    if landed and proposal.change:
        change = proposal.change.model_copy(update={"edits": tuple(landed)})
        return proposal.ended("apply", f"done in part, and the rest is {reason}", change=change, final=True)
    return proposal.ended("defer", reason, needs_user=True, final=True)


def _stopped(proposal: Proposal, written: Written, landed: list[Edit]) -> Proposal:
    if landed and proposal.change:  # a real change, so it counts as one; the source stays, and the next run tries again
        change = proposal.change.model_copy(update={"edits": tuple(landed)})
        return proposal.ended("apply", f"done in part: {written.message}", change=change, undecided=True)
    if written.status == "unstageable":
        return proposal.for_the_user(written.message)
    reason = f"not written: {written.message}"
    if written.status == "full" or proposal.target == "external":
        store = proposal.decision.fact.store if proposal.decision.fact else None
        unwritten = proposal.change and proposal.change.model_copy(update={"target": store or "memory"})
        return proposal.ended("defer", reason, change=unwritten, needs_user=True, waits=True)
    return proposal.ended("defer", reason, undecided=written.status == "failed", needs_user=written.status == "refused")
