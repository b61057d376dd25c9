"""What the program concludes about a piece of evidence."""

from collections.abc import Iterable
from typing import Literal

from hsi.domain.change import Change
from hsi.domain.evidence import Evidence, Match
from hsi.domain.knowledge import Note, Store
from hsi.domain.lesson import Lesson
from hsi.domain.rehearsal import Rehearsal
from hsi.domain.value import Shown, Value

Bucket = Literal["apply", "defer", "skip", "block"]
BUCKETS: tuple[Bucket, ...] = ("apply", "defer", "skip", "block")

STORED = "it is stored already, or a later word stands"  # the reason when the editor finds nothing to change

Resolution = Literal["attach_existing_skill", "memory_candidate", "unresolved", "skip_noise"]
Action = Literal[
    "mutate_skill", "archive_skill", "create_skill", "mutate_memory", "calibrate_evaluator", "skip", "defer"
]
Verdict = Literal["accept", "revise", "reject"]

FactType = Literal[
    "user_pref",
    "environment_fact",
    "iron_rule",
    "procedure",
    "tool_observation",
    "task_snapshot",
    "project_rule",
    "persona",
]
Home = Literal["user", "memory", "skill", "nowhere", "AGENTS.md", "SOUL.md"]
HOME_OF: dict[FactType, Home] = {
    "user_pref": "user",
    "environment_fact": "memory",
    "iron_rule": "memory",
    "procedure": "skill",
    "tool_observation": "skill",
    "task_snapshot": "nowhere",
    "project_rule": "AGENTS.md",
    "persona": "SOUL.md",
}
Relation = Literal["new", "repeats", "contradicts"]


class Fact(Value):
    """What a stored entry is, or a lesson in short."""

    text: str
    type: FactType
    source: str = ""  # the id of the message or entry
    relation: Relation = "new"
    related: Note | None = None  # the stored entry that it repeats or contradicts
    # Only release 0.1.0 set these, and its records hold them.
    unsure: bool = False
    withdrawn: bool = False
    retracts: bool = False

    @property
    def home(self) -> Home:
        return HOME_OF[self.type]

    @property
    def store(self) -> Store | None:
        home = self.home
        return home if home == "user" or home == "memory" else None


class Decision(Value):
    action: Action
    maintenance_action: Literal["patch", "merge"] | None = None
    operation: (
        Literal[
            "move",
            "deduplicate",
            "memory_to_skill",
            "steps",
            "restore",
            "repair",
            "describe",
            "emphasise",
            "verified_fix",
        ]
        | None
    ) = None
    skill: str = ""
    source: str = ""  # the skill that is merged into `skill`
    match: Match | None = None
    fact: Fact | None = None
    lesson: Lesson | None = None


class Proposal(Shown, Value):
    """One decision and how it ended. `apply` means passed by guards and evaluator, until `apply/` has written it."""

    evidence: Evidence
    bucket: Bucket
    reason: str
    decision: Decision = Decision(action="skip")
    change: Change | None = None
    rehearsal: Rehearsal | None = None
    unmatched: bool = False  # the evidence attached nowhere
    undecided: bool = False  # a failed call or a spent budget: the evidence waits for the next run
    needs_user: bool = False
    waits: bool = False  # for room in a full store, however long that takes
    final: bool = False  # deferred or blocked, and not to be reopened
    editor_prompt_chars: int = 0
    inbox: bool = False  # the change is finished, and waits for the user
    hint: bool = False  # the lesson waits for another chat to bear it out

    def ended(self, bucket: Bucket, reason: str, **more: object) -> "Proposal":
        return self.model_copy(update={"bucket": bucket, "reason": reason, **more})

    def for_the_user(self, reason: str, **more: object) -> "Proposal":
        return self.ended("defer", reason, inbox=True, needs_user=True, final=True, **more)

    @property
    def because(self) -> str:
        return because(self.evidence, self.decision)

    @property
    def target(self) -> str:
        if self.change:
            return self.change.target
        if self.decision.skill:
            return f"skill:{self.decision.skill}"
        return self.decision.fact.home if self.decision.fact else ""


def because(evidence: Evidence, decision: Decision) -> str:
    """The words or the failure behind a decision."""
    if evidence.cause == "objected" and evidence.said and evidence.said[0].text:
        return f"“{evidence.said[0].text}”"
    if (lesson := decision.lesson) and not lesson.entry and not evidence.failure:
        return " ".join(f"“{quote}”" for quote in lesson.quotes) or lesson.text
    return f"“{decision.fact.text}”" if decision.fact and evidence.kind == "conversation" else evidence.summary


def archives_in(proposals: Iterable[Proposal]) -> int:
    applied = [proposal.change for proposal in proposals if proposal.bucket == "apply" and proposal.change]
    return sum(edit.archives for change in applied for edit in change.edits)
