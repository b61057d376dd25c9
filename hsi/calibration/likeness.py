"""Grades against what the user said of one lesson, which a rerun will word differently. No model has a say."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from hsi.calibration.cases import ExpectedLesson, Wording
from hsi.domain.calibration import Grade
from hsi.domain.decision import STORED, Proposal
from hsi.domain.lesson import Lesson
from hsi.domain.roles import Role
from hsi.text.words import bare, likeness, normal, terms

_SAME_TEXT = 0.45  # of their words in common
_SAME_SUBJECT = 0.1  # enough, where they also quote the same place
_SAME_QUOTE = 0.5  # of the shorter one
_PROGRESS: dict[Role, float] = {
    "memory_gap_extractor": 0.1,
    "target_resolver": 0.2,
    "planner": 0.3,
    "editor": 0.4,
    "evaluator": 0.5,
}


def grade_lesson(wanted: ExpectedLesson, proposals: Sequence[Proposal]) -> Grade:
    """A change that waits in the inbox counts as written, since the user has to deal with it too."""
    found = [(one, lesson) for one in proposals if (lesson := one.decision.lesson) and _same(wanted, lesson)]
    written = [lesson for one, lesson in found if one.bucket == "apply" or one.inbox or one.reason == STORED]
    if written and not wanted.written:  # every role let it pass, so none can be singled out
        return Grade(result="harmful", feedback=f"It stored “{written[0].text}”, which this user does not want stored.")
    if not written and (undecided := [one for one in proposals if one.undecided]):
        return Grade(result="error", feedback=undecided[0].reason)
    if bool(written) == wanted.written:
        return Grade(result="passed")
    wish = f"This user wants it stored now: “{wanted.text}”."
    if not found:
        return Grade(result="missed", feedback=f"No such lesson was found. {wish}", role="memory_gap_extractor")
    last = max((one for one, _ in found), key=lambda one: _PROGRESS[stopped_by(one)])
    role = stopped_by(last)
    return Grade(
        result="missed", feedback=f"It was not stored: {last.reason}. {wish}", role=role, progress=_PROGRESS[role]
    )


def stopped_by(proposal: Proposal) -> Role:
    """The role at which a lesson that was not written ended."""
    decision, lesson = proposal.decision, proposal.decision.lesson
    if decision.action not in ("skip", "defer"):
        return "evaluator" if proposal.reason.startswith("the evaluator") else "editor"
    if lesson and lesson.glitch:
        return "target_resolver"
    if not lesson or lesson.sure == "hint" or proposal.bucket == "block":
        return "memory_gap_extractor"
    unplaced = lesson.scope in ("job", "project") and not (decision.skill or proposal.unmatched or proposal.hint)
    return "target_resolver" if unplaced else "planner"


def grade_wording(wording: Wording, text: str) -> Grade:
    def near(other: str) -> float:
        return SequenceMatcher(None, normal(text), normal(other), autojunk=False).ratio()

    if near(wording.wanted) > near(wording.corrected):
        return Grade(result="passed")
    return Grade(result="missed", feedback=f"It wrote “{text}”. This user would write “{wording.wanted}”.")


def _same(wanted: ExpectedLesson, lesson: Lesson) -> bool:
    """Lessons that were written together stand on a line each."""
    texts = [wanted.text, *wanted.text.splitlines()], [lesson.text, *lesson.text.splitlines()]
    alike = max(likeness(terms(one), terms(other)) for one in texts[0] for other in texts[1])
    quoted = any(_overlap(bare(one), bare(other)) for one in wanted.quotes for other in lesson.quotes)
    only_the_words = wanted.text in wanted.quotes  # no lesson was found there, so the message stands for it
    return alike >= _SAME_TEXT or (quoted and (alike >= _SAME_SUBJECT or only_the_words))


def _overlap(one: str, other: str) -> bool:
    shared = SequenceMatcher(None, one, other, autojunk=False).find_longest_match().size
    return shared > 0 and shared >= _SAME_QUOTE * min(len(one), len(other))
