"""Text that is moved, merged or compacted arrives whole before its source goes."""

from collections.abc import Iterator

from hsi.domain.change import Change, Edit
from hsi.domain.knowledge import Knowledge, Skill
from hsi.guards.archiving import archive_obstacle, rehomed, renamed
from hsi.text.literals import literals, occurs
from hsi.text.markdown import plain_line
from hsi.text.words import terms

MAX_COMPACTION_STEPS = 6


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
    """In the other store word for word. In a skill it may be reworded, with every command and value."""
    if skill := after.skill(target.removeprefix("skill:")) if target.startswith("skill:") else None:
        return all(occurs(value, "\n".join(skill.files.values())) for value in literals(text))
    there = "\n".join(note.text for note in after.notes() if note.store == target)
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
    """Every value survives, and none appears. Whether every fact does is for the evaluator."""
    if len(steps) > MAX_COMPACTION_STEPS:
        yield f"at most {MAX_COMPACTION_STEPS} steps may make room"
    old, kept = "\n".join(step.before or "" for step in steps), "\n".join((*after.memory, *after.user))
    for step in steps:
        if new := sorted(value for value in literals(step.added) if not occurs(value, old)):
            yield f"making room may add nothing new, such as {', '.join(new)}"
        if gone := sorted(value for value in literals(step.removed) if not occurs(value, kept)):
            yield f"making room would lose {', '.join(gone)}"
