"""Evidence from what is stored: entries to place, pairs of entries, twin skills and stale ones."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator

from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge, Note, Skill, unversioned
from hsi.domain.text import coverage, terms
from hsi.domain.value import digest
from hsi.evidence.attribution import terms_of
from hsi.evidence.notes import may_supersede, says_it_all
from hsi.observe.redact import has_secret, redact

_ALIKE = 0.8


def inventory(knowledge: Knowledge) -> Iterator[Evidence]:
    notes = knowledge.notes()
    for note in notes:
        yield Evidence(kind="entry", id=note.id, strength="weak", score=1.5, note=_redacted(note))
    for earlier, later in paired_notes(notes):
        yield Evidence(
            kind="entry_pair",
            id=digest(earlier.id, later.id),
            score=1.4,
            note=_redacted(later),
            other=_redacted(earlier),
        )
    for survivor, source in twins([skill for skill in knowledge.skills if skill.editable]):
        names = (survivor.name, source.name)
        detail = f"skills {survivor.name} and {source.name} are much alike"
        yield Evidence(kind="twin_skills", id=digest("twins", *sorted(names)), score=1.3, skills=names, detail=detail)
    for skill in knowledge.skills:
        if skill.stale and skill.editable:
            yield Evidence(
                kind="stale_skill",
                id=digest("stale", skill.name, str(skill.use_count)),
                strength="weak",
                score=1,
                skills=(skill.name,),
                detail=f"skill {skill.name} is stale by the Curator's records (uses: {skill.use_count})",
            )


def _redacted(note: Note) -> Note:
    if not has_secret(note.entry):
        return note
    return Note(store=note.store, text=redact(note.text), within=redact(note.within))


def paired_notes(notes: list[Note]) -> Iterator[tuple[Note, Note]]:
    """Those in one store of which one repeats the other, or gives another value for the same thing."""
    for earlier, later in itertools.combinations(notes, 2):
        if (earlier.store, earlier.heading) != (later.store, later.heading) or len(
            terms_of(earlier.text) & terms_of(later.text)
        ) < 2:
            continue
        one, other = earlier.text, later.text
        alike = max(coverage(_words(one), other), coverage(_words(other), one)) >= 0.6
        if says_it_all(one, other) or says_it_all(other, one) or (alike and may_supersede(other, one)):
            yield earlier, later


def _words(text: str) -> str:
    return re.sub(r"\d+", " ", text)


def twins(skills: list[Skill]) -> Iterator[tuple[Skill, Skill]]:
    """Pairs of (survivor, source). Only skills that share a rare word of name or description are compared."""
    groups: dict[str, list[int]] = defaultdict(list)
    for index, skill in enumerate(skills):
        for key in {f"={unversioned(skill.name)}", *terms(f"{skill.name} {skill.description}")}:
            groups[key].append(index)
    pairs = {pair for group in groups.values() if len(group) <= 12 for pair in itertools.combinations(group, 2)}
    for one, other in ((skills[i], skills[j]) for i, j in sorted(pairs)):
        if unversioned(one.name) == unversioned(other.name) or _alike(one, other):
            # What cannot be archived stays; then what is used most; then the plainer name.
            first, second = sorted((one, other), key=lambda s: (s.managed, not s.needed_by, -s.use_count, len(s.name)))
            yield first, second


def _alike(one: Skill, other: Skill) -> bool:
    """By the smaller of the two, so that a merge that was cut short is still found."""
    small, large = sorted((terms_of(one.body) - terms(one.name), terms_of(other.body) - terms(other.name)), key=len)
    titles = f"{one.name} {one.description}", f"{other.name} {other.description}"
    same_subject = max(coverage(*titles), coverage(*reversed(titles))) >= 0.5
    return len(small) >= 8 and len(small & large) >= _ALIKE * len(small) and same_subject
