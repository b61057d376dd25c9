"""What the user, and what happened, say about each lesson. A later word replaces an earlier one."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from hsi.calibration.cases import Label
from hsi.calibration.likeness import stopped_by
from hsi.compat import lesson_in
from hsi.domain.decision import Proposal
from hsi.domain.episode import Episode
from hsi.domain.feedback import KEEP, Feedback, question_id
from hsi.domain.lesson import Lesson, Missed
from hsi.domain.outcome import Outcome
from hsi.domain.roles import Role
from hsi.domain.transcript import Turn
from hsi.domain.value import digest

BY_HAND_DAYS = 14  # what is deleted later may just have gone out of date
_WHY = {
    "accept": "The user accepted this.",
    "reject": "The user refused this.",
    "undo": "The user took this back.",
    "keep": "The user asked to keep this.",
}


@dataclass(frozen=True)
class Labelled:
    lesson: Lesson
    wanted: bool
    label: Label
    kind: str
    why: str
    proposal: Proposal | None = None  # how the run had ended it
    at_fault: Role | None = None
    wording: str | None = None  # the user's edited text

    @property
    def id(self) -> str:
        return self.lesson.id

    @property
    def is_of_a_chat(self) -> bool:
        return not self.proposal or self.proposal.evidence.is_chat


def labels(
    episodes: Sequence[Episode], outcomes: Mapping[str, Outcome], feedback: Sequence[Feedback], by_agent: Container[str]
) -> list[Labelled]:
    """`by_agent` has the episodes whose text the agent has edited, so that its going is not the user's word."""
    denied = {one.item for one in feedback if one.action == "reject"}
    confirmed = {one.item for one in feedback if one.action == "accept"}
    written = [one for one in episodes if one.change.kind != "restore"]
    found = [
        *(_about(episode.as_proposal(), True, "uncommented", "written", "") for episode in written),
        *(
            _said_again(lesson, missed, question_id(missed) in confirmed)
            for episode in written
            if (lesson := episode.decision.lesson)
            for missed in lesson.missed
            if question_id(missed) not in denied
        ),
        *_from_feedback(one for one in feedback if one.action != "undo"),
        *_from_outcomes(written, outcomes, by_agent),
    ]
    kept = {one.id: one.lesson for one in reversed(found) if one.kind == "keep"}  # as it was first read
    latest = {one.id: replace(one, lesson=kept.get(one.id, one.lesson)) for one in found if not one.lesson.unheeded}
    return list(latest.values())


def _about(
    proposal: Proposal,
    wanted: bool,
    label: Label,
    kind: str,
    why: str,
    role: Role | None = None,
    wording: str | None = None,
) -> Labelled:
    lesson = lesson_in(proposal.evidence, proposal.decision)
    if lesson.kept:  # the label is on the chat as it was before the user's `keep`
        before, said = lesson.turns[:-1], lesson.turns[-1].text.removeprefix(KEEP.format(""))
        quotes = tuple(quote for quote in lesson.quotes if quote != lesson.turns[-1].text) or (said,)
        first = {"id": lesson.joins[-1] if lesson.joins else _message_id(said), "turns": before, "quotes": quotes}
        lesson = lesson.model_copy(update=first | {"kept": False, "at": before[-1].at if before else lesson.at})
    return Labelled(lesson, wanted, label, kind, why, proposal, role, wording)


def _message_id(words: str) -> str:
    return digest("message", words)


def _message(chat: str, turn: Turn) -> Lesson:
    return Lesson(
        id=_message_id(turn.text), text=turn.text, quotes=(turn.text,), turns=(turn,), at=turn.at, chats=(chat,)
    )


def _said_again(lesson: Lesson, missed: Missed, confirmed: bool) -> Labelled:
    earlier = _message(missed.chat, Turn(speaker="user", text=missed.words, at=missed.at))
    why = f"The user had to say it again later: “{lesson.text}”."
    return Labelled(earlier, True, "feedback" if confirmed else "suspected", "said_again", why)


def _because(why: str, reason: str) -> str:
    return f"{why} Their reason: “{reason}”" if reason else why


def _from_feedback(feedback: Iterable[Feedback]) -> Iterator[Labelled]:
    for one in feedback:
        why, proposal = _because(_WHY[one.action], one.reason), one.proposal
        if one.chat:
            said = one.chat.turns[-2].model_copy(update={"seen": False})
            yield Labelled(_message(one.chat.id, said), True, "feedback", "keep", why, at_fault="memory_gap_extractor")
        elif proposal and proposal.decision.operation != "restore":
            # A refusal does not show who was wrong: the text may be faithful, and just not wanted.
            role = stopped_by(proposal) if one.action == "keep" and not proposal.change else None
            kept = one.action == "accept" and one.lesson and one.lesson.kept
            kind = "keep" if kept else one.action
            yield _about(proposal, one.action != "reject", "feedback", kind, why, role, one.text)


def _from_outcomes(
    episodes: Iterable[Episode], outcomes: Mapping[str, Outcome], by_agent: Container[str]
) -> Iterator[Labelled]:
    for episode in episodes:
        outcome, proposal = outcomes.get(episode.id, Outcome()), episode.as_proposal()
        if outcome.objection:
            yield _about(proposal, False, "feedback", "undo", _because(_WHY["undo"], outcome.objection.text))
        elif deleted_by_hand(episode, outcome) and episode.id not in by_agent:
            yield _about(proposal, False, "feedback", "deleted", "The user deleted this by hand.")
        elif outcome.cause == "followed_and_wrong":
            yield _about(proposal, False, "observed", "failed", "The new step was followed, and failed.", "evaluator")


def deleted_by_hand(episode: Episode, outcome: Outcome) -> bool:
    return outcome.cause == "undone_by_hand" and outcome.at - episode.at < BY_HAND_DAYS * 86_400
