"""Evidence from what is stored: entries to review, skills that may be twins, and stale ones."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge, Note, Skill, unversioned
from hsi.domain.value import digest
from hsi.observe.redact import has_secret, redact
from hsi.text.words import terms

_ALIKE = 0.8


def inventory(knowledge: Knowledge) -> Iterator[Evidence]:
    for note in knowledge.notes():
        yield Evidence(kind="entry", id=note.id, strength="weak", score=1.5, note=_redacted(note))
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


def twins(skills: list[Skill]) -> Iterator[tuple[Skill, Skill]]:
    """Pairs of (survivor, source). Only skills that share a rare word of name or description are compared."""
    groups: dict[str, list[int]] = defaultdict(list)
    stems = [unversioned(skill.name) for skill in skills]
    titles = [terms(f"{skill.name} {skill.description}") for skill in skills]
    for index, (stem, title) in enumerate(zip(stems, titles, strict=True)):
        for key in (f"={stem}", *title):
            groups[key].append(index)
    pairs = {pair for group in groups.values() if len(group) <= 12 for pair in itertools.combinations(group, 2)}
    for i, j in sorted(pairs):
        one, other = skills[i], skills[j]
        # Nearly all pairs end at their titles, before their long texts are read.
        titled_alike = len(titles[i] & titles[j]) * 2 >= min(len(titles[i]), len(titles[j]))
        if stems[i] == stems[j] or (titled_alike and _alike(one, other)):
            # What cannot be archived stays; then what is used most; then the plainer name.
            first, second = sorted((one, other), key=lambda s: (s.managed, not s.needed_by, -s.use_count, len(s.name)))
            yield first, second


def _alike(one: Skill, other: Skill) -> bool:
    """Enough to ask the planner. By the smaller of the two, so that a merge that was cut short is still found."""
    small, large = sorted((terms(one.body) - terms(one.name), terms(other.body) - terms(other.name)), key=len)
    return len(small) >= 8 and len(small & large) >= _ALIKE * len(small)
