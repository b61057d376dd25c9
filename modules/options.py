"""The options that are legal for a piece of evidence, or how it ends when there is none."""

from dataclasses import dataclass

from hsi.compat import fact_of, record_of
from hsi.domain.decision import Action, Decision, Fact, FactType, Proposal
from hsi.domain.evidence import Evidence, Match
from hsi.domain.knowledge import Knowledge, Note
from hsi.domain.lesson import Lesson
from hsi.guards.archiving import archive_obstacle, merge_obstacle
from hsi.guards.fixes import failure_in
from hsi.modules.target_resolver import Resolved
from hsi.signatures.memory_gap_extractor import EntryFinding
from hsi.sources.consequences import SHOWS_A_WRONG_VERDICT
from hsi.text.words import shorten


@dataclass(frozen=True)
class Offer:
    evidence: Evidence
    options: tuple[Decision, ...]  # besides skip and defer

    @property
    def lesson(self) -> Lesson | None:
        return self.options[0].lesson

    def option(self, action: Action) -> Decision | None:
        return next((option for option in self.options if option.action == action), None)


def about(lesson: Lesson, bucket: str = "skip", reason: str = "", **more: object) -> Proposal:
    """A proposal that ends a lesson with no change."""
    decision = Decision(action="defer" if bucket == "defer" else "skip", lesson=lesson, fact=fact_of(lesson))
    evidence = record_of(lesson, failure_in(lesson))
    return Proposal.model_validate(
        {"evidence": evidence, "decision": decision, "bucket": bucket, "reason": reason} | more
    )


def for_memory(lesson: Lesson) -> Offer:
    kind: FactType = "user_pref" if lesson.scope == "user" else "environment_fact"
    entry = Decision(action="mutate_memory", lesson=lesson, fact=Fact(text=lesson.text, type=kind, source=lesson.id))
    return Offer(about(lesson).evidence, (entry,))


def lesson_options(lesson: Lesson, target: Resolved | None) -> Offer | Proposal:
    """`target` is None for a lesson that no skill could hold."""
    if target and target.resolution == "skip_noise" and target.name and not lesson.entry:
        # One chat cannot tell a glitch from a pitfall that keeps coming back, but the next one can.
        lesson = lesson if lesson.kept else lesson.model_copy(update={"sure": "hint", "glitch": True})
        target = Resolved(resolution="unresolved", name=target.name)
    ended = about(lesson)
    base = ended.decision.model_copy(update={"operation": "memory_to_skill" if lesson.entry else None})
    [entry] = for_memory(lesson).options
    if lesson.scope == "persona":
        reason = "the agent's persona is yours to write; add this to SOUL.md"
        return about(lesson, "defer", reason, needs_user=lesson.sure == "stated", final=True)
    if lesson.unheeded and lesson.loaded:
        target = Resolved(resolution="attach_existing_skill", match=Match(skill=lesson.loaded[0], kind="loaded"))
    if target is None or target.resolution == "memory_candidate" or (lesson.kept and target.resolution == "skip_noise"):
        return Offer(ended.evidence, (entry,)) if not (lesson.entry and target) else ended.ended("skip", STAYS)
    if target.resolution == "skip_noise":
        return ended.ended("skip", "a slip or a passing glitch")
    if match := target.match:
        into = {"action": "mutate_skill", "maintenance_action": "patch", "skill": match.skill, "match": match}
        skill = base.model_copy(update=into)
    else:
        skill = base.model_copy(update={"action": "create_skill", "skill": target.name})
    anywhere = lesson.scope != "project" and not lesson.entry and (lesson.scope == "machine" or not match)
    return Offer(ended.evidence, (skill, entry) if anywhere else (skill,))


STAYS = "the entry stays where it is"


def entry_options(
    evidence: Evidence, note: Note, finding: EntryFinding, other: Note | None, knowledge: Knowledge
) -> Offer | Lesson | Proposal:
    """A `Lesson` when the entry belongs in a skill, or outdates another."""
    fact = Fact(text=note.text, type=finding.type, source=note.id)
    pair = evidence.model_copy(update={"kind": "entry_pair", "other": other})
    if other and finding.problem == "repeats":
        extra = Fact(text=other.text, type=finding.type, relation="repeats", related=note)
        return Offer(pair, (Decision(action="mutate_memory", operation="deduplicate", fact=extra),))
    if other and finding.problem == "outdated":
        text = f"{other.shown} (This outdates: {note.shown})"
        return Lesson(id=note.id, text=text, scope="user" if note.store == "user" else "machine", entry=other)
    if other and finding.problem == "disagrees":
        open_still = Decision(
            action="defer", fact=fact.model_copy(update={"relation": "contradicts", "related": other})
        )
        return Proposal(evidence=pair, decision=open_still, bucket="defer", reason="two entries disagree", final=True)
    if finding.type == "procedure":
        return Lesson(id=note.id, text=note.shown, scope="job", entry=note)
    # A rule reads well in either store.
    if fact.store in (None, note.store) or finding.type == "iron_rule":
        return Proposal(evidence=evidence, decision=Decision(action="skip", fact=fact), bucket="skip", reason=STAYS)
    return Offer(evidence, (Decision(action="mutate_memory", operation="move", fact=fact),))


def upkeep_options(evidence: Evidence, knowledge: Knowledge) -> Offer | Proposal:
    option = (
        _follow_up(evidence, knowledge) if evidence.kind in ("outcome", "finding") else _thin_out(evidence, knowledge)
    )
    return Offer(evidence, (option,)) if isinstance(option, Decision) else option


def _thin_out(evidence: Evidence, knowledge: Knowledge) -> Decision | Proposal:
    skills = [skill for name in evidence.skills if (skill := knowledge.skill(name)) and skill.editable]
    if not skills or len(skills) < len(evidence.skills):
        return Proposal(evidence=evidence, bucket="skip", reason="the skill is gone or protected now")
    source = skills[-1]
    if evidence.kind == "twin_skills":
        option = Decision(action="mutate_skill", maintenance_action="merge", skill=skills[0].name, source=source.name)
        obstacle = merge_obstacle(source, knowledge, skills[0].name)
    else:
        option = Decision(action="archive_skill", skill=source.name)
        if source.use_count > 1:
            reason = "it has been of use, so its ageing is left to the Curator"
            return Proposal(evidence=evidence, decision=option, bucket="skip", reason=reason)
        obstacle = archive_obstacle(source, knowledge)
    if obstacle:
        return Proposal(evidence=evidence, decision=option, bucket="defer", reason=obstacle, needs_user=True)
    return option


def _follow_up(evidence: Evidence, knowledge: Knowledge) -> Decision | Proposal:
    name = next(iter(evidence.skills), "")
    patch = Decision(action="mutate_skill", maintenance_action="patch", skill=name)
    if evidence.earlier:
        restore = Decision(action="mutate_skill" if name else "mutate_memory", operation="restore", skill=name)
        if evidence.earlier.inverse(knowledge):
            return restore
        if evidence.cause == "objected":
            old = shorten("\n".join(edit.removed for edit in evidence.earlier.without_compaction().edits).strip(), 600)
            reason = "it cannot be undone, as its text has been changed since" + f"; the old text: {old}" * bool(old)
            return Proposal(evidence=evidence, decision=restore, bucket="defer", reason=reason, needs_user=True)
    if evidence.cause in SHOWS_A_WRONG_VERDICT:
        return Decision(action="calibrate_evaluator")
    skill = knowledge.skill(name)
    if not skill or not skill.editable:
        return Proposal(evidence=evidence, bucket="skip", reason="the skill is gone or protected now")
    if evidence.cause == "ignored":
        if not evidence.worked:
            return Proposal(evidence=evidence, bucket="skip", reason="there is no one step to bring forward")
        return patch.model_copy(update={"operation": "emphasise"})
    mechanical = evidence.finding and evidence.finding.kind != "long_description"
    return patch.model_copy(update={"operation": "repair" if mechanical else "describe"})


def obstacle_to(planned: Proposal, knowledge: Knowledge) -> Proposal | None:
    """The ending of a plan whose target takes no write."""
    decision, fact = planned.decision, planned.decision.fact
    if (skill := knowledge.skill(decision.skill)) and not skill.editable:
        step = f"`hermes curator unpin {skill.name}`" if skill.protection == "pinned" else "edit it yourself"
        return planned.ended("block", f"skill {skill.name} is protected ({skill.protection}); {step}", needs_user=True)
    if skill and decision.match and decision.match.file in skill.unwritable:
        reason = (
            f"{decision.match.file} of skill {skill.name} is yours to edit: {skill.unwritable[decision.match.file]}"
        )
        return planned.ended("block", reason, needs_user=True)
    stores = [
        fact.store if fact and not decision.skill else None,
        planned.evidence.note and planned.evidence.note.store,
    ]
    closed = next((knowledge.closed[store] for store in stores if store and store in knowledge.closed), None)
    return planned.ended("defer", closed, needs_user=True) if closed else None
