"""What the old text said survives, unless the evidence supersedes it."""

from collections.abc import Iterator

from hsi.domain import command as shell
from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence, Failure
from hsi.domain.knowledge import Knowledge
from hsi.domain.text import clauses, coverage, occurs, sort_of, terms, values

KEPT = 0.6  # the share of a clause's words that must still be there for it to count as kept


def lost(change: Change, decision: Decision, evidence: Evidence, after: Knowledge) -> Iterator[str]:
    for edit in change.edits:
        if not edit.removed:
            continue
        if evidence.failure and decision.match:
            yield from _lost_by_fix(edit, evidence.failure, decision.match.stated)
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
    # Within one long clause, a correction swaps about as many words as it brings.
    vanished = terms(old) - terms(new) - terms(said) - terms(" ".join(gone))
    if len(vanished) > 1 + min(2, len(terms(new) - terms(old))) * (1 if old.isascii() else 2):
        yield "copy the old text word for word and change only what the user changed"
