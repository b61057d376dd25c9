"""`improve`: learn from the history that has not been reviewed, and change skills and memory."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from hsi import __version__
from hsi.apply.writer import Writer
from hsi.commands.models import require_dspy, routed
from hsi.commands.results import DecisionView, ImproveArtifact, ImproveResult, MemoryChange, Proof
from hsi.domain.chat import Chat
from hsi.domain.decision import BUCKETS, Proposal
from hsi.domain.errors import UsageError
from hsi.domain.settings import Settings
from hsi.domain.usage import Usage
from hsi.domain.value import digest
from hsi.evidence.gather import gather
from hsi.host.history import history_mark, read_sessions
from hsi.host.knowledge import knowledge_mark, read_knowledge
from hsi.host.model import describe_routes
from hsi.host.runtime import hermes_home
from hsi.host.settings import load_settings
from hsi.observe import journal
from hsi.store.ledger import Ledger
from hsi.store.lock import run_lock
from hsi.store.overlays import Overlays, read_overlays
from hsi.store.reviewed import read_reviewed, save_reviewed
from hsi.store.runs import RunLine, artifact_path, expire_artifacts, new_run_id, record_run

DAY = 86_400


def improve(
    *,
    dry_run: bool = False,
    since_hours: float | None = None,
    chat: Chat | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> ImproveResult:
    """Runs in the current Hermes home.

    Args:
        dry_run: decide everything, change nothing, and use no evidence up.
        since_hours: how far back to look, instead of the `history_days` setting.
        chat: a model to use instead of Hermes's routes.
        progress: called with a few words at each step.
    """
    if since_hours is not None and not since_hours > 0:
        raise UsageError("--since-hours must be more than 0")
    home, settings = hermes_home(), load_settings()
    require_dspy()
    with run_lock(home, "improve"):
        run = _Run(home, settings, read_overlays(home), dry_run)
        run.writer.settle()
        run.review(since_hours, chat, progress)
        return run.record()


@dataclass
class _Run:
    home: Path
    settings: Settings
    overlays: Overlays
    dry_run: bool
    now: float = field(default_factory=time.time)
    proposals: list[Proposal] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    proof: Proof = field(default_factory=Proof)
    notices: list[str] = field(default_factory=list)
    backlog: int = 0
    aged_out: int = 0
    error: str = ""

    def __post_init__(self) -> None:
        self.id = new_run_id(self.now)
        hashes = {role: prompt.hash for role, prompt in self.overlays.prompts.items()}
        self.writer = Writer(self.home, self.settings, self.id, hashes)
        rules = self.settings.model_dump_json(exclude={"budget"})
        self.setup = digest(__version__, rules, *hashes.values(), *describe_routes(self.settings).values())

    def review(self, since_hours: float | None, chat: Chat | None, progress: Callable[[str], None]) -> None:
        home, settings = self.home, self.settings
        window = self.now - settings.history_days * DAY
        since = window if since_hours is None else self.now - since_hours * 3600
        if not self.dry_run:
            journal.expire(home, settings.journal_days, self.now)
            expire_artifacts(home, self.now - settings.journal_days * DAY)
        reviewed, history, stores = read_reviewed(home), history_mark(home), knowledge_mark()

        def mark() -> str:  # with the day, since skills go stale and evidence ages without any file changing
            return digest(self.setup, history, stores, str(since_hours), str(self.now // DAY))

        if reviewed.mark == mark():
            return
        progress("reading the history")
        knowledge = read_knowledge(settings)
        gathered = gather(
            read_sessions(home, since, settings.owner_ids),
            knowledge,
            reviewed=reviewed.closed(knowledge, self.setup),
            limit=settings.budget.calls,
            window_chars=settings.context_chars,
        )
        waiting, finished = list(gathered.left_over), self.proposals
        if gathered.evidence:
            from hsi.commands.work import Work

            work = Work(settings, self.overlays, knowledge, None if self.dry_run else self.writer)
            work.through(gathered.evidence, chat or routed(settings), progress)
            self.proposals, self.usage, self.error = work.proposals, work.meter.usage, work.error
            self.overlays, knowledge = work.overlays, work.knowledge
            self.notices += filter(None, [work.stopped])
            waiting += [evidence.at for evidence in work.waiting]
            finished = [proposal for proposal in work.proposals if proposal.evidence not in work.waiting[:1]]
        self.proof = Proof.of(self.proposals, knowledge, gathered.cluster_sizes)
        self.backlog = len(waiting) + sum(proposal.undecided for proposal in self.proposals)
        self.aged_out = sum(at < min(since, window) for at in reviewed.waiting)
        if not self.dry_run and (self.usage.calls or not self.error):
            # What --since-hours once reached stays decided for as long as it could be reached again.
            reviewed = reviewed.after(finished, knowledge, self.setup, min(since, window - 60 * DAY))
            done = {"waiting": tuple(waiting), "mark": "" if self.backlog else mark()}
            save_reviewed(home, reviewed.model_copy(update=done))

    def record(self) -> ImproveResult:
        written = any(proposal.change for proposal in self.proposals) and not self.dry_run
        changes = (
            [episode.change for episode in Ledger(self.home).episodes() if episode.run == self.id] if written else []
        )
        result = ImproveResult(
            status="failed" if self.error else "ok" if self.proposals or self.backlog else "nothing_new",
            dry_run=self.dry_run,
            error=self.error,
            action_summary={bucket: sum(p.bucket == bucket for p in self.proposals) for bucket in BUCKETS},
            decisions=tuple(map(DecisionView.of, self.proposals)),
            changed_skills=tuple(dict.fromkeys(name for change in changes for name in change.skills)),
            changed_memories=tuple(
                MemoryChange(store=edit.place, before=edit.before, after=edit.after)
                for change in changes
                for edit in change.memory_edits
            ),
            backlog=self.backlog,
            aged_out=self.aged_out,
            usage=self.usage,
            prompts=self.overlays.prompts,
            proof=self.proof,
            notices=(*self.overlays.problems, *self.notices),
            artifact_path=str(artifact_path(self.home, self.id, "improve")),
        )
        shared = {name: getattr(result, name) for name in RunLine.model_fields.keys() & ImproveResult.model_fields}
        candidates = sum(bool(proposal.target) for proposal in self.proposals)
        line = RunLine(id=self.id, at=self.now, command="improve", candidates=candidates, **shared)
        record_run(self.home, line, ImproveArtifact(**dict(result), proposals=tuple(self.proposals)))
        return result
