"""Works through ranked evidence with the program, within the run's budget. Imports DSPy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import dspy

from hsi.apply.rehearsal import Rehearser
from hsi.apply.writer import Writer
from hsi.domain.change import Change
from hsi.domain.chat import Chat
from hsi.domain.decision import Proposal, archives_in
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import SKILL_FILE, Knowledge
from hsi.domain.roles import RouteKey
from hsi.domain.settings import Settings
from hsi.host.knowledge.provider import recall
from hsi.host.knowledge.snapshot import read_knowledge
from hsi.lm.engine import chat_lm
from hsi.lm.meter import BudgetSpent, Meter, Outage, Refused
from hsi.modules.program import SelfImprovement
from hsi.observe.redact import clip
from hsi.signatures import kernel_hash
from hsi.store.overlays import Overlays
from hsi.text.frontmatter import with_last_verified

MAX_REFUSALS = 3  # in a row


@dataclass
class Work:
    """`writer` is None in a dry run, whose changes go to the snapshot alone."""

    settings: Settings
    overlays: Overlays
    knowledge: Knowledge
    writer: Writer | None
    verified: Mapping[str, date]  # by skill, the date of its last clean scan
    proposals: list[Proposal] = field(default_factory=list)
    finished: list[Proposal] = field(default_factory=list)  # those whose evidence was worked through to its end
    waiting: list[Evidence] = field(default_factory=list)
    stopped: str = ""  # by which budget
    error: str = ""

    def __post_init__(self) -> None:
        budget = self.settings.budget
        self.meter = Meter(budget.calls, budget.tokens, budget.minutes)
        self.overlays = self.overlays.under(kernel_hash())
        self._refusals: list[str] = []
        self.rehearser = Rehearser(self.settings.context_chars)
        self.program = SelfImprovement(self.overlays.texts, self.settings.context_chars)

    def through(
        self, evidence: Sequence[Evidence], chat: Chat | Mapping[RouteKey, Chat], progress: Callable[[str], None]
    ) -> None:
        self.waiting = list(evidence)
        with dspy.context(lm=chat_lm(chat, self.meter), trace=[], disable_history=True):
            try:
                for number, item in enumerate(evidence, 1):
                    progress(f"{number} of {len(evidence)}: {item.kind}")
                    self._attempt(item)
                    del self.waiting[0]
            except BudgetSpent as spent:
                self.stopped = str(spent)
            except Outage as outage:
                self.error = str(outage)
        if self._refusals and not self.meter.usage.calls:  # nothing was answered, so the route itself is wrong
            self.error, self.proposals = self._refusals[0], []

    def _attempt(self, evidence: Evidence) -> None:
        """One item that cannot be handled must not stand in the way of all those ranked below it."""
        decided = len(self.proposals)
        try:
            self._decide(evidence)
            if self.meter.usage.calls:
                self._refusals.clear()
        except Refused as refusal:
            self._refusals.append(str(refusal))
            if len(self._refusals) == MAX_REFUSALS:
                raise
            self.proposals.append(Proposal(evidence=evidence, bucket="defer", reason=str(refusal), undecided=True))
        except (ValueError, LookupError) as error:
            reason = f"this item could not be handled: {clip(repr(error), 200)}"
            self.proposals.append(Proposal(evidence=evidence, bucket="defer", reason=reason, undecided=True))
        self.finished += self.proposals[decided:]

    def _decide(self, evidence: Evidence) -> None:
        self._check_changes_left()
        if (
            evidence.kind in ("twin_skills", "stale_skill")
            and archives_in(self.proposals) >= self.settings.budget.archives
        ):
            self.waiting.append(evidence)
            return
        knowledge = self.knowledge
        if knowledge.provider and evidence.kind == "conversation":
            related = (text for said in evidence.said for text in recall(knowledge.provider, said.text))
            knowledge = knowledge.model_copy(update={"recalled": tuple(dict.fromkeys(related))})
        for proposal in self.program(evidence=evidence, knowledge=knowledge).proposals:
            if proposal.bucket == "apply":
                self._check_changes_left()
                proposal = self.rehearser.vetted(proposal, self.program, self.knowledge)
            if proposal.bucket == "apply" and proposal.change:
                change = self._stamped(proposal.change)
                proposal = proposal.model_copy(update={"change": change})
                if self.writer:
                    proposal = self.writer.apply(proposal, change, self.meter.usage.models)
                    self.knowledge = read_knowledge(self.settings).model_copy(update={"refused": knowledge.refused})
                elif change.applies_to(self.knowledge):
                    self.knowledge = change.applied_to(self.knowledge)
            self.proposals.append(proposal)

    def _stamped(self, change: Change) -> Change:
        """A clean scan's date goes into a skill only along with a patch that is made anyway."""
        edits = (
            edit.model_copy(update={"after": with_last_verified(edit.after, self.verified[edit.skill])})
            if change.kind == "patch" and edit.after and edit.file == SKILL_FILE and edit.skill in self.verified
            else edit
            for edit in change.edits
        )
        return change.model_copy(update={"edits": tuple(edits)})

    def _check_changes_left(self) -> None:
        if sum(proposal.bucket == "apply" for proposal in self.proposals) >= self.settings.budget.changes:
            raise BudgetSpent(f"the budget of {self.settings.budget.changes} changes is spent")
