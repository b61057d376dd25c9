"""How a statement stands to what memory already holds, as far as code can tell."""

import re

from hsi.domain.knowledge import Knowledge, Note, Store
from hsi.domain.text import clauses, likeness, names_a_place, negates, occurs, sort_of, terms, values, words
from hsi.observe.redact import has_secret

NEAREST = 4
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][\w+#]+|(?<=[^\x00-\x7f]) ?[A-Za-z][\w+#]+", re.ASCII)
_COMPOUND = re.compile("[a-zäöüß]{12,}", re.IGNORECASE)
# Of Spanish, Portuguese, French, German and Russian. `terms` keeps them, since `de` or `du` may be a value or command.
_GRAMMAR = terms(
    "el la los las un una del al en es se por para con que y um uma da das dos em na nas com e le les une de des du au "
    "aux est dans sur pour et der die den dem ein eine ist im auf und zu von в на с и к у по"
)


def nearest(text: str, knowledge: Knowledge, store: Store | None) -> list[Note]:
    """Those that share words first, then others from the same store: a paraphrase may share none."""
    wanted = terms(text)
    notes = [note for note in knowledge.notes() if not has_secret(note.entry)]
    scored = [(likeness(wanted, terms(note.shown)), index) for index, note in enumerate(notes)]
    scored = [(score, index) for score, index in scored if score or notes[index].store == store]
    return [notes[index] for index in sorted(index for _, index in sorted(scored, reverse=True)[:NEAREST])]


def same_subject(statement: str, note: str) -> bool:
    """Whether the two have enough in common for one to supersede the other."""
    topics = _topics(statement)
    shared = topics & _topics(note)
    named = _topics(" ".join([*_NAME.findall(note), *values(note)]))
    if note.isascii():
        return len(shared) >= 2 or bool(shared & (_first_word(note) | named)) or _covers_a_clause(topics, note)
    return len(shared) >= 3 or bool(shared & named) or _covers_a_clause(topics, note)


def _covers_a_clause(topics: set[str], note: str) -> bool:
    for clause in clauses(note):
        found = _topics(clause)
        shared = found & topics
        # Two things in two places often share their verb, and nothing else.
        only_a_verb = len(shared) == 1 and names_a_place(clause) and not shared & _first_word(clause)
        if shared and len(shared) * 3 >= len(found) and not only_a_verb:
            return True
    return False


def _first_word(text: str) -> set[str]:
    return next((found for word in text.split() if (found := _topics(word))), set())


def _topics(text: str) -> set[str]:
    """Compounds get a longer stem, as a short one is their first part alone."""
    return (terms(_COMPOUND.sub(" ", text)) | {word.lower()[:9] for word in _COMPOUND.findall(text)}) - _GRAMMAR


def gives_other_values(statement: str, note: str) -> bool:
    return any(not occurs(value, note) for value in values(statement))


def may_supersede(statement: str, note: str) -> bool:
    """Whether the statement gives, on the note's subject, another value of a sort that the note holds."""
    new = {sort_of(value) for value in values(statement) if not occurs(value, note)}
    return bool(new & set(map(sort_of, values(note)))) and same_subject(statement, note)


def says_it_all(stored: str, text: str) -> bool:
    """Whether `stored` holds every value of `text`, and every word in the same order."""
    rest = iter(words(stored))
    in_order = all(word in rest for word in words(text))
    return in_order and negates(stored) == negates(text) and not gives_other_values(text, stored)
