"""Everything that the user can give feedback on, each with its id. No model."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hsi.commands.results import ImproveArtifact
from hsi.compat import fact_of, record_of
from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision, Proposal
from hsi.domain.episode import Episode
from hsi.domain.feedback import Feedback, Item, Status, Verb, item_id, question_id
from hsi.domain.knowledge import Knowledge
from hsi.domain.transcript import Transcript
from hsi.host.knowledge.snapshot import read_knowledge
from hsi.host.runtime import hermes_home
from hsi.host.settings import load_settings
from hsi.sources.watcher import undone, undone_by_us
from hsi.store.feedback import read_feedback
from hsi.store.files import load
from hsi.store.ledger import Ledger
from hsi.store.lessons import Lessons, read_lessons
from hsi.store.reviewed import read_reviewed
from hsi.store.runs import artifact_path, latest_runs

MAX_QUESTIONS = 3
QUESTION_DAYS = 14


@dataclass(frozen=True)
class Known:
    """An item, with what feedback needs in order to act on it."""

    item: Item
    proposal: Proposal | None = None
    episode: Episode | None = None
    chat: Transcript | None = None


def inbox() -> list[Item]:
    """The finished changes that wait for the user, a dry run's too, newest first. Then any questions."""
    return [one.item for one in waiting(hermes_home(), read_knowledge(load_settings()))]


def items() -> list[Item]:
    """Every change, and every lesson that is not one yet. Newest first."""
    return [one.item for one in catalogue(hermes_home(), read_knowledge(load_settings()))]


def waiting(home: Path, knowledge: Knowledge) -> list[Known]:
    found = _unwritten(home, read_lessons(home), read_feedback(home), knowledge)
    return [*_newest_first(one for one in found if one.item.status == "waiting"), *questions(home)]


def catalogue(home: Path, knowledge: Knowledge) -> list[Known]:
    episodes, feedback = Ledger(home).episodes(), read_feedback(home)
    lessons = read_lessons(home).without_written(episodes)
    rejections = {one.item: one for one in feedback if one.action in ("reject", "keep")}
    found = [
        *_written(episodes, knowledge),
        *_unwritten(home, lessons, feedback, knowledge),
        *_undecided(home, lessons),
        *questions(home),
        *(
            _known(one.proposal, "rejected", at=one.at, reason=one.reason)
            for one in rejections.values()
            if one.action == "reject" and one.proposal
        ),
    ]
    return sorted({one.item.id: one for one in found}.values(), key=lambda one: -one.item.at)


def unwritten(home: Path, knowledge: Knowledge, lessons: Lessons) -> list[Known]:
    """What waits, and every lesson that is not a change yet. Newest first."""
    found = [*questions(home), *_unwritten(home, lessons, read_feedback(home), knowledge), *_undecided(home, lessons)]
    return _newest_first(found)


def _newest_first(found: Iterable[Known]) -> list[Known]:
    """Each once: what a replayed preview left waiting is in the inbox too."""
    by_id: dict[str, Known] = {}
    for one in found:
        by_id.setdefault(one.item.id, one)
    return sorted(by_id.values(), key=lambda one: -one.item.at)


def item_after(proposal: Proposal, run: Sequence[Proposal], episodes: Sequence[Episode], dry: bool) -> Item | None:
    """The item by which the user can answer one of a run's decisions, if there is one."""
    lesson = proposal.decision.lesson
    if proposal.bucket == "apply" and not dry:
        id = next(
            (one.id for one in episodes if (one.evidence, one.decision) == (proposal.evidence, proposal.decision)), ""
        )
        return Item(id=id, status="learned", at=proposal.evidence.at, actions=("undo",)) if id else None
    if proposal.change and (proposal.inbox or proposal.bucket == "apply"):
        return _known(proposal, "waiting").item
    joined = {id for one in run if one.decision.lesson for id in one.decision.lesson.joins}
    if not lesson or lesson.entry or proposal.undecided or lesson.id in joined:
        return None
    stored = proposal if dry else proposal.model_copy(update={"change": None})
    if dry or proposal.final or proposal.bucket == "skip":
        return _known(stored, _status(proposal)).item
    return _resting(stored, proposal.needs_user).item


def main_edit(change: Change) -> Edit | None:
    """The one whose text the user may reword."""
    written = (edit for edit in change.without_compaction().edits if edit.after is not None)
    return next(written, None) if change.kind in ("patch", "create", "add", "replace", "memory_to_skill") else None


def _known(proposal: Proposal, status: Status, **more: object) -> Known:
    lesson, change = proposal.decision.lesson, proposal.change
    writable = lesson and not lesson.entry and lesson.scope != "persona"
    exact = proposal.decision.operation in ("repair", "emphasise")  # the guards allow only code's own wording
    edit = main_edit(change) if change and status == "waiting" and not exact else None
    takes: dict[Verb, object] = {
        "accept": status == "waiting",
        "reject": status in ("waiting", "hint", "queued") or (status == "blocked" and proposal.needs_user),
        "keep": writable and status in ("waiting", "hint", "skipped", "blocked", "rejected"),
    }
    item = Item(
        id=item_id(proposal),
        status=status,
        at=lesson.at if lesson else proposal.evidence.at,
        lesson=lesson.text if lesson else "",
        words=proposal.because,
        reason=proposal.reason,
        target=proposal.target,
        diff=change.diff if change else "",
        text=(edit.after or "") if edit else "",
        actions=tuple(verb for verb, taken in takes.items() if taken),
        undoes=proposal.evidence.undoes if change and change.kind == "restore" else "",
    )
    return Known(item.model_copy(update=more), proposal)


def _written(episodes: list[Episode], knowledge: Knowledge) -> Iterator[Known]:
    taken_back = undone_by_us(episodes)
    for episode in episodes:
        proposal = episode.as_proposal()
        gone = episode.id in taken_back or undone(episode, knowledge)
        reason = "you undid it" if episode.id in taken_back else "it was removed or replaced since" * gone
        if episode.id in taken_back and _undone_in_part(episode, taken_back[episode.id], knowledge):
            gone, reason = False, "you undid part of it"
        shown = {"id": episode.id, "at": episode.at, "reason": reason, "actions": () if gone else ("undo",)}
        yield Known(_known(proposal, "undone" if gone else "learned", **shown).item, proposal, episode)


def _undone_in_part(episode: Episode, undo: Episode, knowledge: Knowledge) -> bool:
    """Hermes approves one step at a time, and a step may fail."""
    restored = {edit.target for edit in undo.change.edits}
    if all(edit.target in restored for edit in episode.change.edits):
        return False
    rest = episode.change.inverse(knowledge)
    return bool(rest and restored.isdisjoint(edit.target for edit in rest.edits))


def _unwritten(home: Path, lessons: Lessons, feedback: list[Feedback], knowledge: Knowledge) -> Iterator[Known]:
    answered = {one.item for one in feedback}
    for proposal, preview in (*((p, False) for p in lessons.ended), *((p, True) for p in _previewed(home))):
        finished = proposal.change if proposal.inbox or proposal.bucket == "apply" else None
        if item_id(proposal) in answered or (finished and finished.shows_in(knowledge)):
            continue
        if finished:
            yield _known(proposal, "waiting", preview=preview)
        elif proposal.decision.lesson and not proposal.undecided:
            yield _known(proposal, _status(proposal), preview=preview)


def _status(proposal: Proposal) -> Status:
    return "hint" if proposal.hint else "skipped" if proposal.bucket == "skip" else "blocked"


def _previewed(home: Path) -> tuple[Proposal, ...]:
    """Until the next run, which decides the same evidence again."""
    last = next((run for run in latest_runs(home) if run.command == "improve" and run.status == "ok"), None)
    artifact = load(artifact_path(home, last.id, "improve"), ImproveArtifact) if last and last.dry_run else None
    return artifact.proposals if artifact else ()


def questions(home: Path) -> list[Known]:
    """What only a model has judged, so that the gate cannot count it. A few, since nobody has to answer."""
    feedback, since = read_feedback(home), time.time() - QUESTION_DAYS * 86_400
    found = (*_said_twice(home, {one.item for one in feedback}, since), *_left_out(home, feedback, since))
    return _newest_first(found)[:MAX_QUESTIONS]


def _left_out(home: Path, feedback: list[Feedback], since: float) -> Iterator[Known]:
    """The planner skips the like of what was refused. Unasked, the user would then never give a label on it again."""
    refused_at = min((one.at for one in feedback if one.action in ("reject", "undo")), default=math.inf)
    for proposal in read_lessons(home).ended if feedback else ():
        lesson, by_planner = proposal.decision.lesson, proposal.bucket == proposal.decision.action == "skip"
        if lesson and by_planner and lesson.sure == "stated" and lesson.at > max(since, refused_at):
            reason = f"{proposal.reason.rstrip('.')}; reject to confirm that, or keep to have it written"
            yield _known(proposal, "question", reason=reason, actions=("reject", "keep"))


def _said_twice(home: Path, answered: set[str], since: float) -> Iterator[Known]:
    reason = "a model thinks so; accept for yes, and `calibrate` learns from the miss, or reject for no"
    asked = [
        Item(
            id=id,
            status="question",
            at=episode.at,
            lesson=lesson.text,
            words=f"“{missed.words}”",
            reason=reason,
            actions=("accept", "reject"),
        )
        for episode in Ledger(home).readable([])
        if episode.at > since and (lesson := episode.decision.lesson)
        for missed in lesson.missed
        if (id := question_id(missed)) not in answered
    ]
    return map(Known, asked)


def _undecided(home: Path, lessons: Lessons) -> Iterator[Known]:
    """Lessons that no run has reached, or that rest until their skill or store takes a write."""
    resting = read_reviewed(home).resting
    for lesson in lessons.waiting:
        rests = resting.get(lesson.id)
        reason = rests.reason if rests else "the next run decides it"
        decision = Decision(action="defer", lesson=lesson, fact=fact_of(lesson))
        proposal = Proposal(evidence=record_of(lesson), decision=decision, bucket="defer", reason=reason)
        yield _resting(proposal, rests.needs_user) if rests else _known(proposal, "queued", actions=("reject",))


def _resting(proposal: Proposal, needs_user: bool) -> Known:
    """`keep` overrules a planner that put a lesson off, but opens no skill or store."""
    if needs_user:
        return _known(proposal, "blocked", actions=("reject",))
    return _known(proposal, "queued", actions=("keep", "reject"))
