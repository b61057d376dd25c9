"""Evidence from our own earlier changes, and from the health scan."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from hsi.compat import lesson_of
from hsi.domain.decision import Decision, Proposal
from hsi.domain.episode import Episode
from hsi.domain.evidence import Evidence, Said
from hsi.domain.feedback import Feedback
from hsi.domain.finding import Finding
from hsi.domain.knowledge import Knowledge
from hsi.domain.lesson import Bearing, Earlier
from hsi.domain.outcome import Outcome
from hsi.domain.value import digest
from hsi.sources.watcher import objection
from hsi.text.frontmatter import repaired
from hsi.text.words import shorten

SHOWS_A_WRONG_VERDICT = ("followed_and_wrong", "objected", "undone_by_hand")
_TAKEN_BACK = ("reverted", "objected")


def consequences(episodes: Iterable[Episode], outcomes: Mapping[str, Outcome]) -> Iterator[Evidence]:
    for episode in episodes:
        outcome = outcomes.get(episode.id, Outcome())
        recurred_in_skill = outcome.cause in ("never_loaded", "ignored") and episode.change.skills
        wanted = ("objected",) if episode.change.kind == "restore" else SHOWS_A_WRONG_VERDICT
        if not (recurred_in_skill or outcome.cause in wanted) or (outcome.verdict, outcome.cause) == _TAKEN_BACK:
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
            at=outcome.objection.at if outcome.objection else 0,
            # An objection comes first. A wrong step comes after the failures, which may hold the right one.
            score=9 if outcome.cause == "objected" else 2.4,
            said=(outcome.objection,) if outcome.objection else tuple(Said(text=text) for text in requests),
            worked=(failure.recovery,) if failure else (),
            skills=tuple(episode.change.skills[:1]),
            detail=f"our change to {episode.change.target} (“{added}”): {outcome.summary}",
            cause=outcome.cause,
            earlier=episode.change if outcome.cause == "objected" or outcome.made_worse else None,
            undoes=episode.id,
        )


def taking_back(episode: Episode, said: Said, knowledge: Knowledge) -> Proposal:
    """The undo that the user asks for. Without a change, its reason says why there can be none."""
    [evidence] = _objected(episode, said)
    skill, change = next(iter(evidence.skills), ""), episode.change.inverse(knowledge)
    decision = Decision(action="mutate_skill" if skill else "mutate_memory", operation="restore", skill=skill)
    reason = "you undid it" if change else "its text has been changed since"
    edited = (edit.skill for edit in episode.change.edits if edit.skill and not edit.archives)
    if not change and (gone := next((name for name in edited if not knowledge.skill(name)), "")):
        reason = (
            f"skill {gone} has left the library; if it was archived, `hermes curator restore {gone}` brings it back"
        )
    if episode.change.target == "external":
        reason = "it went to the memory provider, and only that provider's own tools can remove it"
    return Proposal(evidence=evidence, decision=decision, change=change, bucket="apply", reason=reason)


def _objected(episode: Episode, said: Said) -> Iterator[Evidence]:
    return consequences([episode], {episode.id: Outcome(cause="objected", objection=said)})


def refused_lessons(episodes: Iterable[Episode], outcomes: Mapping[str, Outcome]) -> tuple[str, ...]:
    """What was undone, or turned out wrong, is not learned again from the same evidence."""
    return tuple(
        lesson_of(episode.evidence, episode.decision)
        for episode in episodes
        if outcomes.get(episode.id, Outcome()).cause in (*SHOWS_A_WRONG_VERDICT, "restored")
    )


def refusals(episodes: Iterable[Episode], outcomes: Mapping[str, Outcome], now: float) -> Iterator[Earlier]:
    """The same for the planner, which knows a lesson again in other words."""
    for episode in episodes:
        outcome = outcomes.get(episode.id, Outcome())
        added = shorten(" ".join(edit.added for edit in episode.change.without_compaction().edits), 300)
        if added and outcome.cause in (*SHOWS_A_WRONG_VERDICT, "restored"):
            by_hand = outcome.cause == "undone_by_hand"
            at = episode.at if by_hand else outcome.at
            gone_by, reason = (
                (outcome.at or now) if by_hand else at,
                outcome.objection.text if outcome.objection else "",
            )
            yield Earlier(status="refused", text=added, at=at, gone_by=gone_by, reason=reason)


def rejected_lessons(feedback: Iterable[Feedback]) -> Iterator[str]:
    for one in feedback:
        if one.action == "reject" and one.proposal:
            yield lesson_of(one.proposal.evidence, one.proposal.decision)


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


def remembered(proposal: Proposal | Episode) -> Earlier | None:
    """A decided lesson, as the planner is later shown it."""
    lesson = proposal.decision.lesson
    if not lesson or lesson.entry:
        return None
    if isinstance(proposal, Episode) or proposal.bucket == "apply":
        return Earlier(status="written", text=lesson.text, at=lesson.at, lesson=lesson)
    if proposal.hint or proposal.inbox:
        return Earlier(status="hint" if proposal.hint else "waiting", text=lesson.text, at=lesson.at, lesson=lesson)
    return None


def objections(bearings: Sequence[Bearing], episodes: Iterable[Episode]) -> Iterator[Evidence]:
    """The changes that the user asked to undo. The evidence is weak where it is not clear that they meant this one."""
    asked = {one.episode: one for how in ("maybe_undo", "undo") for one in bearings if one.how == how}
    for episode in reversed(list(episodes)):
        if (bearing := asked.get(episode.id)) and bearing.at > episode.at:
            for evidence in _objected(episode, objection(bearing)):
                yield evidence if bearing.how == "undo" else evidence.model_copy(update={"strength": "weak"})
