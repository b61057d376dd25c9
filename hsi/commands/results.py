"""What `improve` returns, and saves as its artifact."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from hsi.domain.decision import BUCKETS, Action, Bucket, Proposal
from hsi.domain.feedback import Item, Verb
from hsi.domain.knowledge import Knowledge
from hsi.domain.roles import Role
from hsi.domain.usage import Usage
from hsi.domain.value import Shown, Value
from hsi.sources.gather import Gathered
from hsi.store.files import Stored
from hsi.store.lessons import Lessons
from hsi.store.overlays import PromptInfo


class DecisionView(Value):
    bucket: Bucket
    action: Action
    target: str
    reason: str
    evidence: str
    diff: str = ""
    needs_user: bool = False
    lesson: str = ""
    inbox: bool = False  # the change is finished, and waits for the user
    hint: bool = False
    id: str = ""  # of the change or item, for feedback
    actions: tuple[Verb, ...] = ()  # that it takes

    @classmethod
    def of(cls, proposal: Proposal, item: Item | None = None) -> "DecisionView":
        return cls(
            bucket=proposal.bucket,
            action=proposal.decision.action,
            target=proposal.target,
            reason=proposal.reason,
            evidence=proposal.because,
            diff=proposal.change.diff if proposal.change else "",
            needs_user=proposal.needs_user,
            lesson=proposal.decision.lesson.text if proposal.decision.lesson else "",
            inbox=proposal.inbox,
            hint=proposal.hint,
            id=item.id if item else "",
            actions=item.actions if item else (),
        )


class MemoryChange(Value):
    store: str
    before: str | None
    after: str | None


class Proof(Value):
    """The counts by which a run's planning is judged."""

    attached_candidates: int = 0
    unmatched_evidence: int = 0
    selected_with_evidence: int = 0
    selected_on_weak_evidence_alone: int = 0
    skips_that_read_like_actions: int = 0  # the planner skipped strong evidence that had a target
    match_kinds: dict[str, int] = {}
    strengths: dict[str, int] = {}
    cluster_sizes: tuple[int, ...] = ()
    editor_prompt_chars: int = 0  # the largest
    excluded_skills: dict[str, int] = {}
    background_review_writes: int = 0  # in the window; they are reviewed like any stored text

    @classmethod
    def of(cls, proposals: Sequence[Proposal], knowledge: Knowledge, gathered: Gathered) -> "Proof":
        matches = [proposal.decision.match for proposal in proposals if proposal.decision.match]
        selected = [proposal.evidence.strength for proposal in proposals if proposal.change]
        return cls(
            attached_candidates=len(matches),
            unmatched_evidence=sum(proposal.unmatched for proposal in proposals),
            selected_with_evidence=len(selected),
            selected_on_weak_evidence_alone=selected.count("weak"),
            skips_that_read_like_actions=sum(
                p.decision.action == "skip" and bool(p.decision.match) and p.evidence.strength == "strong"
                for p in proposals
            ),
            match_kinds=Counter(match.kind for match in matches),
            strengths=Counter({p.evidence.id: p.evidence.strength for p in proposals}.values()),
            cluster_sizes=tuple(gathered.cluster_sizes),
            background_review_writes=gathered.writes.by_review,
            editor_prompt_chars=max((proposal.editor_prompt_chars for proposal in proposals), default=0),
            excluded_skills=Counter(skill.protection for skill in knowledge.skills if skill.protection),
        )


class ImproveResult(Shown, Stored):
    """In a dry run, `apply` counts what would be applied, and nothing is listed as changed."""

    status: Literal["ok", "nothing_new", "failed"]
    dry_run: bool
    error: str = ""
    action_summary: dict[Bucket, int] = dict.fromkeys(BUCKETS, 0)
    decisions: tuple[DecisionView, ...] = ()
    changed_skills: tuple[str, ...] = ()
    changed_memories: tuple[MemoryChange, ...] = ()
    memory_to_skill_preview: tuple[DecisionView, ...] = ()  # in a dry run
    curator_transitions: dict[str, str] = {}  # skill: its new state
    backlog: int = 0
    backlog_tokens: int = 0  # roughly what the backlog will cost
    aged_out: int = 0  # always 0: what waits does not age out
    usage: Usage = Usage()
    prompts: dict[Role, PromptInfo] = {}
    proof: Proof = Proof()
    notices: tuple[str, ...] = ()
    artifact_path: str = ""


class ImproveArtifact(ImproveResult):
    proposals: tuple[Proposal, ...] = ()  # each with its whole evidence, unmatched ones included
    found: Lessons = Lessons()  # what a dry run read, so that `--from-run` need not read it again
