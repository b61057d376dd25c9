"""From a plan to a finished change: editor, guards, evaluator and rehearsal, with one retry."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hsi.compat import lesson_in
from hsi.domain.change import Change, Edit
from hsi.domain.decision import STORED, Proposal
from hsi.domain.errors import UsageError
from hsi.domain.knowledge import STORES, Knowledge, Store
from hsi.domain.lesson import Lesson
from hsi.domain.past import Past
from hsi.domain.transcript import Turn
from hsi.domain.value import digest
from hsi.guards.check import UNDONE, problems, was_undone
from hsi.guards.risk import risk
from hsi.guards.targets import overwrites_secret
from hsi.guards.upkeep import exact_change
from hsi.modules.editor import Editor
from hsi.modules.evaluator import Evaluator
from hsi.modules.options import obstacle_to
from hsi.modules.predict import Unparsed
from hsi.modules.rehearsal import Rehearser
from hsi.observe.redact import has_secret, redact
from hsi.text.words import shorten

Guard = Callable[[Change, Knowledge], str | None]


@dataclass
class Writing:
    editor: Editor
    evaluator: Evaluator
    knowledge: Knowledge
    past: Past
    guards: Sequence[Guard] = ()  # the user's own, beside ours

    def finish(self, plan: Proposal, refused: str = "") -> Proposal:
        """Given why an attempt was `refused`, this is already the retry."""
        if was_undone(plan.decision, plan.evidence, self.knowledge):
            return plan.ended("skip", UNDONE, inbox=False)
        plan = self._up_to_date(plan)
        if obstacle := obstacle_to(plan, self.knowledge):
            return obstacle.model_copy(update={"inbox": False})
        proposal, again = self._attempt(plan, refused)
        if again and not refused:
            attempt = "\n".join(edit.added for edit in proposal.change.edits) if proposal.change else ""
            proposal, _ = self._attempt(plan, f"“{shorten(attempt, 600)}”: {again}" if attempt else again)
            if rehearsal := proposal.rehearsal:
                proposal = proposal.model_copy(update={"rehearsal": rehearsal.model_copy(update={"revised": True})})
        if not proposal.change or not (proposal.bucket == "apply" or proposal.inbox):
            return proposal
        lesson = lesson_in(proposal.evidence, proposal.decision)
        if danger := risk(proposal.change, lesson, self.knowledge):
            return proposal.for_the_user(f"{danger}; {proposal.reason}" if proposal.inbox else danger)
        if proposal.inbox:
            return proposal
        if self._tidies_the_review(proposal, proposal.change):
            return proposal.for_the_user(f"it tidies what Hermes's own review wrote: {plan.reason}")
        touched = {edit.before for edit in proposal.change.edits}
        if any(note.id in self._newer(lesson) and note.text in touched for note in self.knowledge.notes()):
            return proposal.for_the_user("it would change an entry that is newer than these words")
        if doubt := self.past.outdates_a_newer_skill(proposal.change, lesson):
            return proposal.for_the_user(doubt)
        return proposal.for_the_user(plan.reason) if plan.inbox else self._fit(proposal, proposal.change)

    def _up_to_date(self, plan: Proposal) -> Proposal:
        """An earlier change of this run may have made the skill, or rewritten the file that holds the entry."""
        decision, lesson = plan.decision, plan.decision.lesson
        update: dict[str, object] = {}
        if decision.action == "create_skill" and self.knowledge.skill(decision.skill):
            update = {"action": "mutate_skill", "maintenance_action": "patch"}
        if lesson and lesson.entry:
            update["lesson"] = lesson.model_copy(update={"entry": self.knowledge.current(lesson.entry)})
        return plan.model_copy(update={"decision": decision.model_copy(update=update)})

    def _tidies_the_review(self, proposal: Proposal, change: Change) -> bool:
        """Of two entries that say the same, its own may be the one that goes or the one that stays."""
        pair = (proposal.evidence.note, proposal.evidence.other) if proposal.decision.operation == "deduplicate" else ()
        about = {note.id for note in pair if note} | {edit.skill for edit in change.edits if edit.archives}
        return change.kind != "restore" and not self.past.by_review.isdisjoint(about)

    def _newer(self, lesson: Lesson) -> set[str]:
        """An entry that had to be said again needs rewording, however often it has come up since."""
        return self.past.newer_than(lesson) - {digest(lesson.unheeded)}

    def _attempt(self, plan: Proposal, refused: str) -> tuple[Proposal, str]:
        """How it ended, and what the editor could do better."""
        evidence, decision, plan = plan.evidence, plan.decision, plan.model_copy(update={"inbox": False})
        lesson = lesson_in(evidence, decision)
        exact = exact_change(decision, evidence, self.knowledge)
        if exact:
            change, proposal = exact, plan.model_copy(update={"change": exact})
        else:
            draft = self.editor(lesson, decision, self.knowledge, refused, self._newer(lesson))
            if draft.problem:
                return plan.ended("block", draft.problem, final=True), draft.problem
            if not (change := draft.change).edits:
                return plan.ended("skip", STORED), ""
            decision = decision.model_copy(update={"lesson": lesson.model_copy(update={"retires": draft.retired})})
            proposal = plan.model_copy(
                update={"change": change, "decision": decision, "editor_prompt_chars": draft.prompt_chars}
            )
        if found := redact(self._problems(change, proposal, ignore_caps=True)):
            # A refused change is kept in the run's artifact, which is no place for a secret.
            stored = any(map(overwrites_secret, change.edits))
            kept = None if stored or any(has_secret(edit.after or "") for edit in change.edits) else change
            blocked = proposal.ended("block", found, change=kept, needs_user=stored, final=not (exact or stored))
            return blocked, "" if exact or stored else found
        if (exact and decision.operation != "deduplicate") or decision.operation == "describe":
            return proposal, ""
        review = self.evaluator(_to_judge(proposal, lesson), change)
        if review.verdict != "accept":
            blocked = proposal.ended("block", redact(f"the evaluator objects: {review.reason}"), final=True)
            return _without_text(blocked) if review.holds_secret else blocked, review.reason * (
                review.verdict == "revise" and not exact
            )
        lm = next((predictor.lm for predictor in self.editor.predictors()), None)
        rehearsal = Rehearser(lm).rehearse(proposal, self.past.uses.get(decision.skill, evidence.uses))
        if rehearsal.verdict == "failed":
            reason = f"rehearsal failed: {rehearsal.summary}"
            return proposal.for_the_user(reason, rehearsal=rehearsal), reason
        return proposal.model_copy(update={"rehearsal": rehearsal}), ""

    def _problems(self, change: Change, proposal: Proposal, ignore_caps: bool = False) -> str:
        found = problems(change, proposal.decision, proposal.evidence, self.knowledge, ignore_caps=ignore_caps)
        objections: Sequence[str | None] = found or [guard(change, self.knowledge) for guard in self.guards]
        if not all(isinstance(one, str | None) for one in objections):  # True might mean either
            raise UsageError("a guard must return why it objects, or None")
        return "; ".join(filter(None, objections))

    def _fit(self, proposal: Proposal, change: Change) -> Proposal:
        """In a full store: make room, else use the external provider, else let the fact wait."""
        after = change.applied_to(self.knowledge)
        full = next((store for store in STORES if after.room(store) < min(0, self.knowledge.room(store))), None)
        if full is None:
            return proposal
        if roomy := self._with_room(proposal, change, full):
            return proposal.model_copy(update={"change": roomy})
        if change.kind == "add" and self.knowledge.provider:
            elsewhere = tuple(Edit(place="external", after=edit.after) for edit in change.edits)
            return proposal.model_copy(update={"change": Change(kind="add", target="external", edits=elsewhere)})
        reason = f"{full} is full; remove an entry, or raise memory.{full}_char_limit in config.yaml"
        return proposal.ended("defer", reason, needs_user=True, waits=True)

    def _with_room(self, proposal: Proposal, change: Change, store: Store) -> Change | None:
        refused = ""
        for _ in range(2):
            try:
                roomy = self.editor.make_room(change, store, self.knowledge, refused)
                refused = self._problems(roomy, proposal)
                if not refused:
                    steps = roomy.model_copy(update={"edits": roomy.edits[: roomy.compaction]})
                    review = self.evaluator(_stored(steps, "The same facts, in fewer words."), steps)
                    if review.verdict == "accept":
                        return roomy
                    refused = review.reason
            except Unparsed as error:
                refused = str(error)
        return None


def _to_judge(proposal: Proposal, lesson: Lesson) -> Lesson:
    if proposal.decision.operation == "deduplicate":
        return _stored(None, f"This entry stays, and says all that the removed one does: {lesson.text}", lesson.text)
    return lesson


def _stored(change: Change | None, claim: str, text: str = "") -> Lesson:
    """For a change that rests on what is stored, and on no chat."""
    text = text or "\n".join(edit.before or "" for edit in change.edits) if change else text
    return Lesson(text=claim, turns=(Turn(speaker="user", text=text),))


def _without_text(proposal: Proposal) -> Proposal:
    """A secret that only the evaluator knew for one may stand in the lesson and its turns, too."""
    evidence = proposal.evidence.model_copy(
        update={"said": (), "worked": (), "failure": None, "note": None, "turns": ()}
    )
    decision = proposal.decision.model_copy(update={"fact": None, "lesson": None})
    return proposal.model_copy(update={"change": None, "evidence": evidence, "decision": decision})
