import difflib
from typing import Any

import dspy

from hsi.domain.change import Change, Edit
from hsi.domain.knowledge import body_offset
from hsi.domain.lesson import Lesson
from hsi.domain.transcript import day
from hsi.guards.lessons import owners_quotes, stands_in
from hsi.modules.digest import shown_turn
from hsi.modules.inputs import as_lesson, as_value
from hsi.modules.role import RoleModule
from hsi.text.words import both_ends


class Evaluator(RoleModule):
    """A second opinion on a change that the guards passed. It can veto, and cannot overrule a guard."""

    role = "evaluator"

    def forward(self, lesson: Lesson | str, change: Change | str) -> dspy.Prediction:
        """Returns `verdict`, `reason` and `holds_secret`. A text in the place of a change is a new entry of memory."""
        if isinstance(change, str):
            change = Change(kind="add", target="memory", edits=(Edit(place="memory", after=change),))
        lesson, change = as_lesson(lesson), as_value(Change, change, "change")
        before: dict[str, str] = {}
        after: dict[str, str] = {}
        for edit in change.edits:
            for shown, text in zip((before, after), _passages(edit), strict=True):
                shown[edit.target] = f"{shown.get(edit.target, '')}\n{text}".strip()
        after = {place: text or "(removed)" for place, text in after.items()}
        answer = self.ask("predict", lesson=lesson.text, cited_turns=_cited(lesson), before=before, after=after)
        if answer.holds_secret:
            return dspy.Prediction(verdict="revise", reason="the text holds a secret", holds_secret=True)
        faults = [f"{name}: {answer[name]}" for name in ("unsupported", "lost") if answer[name]]
        reason = "; ".join(faults) or ("correct" if answer.verdict == "accept" else "it should not be saved")
        return dspy.Prediction(verdict=answer.verdict, reason=reason, holds_secret=False)


def _cited(lesson: Lesson) -> dict[str, Any]:
    """A wish is judged with no tool output in sight. Nor does a page or a file that was merely read show anything."""
    shown: dict[str, Any] = {
        "date": day(lesson.at),
        "stored entry": lesson.entry.shown if lesson.entry else lesson.unheeded,
    }
    for number, turn in enumerate(lesson.turns, 1):
        label, text = shown_turn(turn.model_copy(update={"seen": False}), 1.25, answered=True)
        if turn.speaker == "user":
            text = both_ends(text, 1500)
        elif turn.speaker == "tool" and (lesson.sure == "stated" or not (turn.failed or turn.shell)):
            shown[f"{number} {label}"] = text[0]
            continue
        elif turn.speaker == "other":
            continue
        quotes = owners_quotes(lesson) if turn.speaker == "user" else lesson.quotes
        cut = turn.model_copy(update={"text": str(text), "call": ""})
        shown[f"{number} {label}"] = text
        shown[f"{number} also holds"] = [q for q in quotes if stands_in(q, turn) and not stands_in(q, cut)]
    return shown


def _passages(edit: Edit) -> tuple[str, str]:
    """An entry whole; of a skill, the lines that change and their neighbours."""
    if edit.place != "skill":
        return (edit.removed, edit.added) if "\n" in (edit.before or "") else (edit.before or "", edit.after or "")
    if edit.before is None:
        return "", (edit.after or "")[body_offset(edit.after or "") :]
    old, new = ([line for line in (text or "").splitlines() if line.strip()] for text in (edit.before, edit.after))
    groups = list(difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(1))
    return (
        "\n…\n".join("\n".join(old[group[0][1] : group[-1][2]]) for group in groups),
        "\n…\n".join("\n".join(new[group[0][3] : group[-1][4]]) for group in groups),
    )
