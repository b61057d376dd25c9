"""Whether the place that a change writes to may be written, and stays well formed."""

import re
from collections.abc import Iterator

from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision
from hsi.domain.knowledge import (
    MAX_DESCRIPTION_CHARS,
    MAX_FILE_CHARS,
    SKILL_FILE,
    STORES,
    Knowledge,
    body_offset,
    described,
    unstamped,
)
from hsi.observe.redact import MASK, has_secret, surely_has_secret
from hsi.text.markdown import damage

MAX_PATCH_GROWTH = 2000
MAX_NEW_SKILL_CHARS = 6000
MAX_NOTE_CHARS = 400
_STEPS = ("steps", "memory_to_skill")


def target_problems(change: Change, decision: Decision, knowledge: Knowledge) -> Iterator[str]:
    for edit in change.edits:
        if has_secret(edit.added) or (MASK in edit.added and MASK not in (edit.before or "")):
            yield "the text holds a secret or its mask; leave that part out"
        elif overwrites_secret(edit):
            yield f"{edit.target} already holds what looks like a secret; take it out first"
        if edit.place == "skill":
            if edit.before is not None or edit.file != SKILL_FILE:
                yield from _skill_problems(edit, change, decision, knowledge)
            elif change.kind != "restore":  # which brings a skill back from the archive, as it was
                yield from _new_skill_problems(edit, knowledge)
        elif edit.place == "external":
            yield from ["no external memory provider is active"] * (not knowledge.provider)
        elif edit.place in knowledge.closed:
            yield knowledge.closed[edit.place]
        elif any(line.strip() == "§" for line in edit.added.splitlines()):
            yield "a note may not hold the entry separator §"
        elif change.kind in ("add", "replace") and len(edit.after or "") - len(edit.before or "") > MAX_NOTE_CHARS:
            yield f"a note may add at most {MAX_NOTE_CHARS} characters"


def overwrites_secret(edit: Edit) -> bool:
    """The ledger would keep a copy of it. A mere guess is not enough to lock a whole skill."""
    return (surely_has_secret if edit.place == "skill" else has_secret)(edit.before or "")


def cap_problems(before: Knowledge, after: Knowledge) -> Iterator[str]:
    for store in STORES:
        if after.room(store) < min(0, before.room(store)):
            yield f"{store} is full: the change needs {-after.room(store)} more characters"


def _new_skill_problems(edit: Edit, knowledge: Knowledge) -> Iterator[str]:
    text = edit.after or ""
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{1,63}", edit.skill):
        yield "a skill's name is lowercase letters, digits and hyphens"
    if edit.skill in knowledge.taken_names:
        yield f"the name {edit.skill} is taken by a folder or an archived skill; choose another"
    if not 0 < len(described(text)) <= MAX_DESCRIPTION_CHARS:
        yield f"the description must be one plain sentence of at most {MAX_DESCRIPTION_CHARS} characters"
    if len(text) > MAX_NEW_SKILL_CHARS:
        yield f"a new skill may have at most {MAX_NEW_SKILL_CHARS:,} characters"
    if damaged := damage("", text[body_offset(text) :]):
        yield damaged


def _skill_problems(edit: Edit, change: Change, decision: Decision, knowledge: Knowledge) -> Iterator[str]:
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
    if change.kind in ("patch", "memory_to_skill"):
        if len(new) - len(old) > (MAX_NEW_SKILL_CHARS if decision.operation in _STEPS else MAX_PATCH_GROWTH):
            yield f"a patch may add at most {MAX_PATCH_GROWTH} characters"
        if edit.file.endswith(".md") and (damaged := damage(old, new)):
            yield damaged
        old, new = unstamped(old), unstamped(new)
        fixed = edit.file == SKILL_FILE and decision.operation not in ("repair", "describe")
        if fixed and old[: body_offset(old)] != new[: body_offset(new)]:
            yield "the frontmatter must stay as it is"
