"""The desk that `improve` gives the program: it writes changes, keeps to the budget and saves its progress.

Imports DSPy.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import dspy

from hsi.apply.writer import Writer
from hsi.commands.health import verified_dates
from hsi.commands.models import context_chars
from hsi.commands.progress import Progress
from hsi.commands.trust import Trust, trust
from hsi.domain.change import Change
from hsi.domain.chat import Chat
from hsi.domain.decision import Proposal, archives_in
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import SKILL_FILE
from hsi.domain.lesson import Bearing, Earlier, Lesson
from hsi.domain.roles import RouteKey
from hsi.domain.settings import Settings
from hsi.domain.transcript import Transcript
from hsi.domain.usage import Usage
from hsi.guards.check import problems
from hsi.guards.fixes import may_hold_a_fix, verified_fixes
from hsi.guards.risk import risk
from hsi.host.knowledge.approval import needs_approval
from hsi.host.knowledge.provider import recall
from hsi.host.knowledge.snapshot import read_knowledge
from hsi.lm.engine import by_route, chat_lm
from hsi.lm.meter import BudgetSpent, Meter, Outage, Refused
from hsi.modules.desk import Desk
from hsi.modules.program import SelfImprovement
from hsi.signatures import kernel_hash
from hsi.sources.consequences import rejected_lessons
from hsi.store.feedback import feedback_mark, read_feedback
from hsi.store.lessons import Lessons
from hsi.store.overlays import Overlays
from hsi.text.frontmatter import with_last_verified

MAX_REFUSALS = 10  # with no answer between them; finding one refused chat among fifty takes six


@dataclass(kw_only=True)
class Work(Desk):
    """`writer` is None in a dry run, whose changes go to the snapshot alone."""

    unattended = True

    home: Path
    settings: Settings
    overlays: Overlays
    chat: Chat | Mapping[RouteKey, Chat]
    writer: Writer | None
    lessons: Lessons
    saved: Progress
    progress: Callable[[str], None]
    program: SelfImprovement | None = None  # the user's own, whose overlays `overlays` are
    found: Lessons = field(default_factory=Lessons)  # what this run has read
    notices: list[str] = field(default_factory=list)
    error: str = ""

    def __post_init__(self) -> None:
        budget = self.settings.budget
        self.parallel, self.chat = self.settings.parallel_calls, by_route(self.chat)
        self._meter = Meter(budget.calls, budget.tokens, budget.minutes)
        self._check_meter = Meter(minutes=budget.minutes)  # a small budget must not keep the check from ever ending
        self.overlays = self.overlays.under(kernel_hash())
        self._unmetered = self.program or SelfImprovement(self.overlays.texts, context_chars(self.settings))
        self._program = self._unmetered.with_lms(lambda lm: chat_lm(lm, self._meter))
        self._refusals: list[tuple[int, str]] = []
        self._chats = 0
        self._heard, self._feedback_mark = 0, 0
        self._reworded: set[str] = set()  # lessons that the user accepted in words of their own

    @property
    def usage(self) -> Usage:
        return self._meter.usage + self._check_meter.usage

    def through(self, waiting: Sequence[Lesson], chats: Sequence[Transcript], upkeep: Sequence[Evidence]) -> None:
        """Lessons that were found before come first, or a long backlog would keep them waiting."""
        flow, self._chats = self._program.flow(self), len(chats)
        with dspy.context(lm=chat_lm(self.chat, self._meter), trace=[], disable_history=True):
            try:
                self._check_changes_left()
                self._hear()
                flow.decide(waiting)
                self._make_verified_fixes(chats)
                self.progress(f"reading {len(chats)} chats")
                flow.run(chats, upkeep)
            except BudgetSpent as spent:
                self.notices.append(str(spent))
            except Outage as outage:
                self.error = str(outage)
        if self.lessons.inbox_is_full:
            self.notices.append("the inbox is full, so each new change pushes out the oldest; `why` finds its lesson")
        if self._refusals and not self.usage.calls:  # nothing was answered, so the route itself is wrong
            self.error, self.proposals = self._refusals[0][1], []
        elif not self.error and self.proposals and all(p.undecided and not p.change for p in self.proposals):
            self.error = "" if self.found.read else self.proposals[0].reason  # no reply could be used

    def answered(self, chats: Sequence[Transcript], lessons: Sequence[Lesson], bearings: Sequence[Bearing]) -> None:
        self.saved.answered(chats, Lessons().after_reading(chats, lessons, self.past.in_order(bearings)))

    def have_read(self, chats: Sequence[Transcript], lessons: Sequence[Lesson], bearings: Sequence[Bearing]) -> None:
        bearings = self.past.in_order(bearings)
        super().have_read(chats, lessons, bearings)
        self.found = self.found.after_reading(chats, lessons, bearings)
        self.lessons = self.saved.keep(self.lessons.after_reading(chats, lessons, bearings), read=chats)
        self.progress(f"read {len(self.found.read)} of {self._chats} chats")

    def settle(self, proposal: Proposal) -> None:
        super().settle(proposal)
        self.lessons = self.saved.keep(self.lessons.after(self.proposals[-1]))
        self.saved.decided(self.proposals[-1], self.knowledge)

    def may_take_up(self, planned: Proposal) -> bool:
        self._check_changes_left()
        self._hear()
        self.progress(f"working on {planned.target or 'a change'}")
        archives = planned.evidence.kind in ("twin_skills", "stale_skill")
        return not archives or archives_in(self.proposals) < self.settings.budget.archives

    def write(self, proposal: Proposal, change: Change) -> Proposal:
        self._check_changes_left()
        change = self._stamped(change)
        proposal = proposal.model_copy(update={"change": change})
        if any(_fixes_the_same(made, proposal) for made in self.proposals):
            return proposal.ended("skip", "the command is fixed already", change=None)
        if proposal.decision.lesson and proposal.evidence.id in self._reworded:  # a dry run's chats are read again
            return proposal.ended("skip", "you accepted it in your own wording", change=None)
        if self.settings.review == "always":
            return proposal.for_the_user("the setting `review` has every change wait for you")
        if not (_needs_no_judgement(proposal) or self._trusted):
            return proposal.for_the_user(self._trust.shortfall)
        if not self.writer:
            return super().write(proposal, change)
        with self.writer.locked():
            self._hear()
            self.writer.refused, self.writer.latest = self.knowledge.refused, self.knowledge
            proposal = self.writer.apply(proposal, change, self._meter.usage.models)
        self.knowledge = self.writer.latest.model_copy(update={"refused": self.knowledge.refused})
        return proposal

    def recall(self, lesson: Lesson) -> list[Earlier]:
        self._hear()
        provider = self.knowledge.provider if lesson.scope in ("user", "machine") else ""
        texts = recall(provider, lesson.text) if provider else ()
        return [Earlier(status="stored", text=text, at=lesson.at) for text in texts]

    def refused(self, refusal: Refused) -> None:
        answered = self._meter.usage.calls
        self._refusals.append((answered, str(refusal)))
        if sum(calls == answered for calls, _ in self._refusals) >= MAX_REFUSALS:
            raise refusal

    def _hear(self) -> None:
        """The user may give feedback while the run works, and their word comes first."""
        if (mark := feedback_mark(self.home)) == self._feedback_mark:
            return
        new = read_feedback(self.home)[self._heard :]
        self._heard, self._feedback_mark = self._heard + len(new), mark
        self._reworded |= {one.lesson.id for one in new if one.lesson and one.text is not None and not one.lesson.entry}
        self.past.earlier += filter(None, (one.refusal for one in new))
        knowledge = read_knowledge(self.settings) if self.writer else self.knowledge
        self.knowledge = knowledge.model_copy(update={"refused": (*self.knowledge.refused, *rejected_lessons(new))})

    @property
    def _trusted(self) -> bool:
        return self.settings.review != "auto" or self._trust.earned

    @cached_property
    def _trust(self) -> Trust:
        self.progress("checking the model's judgement")
        result = trust(self.home, self.settings, self._unmetered, self.chat, self._check_meter)
        if not result.earned:
            self.notices.append(f"{result.shortfall}, so its changes wait in the inbox")
        return result

    def _make_verified_fixes(self, chats: Sequence[Transcript]) -> None:
        """In place of a model that has not earned trust. One that has makes these fixes, and the rest of them, too."""
        for chat in filter(may_hold_a_fix, chats):
            if self._trusted:
                return
            for fix in verified_fixes(chat, self.knowledge):
                change, lesson = fix.change, fix.decision.lesson
                if not change or not lesson or problems(change, fix.decision, fix.evidence, self.knowledge):
                    continue
                if any(guard(change, self.knowledge) for guard in self._program.guards):
                    continue
                doubt = risk(change, lesson, self.knowledge) or "an earlier release had read this chat" * lesson.reread
                doubt = doubt or self.past.outdates_a_newer_skill(change, lesson)
                self.settle(fix.for_the_user(doubt) if doubt else fix)

    def _stamped(self, change: Change) -> Change:
        """A clean scan's date goes into a skill only along with a patch that is made anyway, and needs no approval."""
        verified = verified_dates(self.home) if change.kind == "patch" and not needs_approval("skills") else {}
        edits = (
            edit.model_copy(update={"after": with_last_verified(edit.after, verified[edit.skill])})
            if edit.after and edit.file == SKILL_FILE and edit.skill in verified
            else edit
            for edit in change.edits
        )
        return change.model_copy(update={"edits": tuple(edits)})

    def _check_changes_left(self) -> None:
        if sum(proposal.bucket == "apply" for proposal in self.proposals) >= self.settings.budget.changes:
            raise BudgetSpent(f"the budget of {self.settings.budget.changes} changes is spent")


def _fixes_the_same(made: Proposal, proposal: Proposal) -> bool:
    old, new = made.evidence.failure, proposal.evidence.failure
    verified = made.bucket == "apply" and made.decision.operation == "verified_fix"
    return bool(verified and old and new and (old.command, old.recovery) == (new.command, new.recovery))


def _needs_no_judgement(proposal: Proposal) -> bool:
    """Not a move: code can verify that the words arrive, but not that they belong there."""
    return proposal.decision.operation in ("repair", "verified_fix")
