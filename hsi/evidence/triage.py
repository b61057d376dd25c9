"""What code can settle without asking a model. Each function gives the ending, or None to go on."""

import re

from hsi.domain.decision import Bucket, Decision, Fact, Proposal, lesson_of
from hsi.domain.evidence import Evidence, Failure, Match
from hsi.domain.knowledge import MAX_FILE_CHARS, SKILL_FILE, Knowledge, Skill
from hsi.domain.text import calls_broken, occurs, sort_of, terms, values, words
from hsi.evidence.attribution import failure_matches, loaded_skills, owners, states
from hsi.evidence.notes import says_it_all
from hsi.evidence.workflows import covers
from hsi.observe.redact import has_secret
from hsi.text import shell

_OUTAGE = re.compile(
    r"\b(?:429|50[0234])\b|timed? ?out|temporar|try again|unavailable|connection (?:reset|refused)|rate.?limit"
    r"|タイムアウト|一時的|超时|稍后|시간 초과|일시적",
    re.IGNORECASE,
)
_WANTS_MORE = re.compile(r"requir|missing|must|usage|specif|必須|指定|必须|缺少|필수|필요", re.IGNORECASE)


def settle_failure(evidence: Evidence, knowledge: Knowledge) -> Proposal | None:
    failure = evidence.failure
    if failure is None:
        return None
    if failure.passed_unchanged:
        return Proposal(evidence=evidence, bucket="skip", reason="the same command worked later")
    matches = failure_matches(evidence, knowledge)
    if not failure.recovery:
        return Proposal(evidence=evidence, bucket="skip", reason="no step was seen to work", unmatched=not matches)
    if not evidence.recurs and may_be_luck(failure):
        return Proposal(
            evidence=evidence, bucket="defer", reason="nothing shows yet that the other command was the cure"
        )
    loaded = loaded_skills(evidence, knowledge)
    closest = knowledge.skill(matches[0].skill) if matches else None
    if closest and not closest.editable and (matches[0].states_command or closest in loaded):
        return _protected(evidence, closest, matches[0], None)
    if shell.forces(failure.command, failure.recovery):
        reason = "it only worked by overriding a safety check; say so in a chat if that is to be the rule"
        return Proposal(evidence=evidence, bucket="defer", reason=reason, needs_user=bool(matches))
    # When both commands fit the skill's, the slip was in the agent's own argument.
    at_fault = any(
        match.kind == "verbatim"
        and (
            shell.core(failure.command) == shell.core(failure.recovery)
            or not shell.fits(match.stated, failure.recovery)
        )
        for match in matches
    )
    if not at_fault and any(states(skill, failure.recovery) for skill in loaded):
        return Proposal(evidence=evidence, bucket="skip", reason="the skill already gives the step that worked")
    if not evidence.recurs and not any(match.states_command for match in matches):
        reason = "that fix was seen in one chat, and no skill gives the failed command"
        return Proposal(evidence=evidence, bucket="defer", reason=reason, unmatched=True)
    return None


def may_be_luck(failure: Failure) -> bool:
    """The service was down, or the retry only added something that the error did not ask for."""
    old, new = set(shell.tokens(failure.command)), set(shell.tokens(failure.recovery))
    cure = terms(" ".join(new - old))
    if cure & terms(failure.error):
        return False
    return bool(_OUTAGE.search(failure.error)) if not old < new else not _WANTS_MORE.search(failure.error)


def settle_fact(evidence: Evidence, knowledge: Knowledge, fact: Fact) -> Proposal | None:
    def ended(bucket: Bucket, reason: str, needs_user: bool = False) -> Proposal:
        decision = Decision(action="skip" if bucket == "skip" else "defer", fact=fact)
        return Proposal(evidence=evidence, decision=decision, bucket=bucket, reason=reason, needs_user=needs_user)

    if fact.withdrawn:
        return ended("skip", "the user took it back later")
    if fact.relation == "repeats":
        return ended("skip", "already stored")
    if fact.home == "nowhere":
        return ended("skip", "the progress of a job does not belong in memory")
    if any(said.id == fact.source and said.answers for said in evidence.said) and fact.type != "environment_fact":
        return ended("skip", "it only answered a question about that job")
    if fact.home in ("AGENTS.md", "SOUL.md"):
        return ended("defer", f"this belongs in {fact.home}, which is yours to edit", needs_user=True)
    if fact.store and fact.store in knowledge.closed:
        return ended("defer", knowledge.closed[fact.store], needs_user=True)
    if _stored_value_came_back(evidence, fact):
        return ended("defer", "the user's later words name the stored value again")
    if fact.home == "skill":
        owner = next(iter(owners(fact.text, evidence, knowledge) or loaded_skills(evidence, knowledge)[-1:]), None)
        if owner and not owner.editable:
            return _protected(evidence, owner, Match(skill=owner.name, kind="program"), fact)
        if calls_broken(fact.text) and not values(fact.text):
            return ended("skip", "that a tool is broken is no lesson")
    return None


def _stored_value_came_back(evidence: Evidence, fact: Fact) -> bool:
    """Old words must not undo newer ones, in whatever order a backlog is worked off."""
    if fact.relation != "contradicts" or not fact.related:
        return False
    changing = {sort_of(value) for value in values(fact.text) if not occurs(value, fact.related.text)}
    stored = [value for value in values(fact.related.text) if sort_of(value) in changing]
    return any(occurs(value, said.text) for value in stored for said in evidence.later)


def settle_patch(evidence: Evidence, knowledge: Knowledge, option: Decision) -> Proposal | None:
    skill = knowledge.skill(option.skill)
    if skill is None or option.match is None:
        return None
    if evidence.failure:
        known = option.match.kind != "verbatim" or evidence.failure.prerequisite
        known = known and states(skill, evidence.failure.recovery)
        if not known and not evidence.recurs and not option.match.states_command:
            reason = "seen in one chat, and this skill does not give the failed command"
            return Proposal(evidence=evidence, decision=option, bucket="defer", reason=reason)
    else:
        known = option.fact is not None and _already_says(skill, option.fact.text, evidence)
    if known:
        return Proposal(evidence=evidence, decision=option, bucket="skip", reason="the skill already says so")
    return None


def _already_says(skill: Skill, text: str, evidence: Evidence) -> bool:
    """Also when the words only explain a command that worked in that chat, and the skill now gives it."""
    flags = {value for value in values(text) if value.startswith("-")}
    explained = any(
        states(skill, command) and any(occurs(flag, command) for flag in flags) and not shell.only_looks(command)
        for command in evidence.worked
    )
    return explained or any(says_it_all(line, text) for line in skill.body.splitlines())


def settle_draft(planned: Proposal, text: str, knowledge: Knowledge) -> Proposal | None:
    """Worded as a note, a fact may turn out to be a stored one, or the same sentence with another value."""
    for note in knowledge.notes() if _wording(text) else ():
        if says_it_all(note.shown, text):
            return planned.ended("skip", "already stored")
        if _wording(note.shown) == _wording(text) and not has_secret(note.entry):
            reason = f"it disagrees with “{note.shown}”; edit that entry if it is out of date"
            return planned.ended("defer", reason, needs_user=True)
    return None


def _wording(text: str) -> list[str]:
    return [word for word in words(text) if word not in words(" ".join(values(text)))]


def holder_of_steps(evidence: Evidence, knowledge: Knowledge, create: Decision) -> Match | Proposal | None:
    """The skill that has these steps already. Its match, if an entry that repeats them can then be removed."""
    steps = tuple(step for _, step in shell.commands_in(evidence.note.text)) if evidence.note else evidence.worked
    text = " ".join(evidence.note.text.split()) if evidence.note else None
    for skill in knowledge.skills:
        if (steps and covers(skill, steps)) or (text and text in " ".join(skill.text.split())):
            match = Match(skill=skill.name, kind="program")
            if evidence.note is None:
                return Proposal(evidence=evidence, bucket="skip", reason=f"skill {skill.name} has these steps")
            return match if skill.editable else _protected(evidence, skill, match, create.fact)
    return None


def unwritable(evidence: Evidence, knowledge: Knowledge, option: Decision) -> Proposal | None:
    """What was undone before, or what Hermes cannot write faithfully, costs no call."""
    if lesson_of(evidence, option) in knowledge.refused:
        reason = "a change made from this evidence was undone, or turned out wrong"
        return Proposal(evidence=evidence, decision=option, bucket="skip", reason=reason)
    for skill in filter(None, map(knowledge.skill, (option.skill, option.source))):
        file = option.match.file if option.match else SKILL_FILE
        if len(skill.text) > MAX_FILE_CHARS and option.action != "archive_skill":
            reason = f"skill {skill.name} is over Hermes's limit of {MAX_FILE_CHARS:,} characters; split it"
        elif file in skill.unwritable:
            reason = f"Hermes cannot rewrite {skill.name}/{file} faithfully, as {skill.unwritable[file]}"
        elif any(map(has_secret, skill.files.values() if option.source else [skill.files.get(file, "")])):
            reason = f"skill {skill.name} holds what looks like a secret; take it out, and the change can be made"
        else:
            continue
        return Proposal(evidence=evidence, decision=option, bucket="defer", reason=reason, needs_user=True)
    return None


def _protected(evidence: Evidence, skill: Skill, match: Match, fact: Fact | None) -> Proposal:
    decision = Decision(action="mutate_skill", maintenance_action="patch", skill=skill.name, match=match, fact=fact)
    reason = f"the lesson belongs to skill {skill.name}, which is protected ({skill.protection})"
    return Proposal(evidence=evidence, decision=decision, bucket="block", reason=reason, needs_user=True)
