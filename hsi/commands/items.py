"""Everything that the user can give feedback on, each with its id. No model."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hsi.commands.results import ImproveArtifact
from hsi.compat import fact_of, record_of
from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision, Proposal
from hsi.domain.episode import Episode
from hsi.domain.feedback import Feedback, Item, Status, Verb, item_id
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


@dataclass(frozen=True)
class Known:
    """An item, with what feedback needs in order to act on it."""

    item: Item
    proposal: Proposal | None = None
    episode: Episode | None = None
    chat: Transcript | None = None


def inbox() -> list[Item]:
    """The finished changes that wait for the user, those of the last dry run included. Newest first."""
    return [one.item for one in waiting(hermes_home(), read_knowledge(load_settings()))]


def items() -> list[Item]:
    """Every change, and every lesson that is not one yet. Newest first."""
    return [one.item for one in catalogue(hermes_home(), read_knowledge(load_settings()))]


def waiting(home: Path, knowledge: Knowledge) -> list[Known]:
    found = _unwritten(home, read_lessons(home), read_feedback(home), knowledge)
    return sorted((one for one in found if one.item.status == "waiting"), key=lambda one: -one.item.at)


def catalogue(home: Path, knowledge: Knowledge) -> list[Known]:
    episodes, feedback = Ledger(home).episodes(), read_feedback(home)
    lessons = read_lessons(home).without_written(episodes)
    rejections = {one.item: one for one in feedback if one.action in ("reject", "keep")}
    found = [
        *_written(episodes, knowledge),
        *_unwritten(home, lessons, feedback, knowledge),
        *_undecided(home, lessons),
        *(
            _known(one.proposal, "rejected", at=one.at, reason=one.reason)
            for one in rejections.values()
            if one.action == "reject" and one.proposal
        ),
    ]
    return sorted({one.item.id: one for one in found}.values(), key=lambda one: -one.item.at)


def main_edit(change: Change) -> Edit | None:
    """The one whose text the user may reword."""
    written = (edit for edit in change.without_compaction().edits if edit.after is not None)
    return next(written, None) if change.kind in ("patch", "create", "add", "replace", "memory_to_skill") else None


def _known(proposal: Proposal, status: Status, **more: object) -> Known:
    lesson, change = proposal.decision.lesson, proposal.change
    writable = lesson and not lesson.entry and lesson.scope != "persona"
    edit = main_edit(change) if change and status == "waiting" else None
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
    )
    return Known(item.model_copy(update=more), proposal)


def _written(episodes: list[Episode], knowledge: Knowledge) -> Iterator[Known]:
    taken_back = undone_by_us(episodes)
    for episode in episodes:
        parts = {name: getattr(episode, name) for name in ("evidence", "decision", "change")}
        proposal = Proposal(bucket="apply", reason="", **parts)
        gone = episode.id in taken_back or undone(episode, knowledge)
        reason = "you undid it" if episode.id in taken_back else "it was removed or replaced since" * gone
        shown = {"id": episode.id, "at": episode.at, "reason": reason, "actions": () if gone else ("undo",)}
        yield Known(_known(proposal, "undone" if gone else "learned", **shown).item, proposal, episode)


def _unwritten(home: Path, lessons: Lessons, feedback: list[Feedback], knowledge: Knowledge) -> Iterator[Known]:
    answered = {one.item for one in feedback}
    for proposal, preview in (*((p, False) for p in lessons.ended), *((p, True) for p in _previewed(home))):
        finished = proposal.change if proposal.inbox or proposal.bucket == "apply" else None
        if item_id(proposal) in answered or (finished and finished.shows_in(knowledge)):
            continue
        if finished:
            yield _known(proposal, "waiting", preview=preview)
        elif proposal.decision.lesson and not proposal.undecided:
            status: Status = "hint" if proposal.hint else "skipped" if proposal.bucket == "skip" else "blocked"
            yield _known(proposal, status, preview=preview)


def _previewed(home: Path) -> tuple[Proposal, ...]:
    """Until the next run, which decides the same evidence again."""
    last = next((run for run in latest_runs(home) if run.command == "improve" and run.status == "ok"), None)
    artifact = load(artifact_path(home, last.id, "improve"), ImproveArtifact) if last and last.dry_run else None
    return artifact.proposals if artifact else ()


def _undecided(home: Path, lessons: Lessons) -> Iterator[Known]:
    """Lessons that no run has reached, or that rest until their skill or store takes a write."""
    resting = read_reviewed(home).resting
    for lesson in lessons.waiting:
        rests = resting.get(lesson.id)
        reason = rests.reason if rests else "the next run decides it"
        decision = Decision(action="defer", lesson=lesson, fact=fact_of(lesson))
        proposal = Proposal(evidence=record_of(lesson), decision=decision, bucket="defer", reason=reason)
        yield _known(proposal, "blocked" if rests and rests.needs_user else "queued", actions=("reject",))
