"""Evidence from our own earlier changes, and from the health scan."""

from collections.abc import Iterable, Iterator, Mapping

from hsi.compat import lesson_of
from hsi.domain.decision import Proposal
from hsi.domain.episode import Episode
from hsi.domain.evidence import Evidence, Said
from hsi.domain.finding import Finding
from hsi.domain.knowledge import Knowledge
from hsi.domain.lesson import Bearing, Earlier
from hsi.domain.outcome import Outcome
from hsi.domain.value import digest
from hsi.sources.watcher import objection
from hsi.text.frontmatter import repaired
from hsi.text.words import shorten

SHOWS_A_WRONG_VERDICT = ("followed_and_wrong", "objected", "undone_by_hand")


def consequences(episodes: Iterable[Episode], outcomes: Mapping[str, Outcome]) -> Iterator[Evidence]:
    for episode in episodes:
        outcome = outcomes.get(episode.id, Outcome())
        recurred_in_skill = outcome.cause in ("never_loaded", "ignored") and episode.change.skills
        if episode.change.kind == "restore" or not (recurred_in_skill or outcome.cause in SHOWS_A_WRONG_VERDICT):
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
            yield Earlier(status="refused", text=added, at=at, gone_by=(outcome.at or now) if by_hand else at)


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


def objections(bearings: Iterable[Bearing], episodes: Iterable[Episode]) -> Iterator[Evidence]:
    """The changes that the user asked to undo."""
    asked = {bearing.episode: bearing for bearing in bearings if bearing.how == "undo"}
    for episode in reversed(list(episodes)):
        if (bearing := asked.get(episode.id)) and bearing.at > episode.at:
            outcome = Outcome(verdict="reverted", cause="objected", objection=objection(bearing))
            yield from consequences([episode], {episode.id: outcome})
