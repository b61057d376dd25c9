"""The way that evidence takes through the five roles: read, resolve, plan, write."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from hsi.domain.decision import Proposal
from hsi.domain.evidence import Evidence
from hsi.domain.lesson import Lesson
from hsi.domain.transcript import Transcript
from hsi.guards.lessons import grounded, placed
from hsi.lm.meter import Refused
from hsi.modules import digest
from hsi.modules.desk import Desk, overlapped
from hsi.modules.editor import Editor
from hsi.modules.evaluator import Evaluator
from hsi.modules.inputs import as_lesson
from hsi.modules.memory_gap_extractor import MemoryGapExtractor
from hsi.modules.options import Offer, about, entry_options, lesson_options, upkeep_options
from hsi.modules.planner import Choice, Planner
from hsi.modules.planning import HINT, as_one, foregone, grouped, planned, without_repeats
from hsi.modules.predict import Unparsed
from hsi.modules.target_resolver import TargetResolver
from hsi.modules.writing import Guard, Writing
from hsi.observe.redact import MASK, clip
from hsi.sources.chats import record_of_chat
from hsi.sources.consequences import objections

T = TypeVar("T")
BATCH = 20  # lessons that are resolved and planned in one call
_LEFT_OUT = "the {}'s reply left it out"


@dataclass
class Flow:
    extractor: MemoryGapExtractor
    resolver: TargetResolver
    planner: Planner
    editor: Editor
    evaluator: Evaluator
    desk: Desk
    guards: Sequence[Guard] = ()

    def run(self, chats: Sequence[Transcript], upkeep: Sequence[Evidence] = ()) -> None:
        lessons = self.read(chats)
        self.keep_up(list(objections(self.desk.bearings, self.desk.past.changes)))
        self.decide(lessons)
        self.review([item for item in upkeep if item.note])
        self.keep_up([item for item in upkeep if not item.note])

    def read(self, chats: Sequence[Transcript]) -> list[Lesson]:
        """Every call sees the knowledge as it stood before, so that they may overlap."""
        desk, lessons = self.desk, []
        knowledge, changes = desk.knowledge, desk.past.changes

        def ask(group: Sequence[Transcript]) -> list[tuple[Sequence[Transcript], Any]]:
            return list(self._halving(extract, group))

        def extract(some: Sequence[Transcript]) -> Any:
            answer = self.extractor(some, knowledge, changes)
            checked = [grounded(placed(as_lesson(lesson), some)) for lesson in answer.lessons]
            desk.answered(some, [lesson for lesson, problem in checked if not problem], answer.bearings)
            return checked, answer.bearings

        for answers in overlapped(ask, digest.calls(chats, self.extractor.context_chars), desk.parallel):
            for group, answer in answers:
                if isinstance(answer, str):
                    self._undecided(record_of_chat(group[0]), answer)
                    continue
                checked, bearings = answer
                found = [lesson for lesson, problem in checked if not problem]
                desk.have_read(group, found, bearings)
                lessons += found
                for lesson, problem in (pair for pair in checked if pair[1]):
                    desk.settle(about(lesson, "block", problem, final=True))
                taught = {chat for lesson, _ in checked for chat in lesson.chats}
                for chat in (chat for chat in group if chat.id not in taught):
                    desk.settle(
                        Proposal(evidence=record_of_chat(chat), bucket="skip", reason="nothing lasting was found")
                    )
        return lessons

    def decide(self, lessons: Sequence[Lesson]) -> None:
        """In the order in which they happened, so that the latest word wins."""
        lessons = sorted(lessons, key=lambda lesson: lesson.at)
        known = [one.lesson for one in self.desk.past.earlier if one.lesson and one.status == "hint"]
        if len({chat for lesson in (*lessons, *known) for chat in lesson.chats}) < 2:  # nothing could bear a hint out
            for hint in (lesson for lesson in lessons if lesson.sure == "hint"):
                self.desk.settle(about(hint, "defer", HINT, hint=True, final=True))
            lessons = [lesson for lesson in lessons if lesson.sure != "hint"]
        for start in range(0, len(lessons), BATCH):
            self._plan(list(self._resolve(lessons[start : start + BATCH])))

    def review(self, items: Sequence[Evidence]) -> None:
        """Stored entries, all in one call."""
        knowledge, asked = self.desk.knowledge, {}
        for item in items:
            if item.note and MASK in item.note.entry:
                reason = f"an entry in {item.note.store} looks like it holds a secret; take it out"
                self.desk.settle(Proposal(evidence=item, bucket="defer", reason=reason, needs_user=True))
            elif item.note and (note := knowledge.current(item.note)) in knowledge.notes():
                asked[note] = item.model_copy(update={"note": note})
            else:
                self.desk.settle(Proposal(evidence=item, bucket="skip", reason="the entry has changed since"))
        results, removed = [], set()
        for notes, found in self._halving(lambda some: self.extractor.review_entries(some, knowledge), list(asked)):
            for note in notes:
                if isinstance(found, str) or note not in found:
                    self._undecided(asked[note], found if isinstance(found, str) else _LEFT_OUT.format("extractor"))
                    continue
                finding, other = found[note]
                # Of two entries that repeat each other, one must stay.
                other = None if other in removed or (other and MASK in knowledge.current(other).entry) else other
                removed |= {note} if other and finding.problem != "none" else set()
                results.append(entry_options(asked[note], note, finding, other, knowledge))
        self._plan([result for result in results if not isinstance(result, Lesson)])
        self.decide([result for result in results if isinstance(result, Lesson)])

    def keep_up(self, items: Sequence[Evidence]) -> None:
        """What became of our changes, what the health scan found, twins and stale skills."""
        for start in range(0, len(items), BATCH):
            self._plan([upkeep_options(item, self.desk.knowledge) for item in items[start : start + BATCH]])

    def _resolve(self, lessons: Sequence[Lesson]) -> Iterator[Offer | Proposal]:
        knowledge = self.desk.knowledge
        scopes = ("job", "project", "machine") if knowledge.skills else ("job", "project")
        asked = [
            lesson
            for lesson in lessons
            if lesson.scope in scopes and not (lesson.entry and lesson.scope != "job") and not lesson.unheeded
        ]
        targets: dict[str, Any] = {}
        for some, answer in self._halving(lambda some: self.resolver(some, knowledge).targets, asked):
            left_out = answer if isinstance(answer, str) else _LEFT_OUT.format("resolver")
            targets |= {lesson.id: left_out for lesson in some} | ({} if isinstance(answer, str) else answer)
        for lesson in lessons:
            target = targets.get(lesson.id)
            yield (
                about(lesson, "defer", target, undecided=True)
                if isinstance(target, str)
                else lesson_options(lesson, target)
            )

    def _plan(self, items: Sequence[Offer | Proposal]) -> None:
        desk, plans, chosen = self.desk, [], dict[str, Choice]()
        for item in items:
            if isinstance(item, Proposal):
                desk.settle(item)
            elif item.lesson:
                desk.past.earlier += [one for one in desk.recall(item.lesson) if one not in desk.past.earlier]
        offers = [item for item in items if isinstance(item, Offer)]
        given = [(offer, foregone(offer, desk.past)) for offer in offers]
        offers = [offer for offer, choice in given if not choice]
        for some, choices in self._halving(lambda some: self.planner(some, desk.knowledge, desk.past).choices, offers):
            chosen |= {} if isinstance(choices, str) else choices
            for offer in some:
                if isinstance(choices, str) or offer.evidence.id not in choices:
                    reason = choices if isinstance(choices, str) else _LEFT_OUT.format("planner")
                    self._undecided(offer.evidence, reason, decision=offer.options[0])
                else:
                    plans.append(planned(offer, choices[offer.evidence.id], {o.evidence.id for o in offers}))
        plans += [planned(offer, choice) for offer, choice in given if choice]
        plans.sort(key=lambda plan: plan.decision.lesson.at if plan.decision.lesson else 0)
        for group in grouped(without_repeats(plans, chosen), across_chats=len(items) > BATCH // 2):
            if group[0].bucket != "apply":
                desk.settle(group[0])
            elif desk.may_take_up(group[0]):
                self._write(group)

    def _write(self, group: list[Proposal]) -> None:
        """Lessons that fail together get a chance each, so that a bad one takes no other with it."""
        plan = as_one(group) if len(group) > 1 else group[0]
        writing = Writing(self.editor, self.evaluator, self.desk.knowledge, self.desk.past, self.guards)
        proposal = self._tried(lambda: writing.finish(plan))
        if isinstance(proposal, str):
            proposal = plan.ended("defer", proposal, undecided=True, inbox=False)
        if len(group) == 1 or proposal.bucket in ("apply", "skip"):
            self.desk.settle(proposal)
        else:
            for one in group:
                self._write([one])

    def _halving(self, ask: Callable[[Sequence[T]], Any], items: Sequence[T]) -> Iterator[tuple[Sequence[T], Any]]:
        """Items with their answer, or with a text that says why there is none. One bad item holds up no other."""
        if not items:
            return
        answer = self._tried(lambda: ask(items))
        if isinstance(answer, str) and len(items) > 1:
            yield from self._halving(ask, items[: len(items) // 2])
            yield from self._halving(ask, items[len(items) // 2 :])
        else:
            yield items, answer

    def _tried(self, work: Callable[[], T]) -> T | str:
        try:
            return work()
        except Unparsed as error:
            return str(error)
        except Refused as refusal:
            self.desk.refused(refusal)
            return str(refusal)
        except (ValueError, LookupError) as error:
            if not self.desk.unattended:
                raise
            return f"this item could not be handled: {clip(repr(error), 200)}"

    def _undecided(self, evidence: Evidence, reason: str, **more: Any) -> None:
        self.desk.settle(Proposal(evidence=evidence, bucket="defer", reason=reason, undecided=True, **more))
