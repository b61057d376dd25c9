"""Hermes's approval queue. It replays a call without looking at what was written since, so each call must be safe."""

from collections.abc import Iterable, Sequence
from typing import Any

from hsi.domain.change import Edit
from hsi.domain.knowledge import SKILL_FILE, Store
from hsi.domain.staged import Patch, Pending
from hsi.host.knowledge.patches import strict_patches
from hsi.host.probe import optional, required
from hsi.text.words import shorten


def needs_approval(queue: str) -> bool:
    enabled = optional("tools.write_approval.write_approval_enabled")
    return bool(enabled and enabled(queue))


def is_waiting(item: Pending) -> bool:
    return required("tools.write_approval.get_pending")(item.queue, item.id) is not None


def withdraw(items: Iterable[Pending]) -> None:
    for item in items:
        required("tools.write_approval.discard_pending")(item.queue, item.id)


def stage_skill_file(edit: Edit) -> tuple[Pending, ...]:
    """Nothing, if approving it could overwrite something. That goes for any new support file."""
    patches = strict_patches(edit.before, edit.after) if edit.before and edit.after else None
    file = {} if edit.file == SKILL_FILE else {"file_path": edit.file}
    return tuple(
        _stage(
            [edit],
            {"action": "patch", "name": edit.skill, "old_string": patch.old, "new_string": patch.new, **file},
            f"patch {edit.skill}/{edit.file}" + f", part {number} of {len(patches or ())}" * (patches != [patch]),
            patch,
        )
        for number, patch in enumerate(patches or (), 1)
    )


def stage_new_skill(name: str, text: str) -> Pending:
    call = {"action": "create", "name": name, "content": text}
    return _stage([Edit(place="skill", skill=name, after=text)], call, f"create the skill {name}")


def stage_memory(store: Store, edits: Sequence[Edit], operations: Sequence[dict[str, str]]) -> Pending:
    """Hermes picks an entry by a part of its text, and would replace one that has been added to since.

    So the old text is added first. That does nothing while the entry is unchanged. Once it has grown there are two
    matches, and Hermes refuses the batch.
    """
    guarded: list[dict[str, str]] = []
    for operation in operations:
        if "old_text" in operation:
            guarded.append({"action": "add", "content": operation["old_text"]})
        guarded.append(operation)
    summary = f"in {store}, " + "; ".join(map(_in_words, edits))
    return _stage(edits, {"action": "batch", "target": store, "operations": guarded}, summary)


def _in_words(edit: Edit) -> str:
    old, new = shorten(edit.removed, 200), edit.added
    return f"replace “{old}” with “{new}”" if old and new else f"add “{new}”" if new else f"remove “{old}”"


def _stage(edits: Sequence[Edit], call: dict[str, Any], summary: str, patch: Patch | None = None) -> Pending:
    item = Pending(id="", edits=tuple(edits), patch=patch)
    # A run that died may have staged it already, and a patch that adds a line would add it twice.
    same = (one for one in required("tools.write_approval.list_pending")(item.queue) if one.get("payload") == call)
    record = next(same, None) or required("tools.write_approval.stage_write")(
        item.queue, call, summary=f"self-improvement: {summary}", origin="foreground"
    )
    item = item.model_copy(update={"id": record["id"]})
    if not is_waiting(item):  # Hermes only logs a failure to save it
        raise OSError("Hermes could not save the write for approval")
    return item
