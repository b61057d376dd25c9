"""Evidence from our own earlier changes, and from the health scan."""

from collections.abc import Iterable, Iterator, Mapping

from hsi.domain.decision import Decision, Proposal, lesson_of
from hsi.domain.episode import Episode
from hsi.domain.evidence import Evidence, Said
from hsi.domain.finding import Finding
from hsi.domain.knowledge import Knowledge
from hsi.domain.outcome import Outcome
from hsi.domain.text import shorten
from hsi.domain.value import digest
from hsi.text.frontmatter import repaired

_SHOWS_A_WRONG_VERDICT = ("followed_and_wrong", "objected", "undone_by_hand")


def consequences(episodes: Iterable[Episode], outcomes: Mapping[str, Outcome]) -> Iterator[Evidence]:
    for episode in episodes:
        outcome = outcomes.get(episode.id, Outcome())
        recurred_in_skill = outcome.cause in ("never_loaded", "ignored") and episode.change.skills
        if episode.change.kind == "restore" or not (recurred_in_skill or outcome.cause in _SHOWS_A_WRONG_VERDICT):
            continue
        added = shorten(" ".join(edit.added for edit in episode.change.edits), 300)
        failure = episode.evidence.failure
        requests = dict.fromkeys(filter(None, [outcome.request, failure.request if failure else ""]))
        yield Evidence(
            kind="outcome",
            id=digest(
                "outcome",
                episode.id,
                outcome.cause or "",
                outcome.objection.id if outcome.objection else "",
                str(outcome.made_worse),
            ),
            strength="strong",
            # An objection comes first. A wrong step comes after the failures, which may hold the right one.
            score=9 if outcome.cause == "objected" else 2.4,
            said=(outcome.objection,) if outcome.objection else tuple(Said(text=text) for text in requests),
            worked=(failure.recovery,) if failure else (),
            skills=tuple(episode.change.skills[:1]),
            detail=f"our change to {episode.change.target} (“{added}”): {outcome.summary}",
            cause=outcome.cause,
            earlier=episode.change if outcome.cause == "objected" or outcome.made_worse else None,
        )


def refused_lessons(episodes: Iterable[Episode], outcomes: Mapping[str, Outcome]) -> tuple[str, ...]:
    """What was undone, or turned out wrong, is not learned again from the same evidence."""
    return tuple(
        lesson_of(episode.evidence, episode.decision)
        for episode in episodes
        if outcomes.get(episode.id, Outcome()).cause in (*_SHOWS_A_WRONG_VERDICT, "restored")
    )


def repairs(findings: Iterable[Finding], knowledge: Knowledge) -> Iterator[Evidence]:
    """Certain findings on editable skills that have a safe repair. The others are only reported."""
    skills = {skill.name: skill for skill in knowledge.skills if skill.editable}
    for finding in findings:
        skill = skills.get(finding.skill)
        if skill and finding.certain and (finding.kind == "long_description" or repaired(skill.text, finding)):
            yield Evidence(
                kind="finding",
                id=digest("finding", finding.id),
                score=0.5 if finding.kind == "long_description" else 1.2,
                skills=(skill.name,),
                detail=f"{finding.kind.replace('_', ' ')} in skill {skill.name}: {finding.reference}. {finding.why}",
                finding=finding,
            )


def follow_up(evidence: Evidence, knowledge: Knowledge) -> Decision | Proposal:
    """The one option for an outcome or a finding, or the ending when there is none."""
    name = next(iter(evidence.skills), "")
    patch = Decision(action="mutate_skill", maintenance_action="patch", skill=name)
    if evidence.earlier:
        restore = Decision(action="mutate_skill" if name else "mutate_memory", operation="restore", skill=name)
        if evidence.earlier.inverse(knowledge):
            return restore
        if evidence.cause == "objected" and evidence.earlier.kind in ("merge", "archive"):
            reason = f"you objected; bring it back with `hermes curator restore {evidence.earlier.skills[-1]}`"
            return Proposal(evidence=evidence, decision=restore, bucket="defer", reason=reason, needs_user=True)
    if evidence.cause in _SHOWS_A_WRONG_VERDICT:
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
