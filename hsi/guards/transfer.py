"""Text that is moved, merged or compacted arrives whole before its source goes."""

import re
from collections.abc import Iterator

from hsi.domain.archiving import archive_obstacle, rehomed, renamed
from hsi.domain.change import Change, Edit
from hsi.domain.knowledge import Knowledge, Skill
from hsi.domain.lines import plain_line
from hsi.domain.text import FILLER, clauses, occurs, terms, values

MAX_COMPACTION_STEPS = 3


def transfer_problems(change: Change, before: Knowledge, after: Knowledge) -> Iterator[str]:
    for position, edit in enumerate(change.edits):
        if edit.archives:
            yield from _archive_problems(edit, change, before, after)
        elif edit.place != "skill" and edit.removed and change.kind in ("move", "memory_to_skill"):
            if position >= change.compaction and not _arrived(edit.removed, change.target, after):
                yield "the entry's text must arrive whole before the entry is removed"
        elif change.kind == "merge" and edit.before:
            names = change.edits[-1].skill, change.target.removeprefix("skill:")
            if edit.skill != names[1] and edit.after != renamed(edit.file, edit.before, *names):
                yield f"a merge may only rewrite references in {edit.target}"
            elif edit.skill == names[1] and not (edit.after or "").startswith(rehomed(edit.before, *names)):
                yield f"a merge may only add to {edit.target}"
    removals = [edit.after is None for edit in change.edits[change.compaction :]]
    if removals != sorted(removals):
        yield "a source may go only after its destination is written"


def _arrived(text: str, target: str, after: Knowledge) -> bool:
    skill = after.skill(target.removeprefix("skill:")) if target.startswith("skill:") else None
    there = skill.text if skill else "\n".join(note.text for note in after.notes() if note.store == target)
    return " ".join(text.lstrip("-*+ ").split()) in " ".join(there.split())


def _archive_problems(edit: Edit, change: Change, before: Knowledge, after: Knowledge) -> Iterator[str]:
    source = before.skill(edit.skill)
    if source is None:
        return
    if obstacle := archive_obstacle(source, before, change.target.removeprefix("skill:") * (change.kind == "merge")):
        yield obstacle
    if change.kind == "merge":
        survivor = after.skill(change.target.removeprefix("skill:"))
        yield from _unmerged(source, survivor) if survivor else ["the merge has no survivor"]
    elif change.kind not in ("archive", "restore"):
        yield "only a merge or an archive takes a skill out"


def _unmerged(source: Skill, survivor: Skill) -> Iterator[str]:
    names = source.name, survivor.name
    kept = {plain_line(line).replace("/merged-", "/") for line in survivor.text.splitlines()}
    for line in rehomed(source.body, *names).splitlines():
        if (
            terms(line)
            and not line.lstrip().startswith("```")
            and plain_line(line).replace("/merged-", "/") not in kept
        ):
            yield f"{survivor.name} would lack the line “{line.strip()[:80]}”"
            break
    contents = set(survivor.support.values())
    for file in (*source.support, *source.unwritable):
        if file not in source.support or rehomed(source.support[file], *names) not in contents:
            yield f"{survivor.name} would lack {file}"


def compaction_problems(steps: tuple[Edit, ...], after: Knowledge) -> Iterator[str]:
    """Each fact survives within one line of the store, and nothing new appears."""
    if len(steps) > MAX_COMPACTION_STEPS:
        yield f"at most {MAX_COMPACTION_STEPS} steps may make room"
    old = "\n".join(step.before or "" for step in steps)
    for step in steps:
        if terms(step.added) - terms(old) - FILLER or any(not occurs(value, old) for value in values(step.added)):
            yield "making room may add nothing new"
        lines = [note.text for note in after.notes() if note.store == step.place]
        for line in step.removed.splitlines():
            if not any(keeps(line, candidate) for candidate in lines):
                yield f"a fact would be lost from “{line[:80]}”"


def keeps(old: str, new: str) -> bool:
    """Whether `new` still states all of `old`, with its values in the same order and its negations."""
    wanted = [value for value in re.findall(r"\S+", old) if values(value)]
    places = [new.casefold().find(min(values(word))) for word in wanted]
    if any(not occurs(value, new) for value in values(old)) or (
        len(set(wanted)) == len(wanted) and places != sorted(places)
    ):
        return False
    for clause in clauses(old):
        needed = terms(clause) - FILLER
        # Character pairs break at every cut, so unspaced scripts get some slack.
        slack = 0 if clause.isascii() else len([term for term in needed if not term.isascii()]) // 4
        missing = needed - terms(new)
        if len(missing) > slack or any(term.isascii() for term in missing):
            return False
    return True
