"""How a statement stands to what memory already holds, as far as code can tell."""

import re

from hsi.domain.knowledge import Knowledge, Note, Store
from hsi.domain.text import clauses, coverage, likeness, occurs, terms, values

NEAREST = 4
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][\w+#]+|(?<=[^\x00-\x7f]) ?[A-Za-z][\w+#]+", re.ASCII)


def nearest(text: str, knowledge: Knowledge, store: Store | None) -> list[Note]:
    """Those that share words first, then others from the same store: a paraphrase may share none."""
    wanted = terms(text)
    notes = knowledge.notes()
    scored = [(likeness(wanted, terms(note.text)), index) for index, note in enumerate(notes)]
    scored = [(score, index) for score, index in scored if score or notes[index].store == store]
    return [notes[index] for index in sorted(index for _, index in sorted(scored, reverse=True)[:NEAREST])]


def same_subject(statement: str, note: str) -> bool:
    """Whether the two have enough in common for one to supersede the other."""
    shared = terms(statement) & terms(note)
    subject = next((found for word in note.split() if (found := terms(word))), set())
    named = terms(" ".join([*_NAME.findall(note), *values(note)]))
    if note.isascii():
        return len(shared) >= 2 or bool(shared & (subject | named)) or _covers_a_clause(statement, note)
    return len(shared) >= 3 or bool(shared & named) or _covers_a_clause(statement, note)


def _covers_a_clause(statement: str, note: str) -> bool:
    return any(coverage(clause, statement) >= 1 / 3 for clause in clauses(note))


def gives_other_values(statement: str, note: str) -> bool:
    return any(not occurs(value, note) for value in values(statement))


def says_it_all(stored: str, text: str) -> bool:
    """Whether `stored` holds every value and nearly every word of `text`."""
    return not gives_other_values(text, stored) and coverage(text, stored) >= 0.85
