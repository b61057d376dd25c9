"""What `print` and Jupyter show of the library's values and the commands' results."""

import html
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from hsi.domain.change import Change
from hsi.domain.decision import Proposal
from hsi.domain.feedback import FeedbackResult, Item
from hsi.domain.knowledge import STORES, Knowledge, Skill
from hsi.domain.lesson import Lesson
from hsi.domain.transcript import Transcript, day
from hsi.reporting.line import Line, brief, count, first_diff_lines
from hsi.surface import calibration_text
from hsi.surface.text import lines_of

if TYPE_CHECKING:
    from hsi.store.candidates import CandidateSet

_MOST_ITEMS = 12
_MOST_DIFF_LINES = 30
_CSS = {  # legible on a light page and on a dark one
    "heading": "font-weight:bold",
    "added": "background:#2ea04333",
    "removed": "background:#f8514933",
    "quiet": "opacity:.7",
    "warning": "background:#d2992233",
}


def text(value: object) -> str:
    return "\n".join(map(str, _lines(value)))


def page(value: object) -> str:
    """In a `pre`, where Jupyter does not take a pair of $ signs for mathematics."""
    rows = (f'<span style="{_CSS.get(line.style, "")}">{html.escape(str(line))}</span>' for line in _lines(value))
    return '<pre style="white-space:pre-wrap">' + "\n".join(rows) + "</pre>"


def _lines(value: object) -> Iterator[Line]:
    view = next((_VIEWS[kind.__name__] for kind in type(value).__mro__ if kind.__name__ in _VIEWS), None)
    yield from (view or lines_of)(value)
    if not view and (error := getattr(value, "error", "")):  # the command line prints this apart
        yield Line(f"Failed: {brief(error, 600)}", "warning")


def _facts(**facts: str) -> Iterator[Line]:
    return (Line(f"  {name}: {brief(fact, 300)}") for name, fact in facts.items() if fact)


def _diff(diff: str) -> Iterator[Line]:
    return first_diff_lines(diff, "    ", _MOST_DIFF_LINES)


def _first(items: Sequence[str]) -> Iterator[Line]:
    yield from (Line(f"  {brief(item, 110)}") for item in items[:_MOST_ITEMS])
    if len(items) > _MOST_ITEMS:
        yield Line(f"  and {len(items) - _MOST_ITEMS:,} more", "quiet")


def _proposal(proposal: Proposal) -> Iterator[Line]:
    lesson, waits = proposal.decision.lesson, " (waits for you)" * proposal.inbox
    heading = f"{proposal.bucket} {proposal.target}".strip() + waits
    yield Line(heading, "heading")
    yield from _facts(Lesson=lesson.text if lesson else "", From=proposal.because, Reason=proposal.reason)
    yield from _diff(proposal.change.diff if proposal.change else "")


def _learned(learned: Any) -> Iterator[Line]:
    """Changes first. What was skipped is only counted."""
    proposals: list[Proposal] = learned.proposals
    buckets = ", ".join(f"{bucket} {n}" for bucket, n in Counter(one.bucket for one in proposals).items())
    yield Line(count(len(proposals), "proposal") + (buckets and f": {buckets}"), "heading")
    telling = sorted((one for one in proposals if one.bucket != "skip"), key=lambda one: one.bucket != "apply")
    for proposal in telling[:_MOST_ITEMS]:
        yield from (Line(), *_proposal(proposal))
    if len(telling) > _MOST_ITEMS:
        yield Line(f"and {len(telling) - _MOST_ITEMS:,} more in `.proposals`", "quiet")
    for reason, number in Counter(one.reason for one in proposals if one.bucket == "skip").most_common(3):
        yield Line(f"skip ×{number}: {brief(reason, 110)}", "quiet")


def _lesson(lesson: Lesson) -> Iterator[Line]:
    yield Line(f"{brief(lesson.text, 600)} ({lesson.scope}, {lesson.sure})", "heading")
    yield from _facts(From=" ".join(f"“{quote}”" for quote in lesson.quotes))


def _change(change: Change) -> Iterator[Line]:
    yield Line(f"{change.kind} {change.target}" if change.edits else "no change", "heading")
    yield from _diff(change.diff)


def _skill(skill: Skill) -> Iterator[Line]:
    yield Line(f"{skill.name}: {brief(skill.description)}", "heading")
    protected = f"; protected: {skill.protection}" * (not skill.editable)
    yield Line(f"  {count(len(skill.text), 'character')}, {count(len(skill.support), 'support file')}{protected}")


def _knowledge(knowledge: Knowledge) -> Iterator[Line]:
    yield Line(count(len(knowledge.skills), "skill"), "heading")
    yield from _first([f"{skill.name}: {skill.description}" for skill in knowledge.skills])
    for store in STORES:
        limit = knowledge.limits[store]
        yield Line(f"{store}: {limit - knowledge.room(store):,} of {limit:,} characters", "heading")
        yield from _first(knowledge.entries(store))


def _transcript(chat: Transcript) -> Iterator[Line]:
    about = (f"Chat {chat.id}".strip(), count(len(chat.turns), "turn"), day(chat.at), chat.project)
    yield Line(", ".join(filter(None, about)), "heading")
    yield from _first(
        [
            f"{turn.tool or turn.speaker}{' (failed)' * turn.failed}: {turn.call and f'{brief(turn.call, 60)} → '}"
            + turn.text[:1000]
            for turn in chat.turns
        ]
    )


def _item(item: Item) -> Iterator[Line]:
    yield Line(f"{item.short_id} {item.status} {item.target}".strip(), "heading")
    yield from _facts(Lesson=item.lesson, From=item.words, Reason=item.reason, Takes=", ".join(item.actions))
    yield from _diff(item.diff)


def _feedback(result: FeedbackResult) -> Iterator[Line]:
    yield Line(brief(result.message, 600), "" if result.done else "warning")
    yield from map(Line, result.old_text.splitlines())


def _candidate_set(candidate: "CandidateSet") -> Iterator[Line]:
    yield Line(f"Candidate set {candidate.id}: {', '.join(candidate.changes) or 'no change'}", "heading")
    yield from _diff(candidate.diff)


# By the type's name, so that showing one value imports neither DSPy nor every command.
_VIEWS: dict[str, Callable[[Any], Iterator[Line]]] = {
    "Proposal": _proposal,
    "Learned": _learned,
    "Lesson": _lesson,
    "Change": _change,
    "Skill": _skill,
    "Knowledge": _knowledge,
    "Transcript": _transcript,
    "Item": _item,
    "FeedbackResult": _feedback,
    "CandidateSet": _candidate_set,
    "Report": calibration_text.report_in_short,
    "Comparison": calibration_text.comparison_lines,
}
