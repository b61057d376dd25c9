"""Private cases from what `improve` did and what came of it. History and outcomes label them, never a model."""

import re
from collections.abc import Iterator
from typing import Any

from hsi.calibration.cases import Case, Expected, ExpectedFact, Label, Part
from hsi.calibration.scenarios import Check
from hsi.compat import fact_of, lesson_in
from hsi.domain.change import Change
from hsi.domain.decision import Decision, Proposal
from hsi.domain.episode import Episode
from hsi.domain.evidence import Evidence, Match
from hsi.domain.knowledge import SKILL_FILE, Knowledge, Skill
from hsi.domain.outcome import Outcome
from hsi.domain.rehearsal import Rehearsal
from hsi.domain.transcript import Transcript
from hsi.domain.value import digest
from hsi.guards.check import problems
from hsi.guards.fixes import stated_in, verified_fixes
from hsi.observe.redact import MASK
from hsi.text import shell
from hsi.text.words import nearest

_PROVED_WRONG = ("followed_and_wrong", "objected", "undone_by_hand", "restored")
_NEAREST = 4  # skills that a case keeps beside those it is about


class _Source:
    """One piece of evidence, with as much of the knowledge of that time as its cases need."""

    def __init__(self, evidence: Evidence, decision: Decision, change: Change | None, now: Knowledge) -> None:
        fact = decision.fact
        if fact and (own := tuple(said for said in evidence.said if said.id == fact.source)):
            evidence = evidence.model_copy(update={"said": own})  # nothing is known about the other messages
        if decision.lesson:
            evidence = evidence.model_copy(update={"turns": decision.lesson.turns})
        self.evidence, self.decision, self.change = evidence, decision, change
        then = _before(change, now) if change else now
        matches = _giving_the_command(evidence, then)
        about = fact.text if fact else evidence.summary
        near = [then.skills[i].name for i in nearest(about, [skill.text for skill in then.skills], _NEAREST)]
        names = {
            decision.skill,
            *evidence.loaded,
            *near,
            *(m.skill for m in matches),
            *(change.skills if change else ()),
        }
        files = {(m.skill, m.file) for m in matches} | {(e.skill, e.file) for e in (change.edits if change else ())}
        skills = tuple(
            skill.model_copy(update={"support": {f: t for f, t in skill.support.items() if (skill.name, f) in files}})
            for skill in then.skills
            if skill.name in names
        )
        self.knowledge = then.model_copy(update={"skills": skills, "closed": {}, "taken_names": ()})

    def case(self, role: Part, label: Label, why: str, expect: Expected | None, **more: Any) -> Case:
        evidence, fact = self.evidence, self.decision.fact
        fields = {
            "id": f"{role}-{digest(fact.source if fact and fact.source else evidence.id, evidence.summary)}",
            "group": min(evidence.chats, default=evidence.id),
            "kind": fact.type if fact and not evidence.failure else evidence.kind,
            "decision": None if role in ("flow", "memory_gap_extractor") else self.decision,
            "change": self.change if role == "evaluator" else None,
        }
        given = {"evidence": evidence, "knowledge": self.knowledge, "expect": expect}
        return Case.model_validate({"role": role, "label": label, "why": why} | fields | given | more)

    def stale_command(self) -> Match | None:
        """The failed command stands word for word in one skill, and another command then worked."""
        failure = self.evidence.failure
        if not failure or not failure.recovery or failure.passed_unchanged or MASK in failure.recovery:
            return None
        found = _giving_the_command(self.evidence, self.knowledge)
        skill = self.knowledge.skill(found[0].skill) if len(found) == 1 else None
        # In one chat alone the retry may have been luck, unless the error named what changed.
        recurs = len(self.evidence.chats) > 1 and failure.fixed_alike
        chat = Transcript(turns=lesson_in(self.evidence, self.decision).turns)
        return found[0] if skill and skill.editable and (recurs or any(verified_fixes(chat, self.knowledge))) else None

    def rehearsed(self, rehearsal: Rehearsal | None) -> Iterator[Case]:
        """Whatever the stand-in did, the label is the command that is known to work."""
        if rehearsal and rehearsal.verdict != "not_rehearsable" and (match := self.stale_command()):
            cases = (case for case in self.by_history(match) if case.role == "editor")
            yield from (case.model_copy(update={"kind": "rehearsed"}) for case in cases)

    def by_history(self, match: Match) -> Iterator[Case]:
        failure = self.evidence.failure
        assert failure
        why = "The skill gave the command that failed, and another step then worked."
        option = Decision(action="mutate_skill", maintenance_action="patch", skill=match.skill, match=match)
        worked = shell.in_form_of(match.stated, failure.command, failure.recovery)
        # After a prerequisite, or a fix that only adds to it, the old command rightly stays.
        stays = failure.prerequisite or not match.states_command or _pattern(match.stated).search(worked)
        has = _pattern(failure.recovery if failure.prerequisite else worked)
        check = Check(place=f"skill:{match.skill}", has=(has,), lacks=() if stays else (_pattern(match.stated),))
        fixed = Expected(checks=(check,), untouched=("memory", "user"))
        yield self.case("target_resolver", "history", why, Expected(skill=match.skill), decision=option)
        yield self.case("planner", "history", why, Expected(act=True), decision=option)
        yield self.case("editor", "history", why, fixed, decision=option)
        yield self.case("flow", "history", why, fixed)
        change, knowledge = self.change, self.knowledge
        passes = change and not problems(change, self.decision, self.evidence, knowledge)
        if change and passes and fixed.judge(knowledge, change.applied_to(knowledge))[0] == "passed":
            yield self.case("evaluator", "history", why, Expected(accept=True))


def from_episode(episode: Episode, outcome: Outcome, now: Knowledge) -> list[Case]:
    """A later case replaces an earlier one of the same id: an outcome outranks history."""
    if episode.change.kind == "restore":  # what it says is in the outcome of the change that it undid
        return []
    source = _Source(episode.evidence, episode.decision, episode.change, now)
    match, lesson = source.stale_command(), episode.decision.lesson
    fact = fact_of(lesson) if lesson else episode.decision.fact
    cases = [source.case("evaluator", "none", "", None), *(source.by_history(match) if match else ())]
    cases += source.rehearsed(episode.rehearsal)
    if outcome.verdict == "reverted" or outcome.cause in _PROVED_WRONG:
        why = "The change was made, and later proved wrong or was undone."
        cases = [case.model_copy(update={"expect": None, "label": "outcome", "why": why}) for case in cases]
        cases.append(source.case("evaluator", "outcome", why, Expected(accept=False)))
    elif outcome.verdict == "held":
        why = "The change was made, and held in later chats."
        cases.append(source.case("evaluator", "outcome", why, Expected(accept=True)))
        cases.append(source.case("planner", "outcome", why, Expected(act=True)))
        if episode.decision.match and episode.evidence.kind in ("failure", "conversation"):
            cases.append(source.case("target_resolver", "outcome", why, Expected(skill=episode.decision.skill)))
        if fact and (lesson.turns and lesson.sure != "hint" if lesson else len(source.evidence.said) == 1):
            kept = Expected(facts=(ExpectedFact(home=fact.home),))
            cases.append(source.case("memory_gap_extractor", "outcome", why, kept))
    elif outcome.cause == "said_again":
        cases.append(source.case("planner", "outcome", "The user said it again later.", Expected(act=True)))
    return list({case.id: case for case in cases}.values())


def from_proposal(proposal: Proposal, now: Knowledge) -> list[Case]:
    """What a run left behind. Most has no sound label, and is kept for the user to give it one."""
    evidence, decision = proposal.evidence, proposal.decision
    source = _Source(evidence, decision, proposal.change, now)
    if decision.action == "calibrate_evaluator":  # the label comes with the outcome of the episode in question
        return [source.case("evaluator", "none", proposal.reason, None, kind="calibrate_evaluator")]
    if match := source.stale_command():
        return list(source.by_history(match))
    if proposal.bucket == "block" and proposal.change:
        return [source.case("editor", "none", proposal.reason, None, kind="blocked_edit")]
    if proposal.unmatched:
        kind = "repeated_failure" if evidence.failure and len(evidence.chats) > 1 else "unmatched"
        return [source.case("target_resolver", "none", proposal.reason, None, kind=kind)]
    if decision.fact and decision.fact.store and decision.fact.relation != "repeats":
        return [source.case("memory_gap_extractor", "none", proposal.reason, None, kind="memory_gap")]
    return []


def _giving_the_command(evidence: Evidence, knowledge: Knowledge) -> list[Match]:
    failure = evidence.failure
    return [match for skill in knowledge.skills if failure and (match := stated_in(skill, failure.command))]


def _pattern(command: str) -> re.Pattern[str]:
    return re.compile(r"[\s\\]+".join(map(re.escape, command.split())) + r"(?![\w=-])")


def _before(change: Change, knowledge: Knowledge) -> Knowledge:
    """Today's knowledge, with the text that the change found put back."""
    skills = {skill.name: skill for skill in knowledge.skills}
    for edit in reversed(change.edits):
        if edit.place == "memory" or edit.place == "user":
            entries = [entry for entry in knowledge.entries(edit.place) if entry not in (edit.before, edit.after)]
            knowledge = knowledge.model_copy(update={edit.place: (*entries, *filter(None, [edit.before]))})
        elif edit.place == "skill" and edit.before is not None:
            skill = skills.get(edit.skill) or Skill(name=edit.skill)
            support = {"support": skill.support | {edit.file: edit.before}}
            old: dict[str, Any] = {"text": edit.before} if edit.file == SKILL_FILE else support
            skills[edit.skill] = skill.model_copy(update=old | {"protection": None})
        elif edit.place == "skill" and edit.file == SKILL_FILE:
            skills.pop(edit.skill, None)
    return knowledge.model_copy(update={"skills": tuple(skills.values())})
