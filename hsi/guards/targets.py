"""Whether the place that a change writes to may be written, and stays well formed."""

from collections.abc import Iterator

from hsi.domain.change import Change, Edit
from hsi.domain.knowledge import MAX_FILE_CHARS, SKILL_FILE, STORES, Knowledge, body_offset

MAX_PATCH_GROWTH = 800
MAX_NOTE_CHARS = 400


def target_problems(change: Change, before: Knowledge, after: Knowledge) -> Iterator[str]:
    for edit in change.edits:
        if edit.place == "skill":
            yield from _skill_problems(edit, change, before)
        elif edit.place in before.closed:
            yield before.closed[edit.place]
        elif any(line.strip() == "§" for line in edit.added.splitlines()):
            yield "a note may not hold the entry separator §"
        elif len(edit.after or "") - len(edit.before or "") > MAX_NOTE_CHARS:
            yield f"a note may add at most {MAX_NOTE_CHARS} characters"
    for store in STORES:
        if after.room(store) < min(0, before.room(store)):
            yield f"{store} is full: the change needs {-after.room(store)} more characters"


def _skill_problems(edit: Edit, change: Change, knowledge: Knowledge) -> Iterator[str]:
    skill = knowledge.skill(edit.skill)
    if skill is None:
        yield f"there is no skill {edit.skill}"
        return
    if not skill.editable:
        yield f"skill {skill.name} is protected ({skill.protection})"
    if edit.file in skill.unwritable:
        yield f"{edit.target} cannot be written faithfully: {skill.unwritable[edit.file]}"
    old, new = edit.before or "", edit.after or ""
    if len(new) > MAX_FILE_CHARS:
        yield f"{edit.target} would pass Hermes's limit of {MAX_FILE_CHARS:,} characters"
    if change.kind == "patch" and len(new) - len(old) > MAX_PATCH_GROWTH:
        yield f"a patch may add at most {MAX_PATCH_GROWTH} characters"
    if edit.file == SKILL_FILE and old[: body_offset(old)] != new[: body_offset(new)]:
        yield "the frontmatter must stay as it is"
