"""What the old text said survives, unless the evidence supersedes it."""

from collections.abc import Iterator

from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence, Failure
from hsi.domain.text import FILLER, clauses, coverage, folded_into, occurs, sort_of, terms, values
from hsi.text import shell

KEPT = 0.6  # the share of a clause's words that must still be there for it to count as kept


def lost(change: Change, decision: Decision, evidence: Evidence) -> Iterator[str]:
    for edit in change.edits:
        if not edit.removed:
            continue
        if evidence.failure and decision.match:
            yield from _lost_by_fix(edit, evidence.failure, decision.match.stated)
        elif evidence.note and edit is not change.edits[0]:  # a pair's later entry, folded into the earlier one
            if not folded_into(edit.removed, change.edits[0].added, change.edits[0].removed):
                yield "the later entry says more than the rewritten one"
        else:
            yield from _lost_by_correction(edit, decision.fact.text if decision.fact else "")


def _lost_by_fix(edit: Edit, failure: Failure, stated: str) -> Iterator[str]:
    """Only the failing command may go, and its placeholders stay unless their option went too."""
    around = " ".join(edit.removed.replace("\\\n", " ").split()).replace(" ".join(stated.split()), " ")
    gone = [value for value in sorted(values(around)) if not occurs(value, edit.added)]
    if gone or coverage(around, edit.added) < KEPT:
        yield "keep the rest of the line; only the failing command changes"
    wanted = shell.in_form_of(stated, failure.command, failure.recovery)
    if shell.without_placeholders(wanted) != wanted and shell.without_placeholders(edit.added) == edit.added:
        yield f"keep the skill's placeholders, as in: {wanted}"


def _lost_by_correction(edit: Edit, said: str) -> Iterator[str]:
    """The user's words may supersede the clause that they are about, and a value for each value that they give."""
    old, new = edit.removed, edit.added
    if not new:
        if any(coverage(clause, said) < 0.5 for clause in clauses(old)) or not said:
            yield "the user did not take all of this back; keep what still holds"
        return
    gone = sorted(value for value in values(old) if not occurs(value, new))
    arrived = [sort_of(value) for value in values(new) if not occurs(value, old)]
    for value in gone:
        if sort_of(value) in arrived:
            arrived.remove(sort_of(value))
        elif not occurs(value, said):
            yield f"keep {value}; the user did not change it"
    dropped = [clause for clause in clauses(old) if coverage(clause, new) < KEPT]
    superseded = max(dropped, key=lambda clause: len(terms(clause) & terms(said)), default="")
    for clause in dropped:
        replaced = coverage(clause, said) >= 0.5 or (clause == superseded and terms(clause) & terms(f"{said} {new}"))
        if not replaced:
            yield f"keep “{clause}”; the user did not change it"
    # A word goes only in exchange for one of the user's, and only where they plainly spoke of that clause.
    vanished = terms(old) - terms(new) - terms(said) - terms(" ".join(gone)) - FILLER
    brought = (terms(new) - terms(old)) & terms(said)
    touched = [clause for clause in clauses(old) if terms(clause) & vanished]
    spoken_of = all(
        len(terms(clause) & terms(said)) * 3 >= len(terms(clause))
        or len(terms(clause) & terms(said)) > 1
        or values(clause) & set(gone)
        for clause in touched
    )
    if not spoken_of or len(vanished) > min(2, len(brought)) * (1 if old.isascii() else 3):
        yield "copy the old text word for word and change only what the user changed"
