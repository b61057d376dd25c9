"""Nothing new enters skills or memory unless trusted text supplied it."""

import re
from collections.abc import Iterator

from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence, Failure
from hsi.domain.knowledge import Knowledge, body_offset
from hsi.domain.text import (
    calls_broken,
    clauses,
    is_question,
    names_a_place,
    negates,
    normal,
    occurs,
    script,
    terms,
    values,
    without_questions,
)
from hsi.text import shell

MIN_GROUNDED = 0.5  # the share of a new text's words that must come from trusted text; less where they inflect
_QUOTED_RUN = 30


def invented(change: Change, decision: Decision, evidence: Evidence) -> Iterator[str]:
    source = decision.fact.text if decision.fact else evidence.trusted
    for edit in change.edits:
        if not (added := edit.added):
            continue
        # A preference comes from the user's words alone; other lessons may draw on commands that worked.
        given = source if edit.place == "user" else f"{source}\n{evidence.trusted}"
        trusted = f"{given}\n{edit.before or ''}"
        yield from _made_up(added, trusted)
        if calls_broken(added) and not calls_broken(edit.before or ""):
            yield "that a tool is broken is no lesson; say what works"
        if evidence.failure:
            yield from _failure_problems(edit, evidence.failure, decision, trusted)
        elif decision.fact:
            yield from _wording_problems(edit, decision.fact.text)
            if decision.fact.type == "environment_fact":
                yield from _fact_problems(edit, decision.fact.text)


def invented_in_new_text(change: Change, evidence: Evidence, knowledge: Knowledge) -> Iterator[str]:
    """For changes that carry stored text or seen steps from one place to another."""
    involved = [skill for name in change.skills if (skill := knowledge.skill(name))]
    stored = [text for skill in involved for pair in skill.files.items() for text in pair]
    trusted = "\n".join([evidence.trusted, *change.skills, *stored, *(edit.before or "" for edit in change.edits)])
    for edit in change.edits:
        added = edit.added[body_offset(edit.added) :] if edit.before is None else edit.added
        yield from _made_up(added.replace("/merged-", "/"), trusted)


def _made_up(added: str, trusted: str) -> Iterator[str]:
    known = normal(trusted)
    added = "\n".join(line for line in added.splitlines() if not _copied(line, trusted))
    if made_up := sorted(value for value in values(added) if not occurs(value, known)):
        yield f"{', '.join(made_up)} is not in the evidence"
    for path in re.findall(r"(?<![\w>])~?/[\w./-]*\w", added, re.ASCII):
        if path not in trusted and normal(path) in known:
            yield f"write {path} in the letter case that the evidence has"
    for _, command in shell.commands_in(added):
        words = shell.without_placeholders(normal(command)).replace("=", " ").split()
        if any(word.strip("\"'") not in known for word in words):
            yield f"`{command}` was never seen to work"


def _copied(line: str, trusted: str) -> bool:
    """A whole line of trusted text, which spares a long merge the search for each value."""
    return not line.lstrip().startswith("```") and f"\n{line}\n" in trusted


def _wording_problems(edit: Edit, said: str) -> Iterator[str]:
    if script(edit.added) not in (script(said), script(edit.removed or said)):
        yield f"write in the user's language ({script(said)})"
        return
    new = terms(edit.added) - terms(edit.removed)
    if not terms(edit.added) or len(new & terms(said)) < MIN_GROUNDED * len(new) * (1 if said.isascii() else 0.7):
        yield "use the user's own words; the text says things that they did not"
    elif not new and not edit.removed:
        yield "the text adds nothing"
    affirmed = terms(" ".join(clause for clause in clauses(said) if not negates(clause)))
    denied = [terms(clause) - affirmed for clause in clauses(said) if negates(clause)]
    if not negates(edit.added) and any(len(found & new) * 2 > len(found) for found in denied):
        yield "the user said not to; keep that meaning"


def _fact_problems(edit: Edit, said: str) -> Iterator[str]:
    if _answers_the_question(edit, said):
        yield "leave out what the user only asked"
    if edit.before is None and names_a_place(without_questions(said)) and not names_a_place(edit.added):
        yield "keep the path or address that the user gave"


def _answers_the_question(edit: Edit, said: str) -> bool:
    """In "Scans go in ~/scans. Is the lease there?", nothing is said of the lease."""
    if not is_question(said) or not (parts := clauses(said)):
        return False
    stated = terms(" ".join(parts[:-1]))
    asked = terms(parts[-1]) - stated - terms(edit.before or "")
    return len(stated) >= len(asked) and len(asked & terms(edit.added)) >= (2 if said.isascii() else 3)


def _failure_problems(edit: Edit, failure: Failure, decision: Decision, trusted: str) -> Iterator[str]:
    error, added = failure.error, edit.added
    runs = (error[start : start + _QUOTED_RUN] for start in range(len(error) - _QUOTED_RUN + 1))
    if any(run in added and run not in trusted for run in runs):
        yield "tool output may not be copied in"
    if len(terms(shell.without_placeholders(added)) - terms(trusted)) > 8:
        yield "the text says more than the evidence does"
    if edit.place != "skill":
        if shell.program(failure.recovery) not in added:
            yield f"the note must name what worked: {failure.recovery}"
        return
    stated = decision.match.stated if decision.match else ""
    worked = (failure.recovery, shell.in_form_of(stated, failure.command, failure.recovery))
    commands = [command for _, command in shell.commands_in(edit.after or "")]
    # Word for word: a command of nothing but placeholders would fit anything.
    stating = [command for command in commands if len(shell.tokens(command)) >= len(shell.tokens(worked[1]))]
    if not any(form in added or any(shell.fits(command, form) for command in stating) for form in worked):
        yield f"the skill must give the command that worked: {worked[1]}"
