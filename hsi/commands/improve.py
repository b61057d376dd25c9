"""`improve`: learn from the history that has not been reviewed, and change skills and memory."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hsi.apply.writer import Writer
from hsi.commands.backlog import Backlog, past_of
from hsi.commands.health import scan, update_notes
from hsi.commands.history import History, Sources
from hsi.commands.items import item_after
from hsi.commands.models import for_own_model, overlays_of, require_dspy, routed
from hsi.commands.outcomes import dismiss_objections, refresh_outcomes
from hsi.commands.preview import apply_preview, read_preview, without_answered
from hsi.commands.progress import Progress
from hsi.commands.resting import setup_mark
from hsi.commands.results import DecisionView, ImproveArtifact, ImproveResult, MemoryChange, Proof
from hsi.domain.chat import Chat
from hsi.domain.decision import BUCKETS, Proposal
from hsi.domain.episode import Episode
from hsi.domain.errors import HsiError, UsageError
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge
from hsi.domain.outcome import Outcome
from hsi.domain.settings import Settings
from hsi.domain.usage import Usage
from hsi.domain.value import digest
from hsi.host.history.sessions import history_mark
from hsi.host.knowledge.lifecycle import curator_state, run_transitions
from hsi.host.knowledge.snapshot import knowledge_mark, read_knowledge
from hsi.host.runtime import hermes_home
from hsi.host.settings import load_settings
from hsi.observe import journal
from hsi.sources.consequences import consequences, objections, refused_lessons, repairs
from hsi.sources.inventory import inventory
from hsi.sources.review import never_loaded
from hsi.store.feedback import read_feedback
from hsi.store.history import retire_read
from hsi.store.ledger import Ledger
from hsi.store.lessons import Lessons, read_lessons, save_lessons
from hsi.store.lock import run_lock
from hsi.store.outcomes import Outcomes
from hsi.store.overlays import Overlays, read_overlays
from hsi.store.reviewed import Reviewed, read_reviewed, save_reviewed
from hsi.store.runs import RunLine, artifact_path, expire_artifacts, new_run_id, record_run

DAY = 86_400
REMEMBERED_DAYS = 60  # past the window, so that a wider --since-hours does not review the same chats again


def improve(
    *,
    dry_run: bool = False,
    since_hours: float | None = None,
    from_run: str | Path | None = None,
    history: Sources | None = None,
    own_prompts: bool = False,
    program: Any = None,  # naming its type would import DSPy
    chat: Chat | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> ImproveResult:
    """Runs in the current Hermes home.

    Args:
        dry_run: decide everything, change nothing, and use no evidence up.
        since_hours: how far back to look, instead of the `history_days` setting.
        from_run: the artifact of a dry run, whose changes are applied as previewed.
        history: files of chats, or `Transcript`s, to learn from as well. Each chat is read once, whatever its age.
        own_prompts: you typed the prompts in the history's trajectories.
        program: a `SelfImprovement` of your own, with its roles, guards and overlays in place of the home's.
        chat: a `dspy.LM` or a function, to use instead of Hermes's routes.
        progress: called with a few words at each step.
    """
    if since_hours is not None and not 0 < since_hours < 1e6:
        raise UsageError("--since-hours must be a number of hours above 0")
    if from_run and (dry_run or since_hours or history is not None or program):
        raise UsageError("--from-run applies a preview as it is, so it takes no --dry-run, --since-hours or --history")
    if own_prompts and history is None:
        raise UsageError("--own-prompts is about the files of --history")
    home, settings = hermes_home(), load_settings()
    preview = read_preview(Path(from_run)) if from_run else None
    if not preview:
        require_dspy()
    overlays = read_overlays(home) if program is None else overlays_of(program)
    with run_lock(home, "improve"):
        run = _Run(home, settings, overlays, dry_run, since_hours)
        if not dry_run:
            run.tidy_up()
        if preview:
            run.replay(without_answered(preview, read_feedback(home)))
        else:
            run.review(History(home, settings, run.now, history, own_prompts, run.notices), program, chat, progress)
        return run.record()


@dataclass
class _Run:
    home: Path
    settings: Settings
    overlays: Overlays
    dry_run: bool
    since_hours: float | None
    now: float = field(default_factory=lambda: time.time())
    proposals: list[Proposal] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    proof: Proof = field(default_factory=Proof)
    notices: list[str] = field(default_factory=list)
    transitions: dict[str, str] = field(default_factory=dict)
    standing: set[str] = field(default_factory=set)  # ids of outcomes and findings, remembered while they last
    judged: list[tuple[Episode, Outcome]] = field(default_factory=list)
    found: Lessons = field(default_factory=Lessons)
    backlog: int = 0
    backlog_tokens: int = 0
    error: str = ""

    def __post_init__(self) -> None:
        self.id = new_run_id(self.now)
        hashes = {role: prompt.hash for role, prompt in self.overlays.prompts.items()}
        self.writer = Writer(self.home, self.settings, self.id, hashes)
        self.setup = setup_mark(self.settings, self.overlays)
        self.window = self.now - self.settings.history_days * DAY
        self.since = self.window if self.since_hours is None else self.now - self.since_hours * 3600

    def tidy_up(self) -> None:
        self.writer.settle()
        waited = [(self.now - at) / DAY + 1 for at in read_reviewed(self.home).waiting]  # those chats may need it
        journal.expire(self.home, max([self.settings.journal_days, *waited]), self.now)
        expire_artifacts(self.home, self.now - self.settings.journal_days * DAY)

    def replay(self, preview: ImproveArtifact) -> None:
        self.writer.prompts = {role: prompt.hash for role, prompt in preview.prompts.items()}
        self._own_evidence(read_knowledge(self.settings))
        self.proposals += apply_preview(preview, self.writer, self.settings.budget)
        # What the preview read is not paid for again, so its hints and skips are kept too.
        ended = [*(p for p in preview.proposals if p.bucket != "apply" and (p.decision.lesson or p.inbox))]
        ended += self.proposals
        lessons, reviewed = read_lessons(self.home).with_progress(preview.found), read_reviewed(self.home)
        for proposal in ended:
            lessons = lessons.after(proposal)
        self._remember(reviewed, lessons, ended, read_knowledge(self.settings), reviewed.waiting, "")
        dismiss_objections(self.home, preview.proposals)

    def review(self, history: History, program: Any, chat: Chat | None, progress: Callable[[str], None]) -> None:
        home, settings = self.home, self.settings
        self._age_skills()
        reviewed, lessons = read_reviewed(home), read_lessons(home)
        # With the day, since skills go stale and evidence ages without any file changing.
        mark = digest(
            self.setup,
            history_mark(home),
            knowledge_mark(),
            str((self.since_hours, self.now // DAY, lessons.heard_until)),
        )
        if reviewed.mark == mark and history.given is None:
            return
        progress("reading the history")
        knowledge = read_knowledge(settings)
        if not (home / "state.db").exists() and history.given is None:
            self.notices.append("this home has no state.db, so only what the hooks saw was read")
        if any(skill.protection == "telemetry_unreadable" for skill in knowledge.skills):
            self.notices.append("no skill is edited until skills/.usage.json and skills/.hub/lock.json can be read")
        own = self._own_evidence(knowledge)
        knowledge = knowledge.model_copy(update={"refused": self.writer.refused})
        lessons = lessons.without_written(episode for episode, _ in self.judged)
        closed = reviewed.closed(knowledge, self.setup)
        approved = {one.change for one in read_feedback(home)}  # wording that the user chose needs no review
        closed |= {note for e, _ in self.judged if e.id in approved for note in e.change.written_notes(knowledge)}
        # A chat that waits does not age out.
        since = min([self.since, *reviewed.waiting]) if self.since_hours is None else self.since
        gathered = history.gather(since, knowledge, lessons, reviewed)
        if gathered.writes.by_review:  # its account has to be taken before the journal expires
            refresh_outcomes(home, settings, knowledge)
        # No verdict holds an unclear undo, so one that an earlier run read and did not reach is taken up here.
        unclear = [one for one in lessons.bearings if one.how == "maybe_undo" and one.at >= self.window]
        own += objections(unclear, (episode for episode, outcome in self.judged if outcome.verdict != "reverted"))
        backlog = Backlog.of(lessons, reviewed, gathered, [*own, *inventory(knowledge)], closed)
        not_reached = [*gathered.left_over, *(at for at in reviewed.waiting if at < since)]
        if backlog:
            from hsi.commands.work import Work

            saved = Progress(home, self.setup, lessons, reviewed, saving=not self.dry_run)
            saved.begin([*not_reached, *(chat.at for chat in backlog.chats if not chat.imported)])
            work = Work(
                knowledge,
                past_of(home, gathered, lessons, self.judged, knowledge, self.now),
                home=home,
                settings=for_own_model(settings) if chat else settings,
                overlays=self.overlays,
                program=program,
                chat=chat or routed(settings),
                writer=None if self.dry_run else self.writer,
                lessons=lessons,
                saved=saved,
                progress=progress,
            )
            with closing(saved):
                work.through(backlog.lessons, backlog.chats, backlog.upkeep)
            self.proposals, self.usage, self.error, self.found = work.proposals, work.usage, work.error, work.found
            self.overlays, knowledge, lessons = work.overlays, work.knowledge, work.lessons
            self.notices += work.notices
        self.proof = Proof.of(self.proposals, knowledge, gathered)
        items = backlog.open_items(lessons, self.proposals, closed)
        self.backlog, self.backlog_tokens = backlog.left(gathered, lessons, items)
        history.note_left(gathered.imports_left + sum(bool(chat.imported) for chat in backlog.unread(lessons)))
        waiting = (*not_reached, *backlog.waiting(lessons))
        if not self.dry_run and (self.usage.calls or not self.error):
            self._remember(reviewed, lessons, self.proposals, knowledge, waiting, "" if self.backlog else mark)
            dismiss_objections(home, self.proposals)
            update_notes(home, knowledge, self.proposals, gathered.writes, self.found.bearings, self.now)
            if self.proposals:  # so that `status` and the notice on a skill speak of what is there now
                scan(home, settings, knowledge)

    def _own_evidence(self, knowledge: Knowledge) -> list[Evidence]:
        """What became of earlier changes, and what the health scan can have repaired."""
        episodes = Ledger(self.home).episodes()
        # Without a change to follow up, that pass is needed only for what Hermes's own review wrote.
        wanted = episodes or any(skill.managed for skill in knowledge.skills)
        known = refresh_outcomes(self.home, self.settings, knowledge) if wanted else Outcomes()
        outcomes = known.by_episode
        findings = scan(self.home, self.settings, knowledge, save=not self.dry_run).findings
        own = [*consequences(episodes, outcomes), *repairs(findings, knowledge)]
        own += never_loaded(known.review, knowledge, self.now)
        self.judged = [(episode, outcomes.get(episode.id, Outcome())) for episode in episodes]
        self.writer.refused = refused_lessons(episodes, outcomes)
        self.standing = {evidence.id for evidence in own}
        return own

    def _age_skills(self) -> None:
        if self.settings.run_curator_transitions and not self.dry_run and curator_state() == "paused":
            try:
                self.transitions = run_transitions()
            except HsiError as error:
                self.notices.append(str(error))

    def _remember(
        self,
        reviewed: Reviewed,
        lessons: Lessons,
        ended: list[Proposal],
        knowledge: Knowledge,
        waiting: tuple[float, ...],
        mark: str,
    ) -> None:
        since = min(self.since, self.window - REMEMBERED_DAYS * DAY, *waiting)
        resting = {key: item for key, item in reviewed.resting.items() if not (item.held and key in lessons.read)}
        rested = set(resting)
        stored = self.standing | {item.id for item in inventory(knowledge)}
        stored |= {lesson.id for lesson in lessons.waiting if lesson.imported >= since}  # it ages from its import
        reviewed = reviewed.model_copy(update={"resting": resting}).after(ended, knowledge, self.setup, since, stored)
        # A lesson that no run has got to does not age out either.
        gone = reviewed.decided.keys() | (rested - reviewed.resting.keys())
        kept = [*reviewed.resting, *(lesson.id for lesson in lessons.waiting if lesson.id not in gone)]
        recent = lessons.since(since, kept)
        retire_read(self.home, lessons.read, recent.read)
        save_lessons(self.home, recent)  # first, or this home would look upgraded
        save_reviewed(self.home, reviewed.model_copy(update={"waiting": waiting, "mark": mark}))

    def _view(self, proposal: Proposal) -> DecisionView:
        if self.dry_run and self.error:  # nothing of a failed preview is offered
            return DecisionView.of(proposal)
        return DecisionView.of(proposal, item_after(proposal, self.proposals, self.writer.episodes, self.dry_run))

    def record(self) -> ImproveResult:
        changes = [episode.change for episode in self.writer.episodes]
        in_memory = [edit for change in changes for edit in change.memory_edits]
        moves = [p for p in self.proposals if p.bucket == "apply" and p.change and p.change.kind == "memory_to_skill"]
        busy = self.proposals or self.backlog or self.transitions
        result = ImproveResult(
            status="failed" if self.error else "ok" if busy else "nothing_new",
            dry_run=self.dry_run,
            error=self.error,
            action_summary={bucket: sum(p.bucket == bucket for p in self.proposals) for bucket in BUCKETS},
            decisions=tuple(map(self._view, self.proposals)),
            changed_skills=tuple(dict.fromkeys(name for change in changes for name in change.skills)),
            changed_memories=tuple(MemoryChange(store=e.place, before=e.before, after=e.after) for e in in_memory),
            memory_to_skill_preview=tuple(map(self._view, moves)) if self.dry_run else (),
            curator_transitions=self.transitions,
            backlog=self.backlog,
            backlog_tokens=self.backlog_tokens,
            usage=self.usage,
            prompts=self.overlays.prompts,
            proof=self.proof,
            notices=(*self.overlays.problems, *self.notices),
            artifact_path=str(artifact_path(self.home, self.id, "improve")),
        )
        shared = {name: getattr(result, name) for name in RunLine.model_fields.keys() & ImproveResult.model_fields}
        candidates = sum(proposal.bucket != "skip" for proposal in self.proposals)
        line = RunLine(id=self.id, at=self.now, command="improve", candidates=candidates, **shared)
        found = self.found if self.dry_run else Lessons()
        record_run(self.home, line, ImproveArtifact(**dict(result), proposals=tuple(self.proposals), found=found))
        return result
