"""Writes, through Hermes's own tools only. "written" is Hermes's word: the caller reads back."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from hsi.domain.change import Edit
from hsi.domain.errors import HsiError
from hsi.domain.knowledge import DELIMITER, SKILL_FILE, Store
from hsi.domain.staged import Pending
from hsi.host.config import read_config
from hsi.host.knowledge.approval import needs_approval, stage_memory, stage_new_skill, stage_skill_file
from hsi.host.knowledge.memory import read_memory
from hsi.host.knowledge.provider import remember
from hsi.host.probe import required
from hsi.host.runtime import hermes_home

_FULL = re.compile(r"exceed the limit|over the limit|would put memory at")


@dataclass(frozen=True)
class Written:
    # Only what failed may work the next time. "unstageable" needs approval, which Hermes cannot give it safely.
    status: Literal["written", "staged", "unstageable", "full", "refused", "failed"]
    message: str = ""
    pending: tuple[Pending, ...] = ()


def write_skill_file(edit: Edit, folder: Path | None = None) -> Written:
    """Store `edit.after` whole, as `patch` matches loosely and rewrites line ends and tabs. `folder` is the skill's."""
    if edit.place != "skill" or edit.after is None:
        return Written("refused", "this edit gives no text for a skill's file")
    if edit.file == SKILL_FILE:
        if edit.before is None:
            return Written("refused", "a new skill cannot be written as an edit")
        call = {"action": "edit", "content": edit.after}
    elif PurePosixPath(edit.file).name.lower() == SKILL_FILE.lower():  # `write_file` would skip Hermes's checks
        return Written("refused", f"{edit.file} is not a support file")
    else:
        call = {"action": "write_file", "file_path": edit.file, "file_content": edit.after}

    def write() -> Written:
        if not needs_approval("skills"):
            with _mode_kept(folder / edit.file if folder else None):
                return _outcome(required("tools.skill_manager_tool.skill_manage")(name=edit.skill, **call))
        if pending := stage_skill_file(edit):
            return Written("staged", pending=pending)
        return Written(
            "unstageable",
            "skill writes need approval, and Hermes cannot hold this edit without risk to later ones; make it by hand "
            f"in {(folder or Path(edit.skill)) / edit.file}, or accept or undo it between `/skills approval off` and "
            "`/skills approval on`",
        )

    return _attempt(write)


@contextmanager
def _mode_kept(path: Path | None) -> Iterator[None]:
    """Hermes leaves every file that it writes at 0600."""
    mode = path.stat().st_mode if path and path.is_file() else None
    try:
        yield
    finally:
        if path and mode is not None:
            with suppress(OSError):  # some file systems have no modes
                path.chmod(mode)


def mark_as_the_agents(name: str) -> None:
    """So that the Curator ages the skill."""
    required("tools.skill_usage.mark_agent_created")(name)


def create_skill(name: str, text: str) -> Written:
    def create() -> Written:
        required("tools.skill_usage.mark_agent_created")  # before anything is written
        if needs_approval("skills"):
            return Written("staged", pending=(stage_new_skill(name, text),))
        written = _outcome(required("tools.skill_manager_tool.skill_manage")(action="create", name=name, content=text))
        if written.status == "written":
            mark_as_the_agents(name)
        return written

    return _attempt(create)


def archive_skill(name: str) -> Written:
    """The Curator's way, which can be restored. `skill_manage`'s delete cannot."""
    return _through_the_curator("archive", name)


def restore_skill(name: str) -> Written:
    """From the Curator's archive, with all of its files."""
    return _through_the_curator("restore", name)


def _through_the_curator(verb: Literal["archive", "restore"], name: str) -> Written:
    def move() -> Written:
        if needs_approval("skills"):
            return Written("refused", f"skill writes need approval, so run `hermes curator {verb} {name}` yourself")
        done, message = required(f"tools.skill_usage.{verb}_skill")(name)
        return Written("written") if done else Written("refused", _one_line(message))

    return _attempt(move)


def write_external(provider: str, text: str) -> Written:
    def write() -> Written:
        if needs_approval("memory"):
            return Written("refused", "memory writes need approval, which the external provider cannot ask for")
        remember(provider, text)
        return Written("written")

    return _attempt(write)


def write_memory(store: Store, edits: Sequence[Edit]) -> Written:
    """All of the edits, or none."""
    return _attempt(lambda: _write_memory(store, edits))


def pending_approvals() -> int:
    """Writes that Hermes has staged for the user to approve, whoever made them."""
    return sum(1 for queue in ("skills", "memory") for _ in (hermes_home() / "pending" / queue).glob("*.json"))


def _write_memory(store: Store, edits: Sequence[Edit]) -> Written:
    memory = read_memory(store, read_config())
    if memory.closed or not edits:
        return Written("refused", memory.closed or "there is nothing to write")
    entries, operations = list(memory.entries), []
    for edit in edits:
        if problem := _problem(edit, store, entries):
            return Written("refused", problem)
        operations.append(_operation(edit, entries))
    # Hermes would stage a write without looking at its size. It lets a lone removal through even past the cap.
    size = len(DELIMITER.join(entries))
    if size > memory.limit and (len(edits) > 1 or edits[0].after) and tuple(entries) != memory.entries:
        return Written("full", f"{store} would hold {size:,} characters, and its cap is {memory.limit:,}")
    if needs_approval("memory"):
        return Written("staged", pending=(stage_memory(store, edits, operations),))
    fresh = required("tools.memory_tool.load_on_disk_store")()
    call = operations[0] if len(operations) == 1 else {"operations": operations}
    return _outcome(required("tools.memory_tool.memory_tool")(target=store, store=fresh, **call))


def _problem(edit: Edit, store: Store, entries: list[str]) -> str:
    if edit.place != store or (edit.before is None and not edit.after):
        return f"this edit is not one of a {store} entry"
    if edit.after and DELIMITER in "\n" + re.sub(r"\r\n?", "\n", edit.after.strip()) + "\n":
        return "the new text has a line holding only §, where Hermes would split it"
    if edit.before is not None and edit.before not in entries:
        return f"the {store} entry changed after it was read"
    if edit.before is not None and sum(edit.before in entry for entry in set(entries)) > 1:
        return f"another {store} entry contains this one's whole text, so Hermes cannot tell them apart"
    return ""


def _operation(edit: Edit, entries: list[str]) -> dict[str, str]:
    """Also does to `entries` what Hermes will do."""
    text = (edit.after or "").strip()
    if edit.before is None:
        entries += [] if text in entries else [text]
        return {"action": "add", "content": text}
    if not edit.after:
        entries.remove(edit.before)
        return {"action": "remove", "old_text": edit.before}
    entries[entries.index(edit.before)] = text
    return {"action": "replace", "old_text": edit.before, "content": text}


def _attempt(write: Callable[[], Written]) -> Written:
    try:
        return write()
    except Exception as error:  # Hermes raises on a full disk, or a file that is not UTF-8
        return Written("refused" if isinstance(error, HsiError) else "failed", _one_line(error) or type(error).__name__)


def _outcome(reply: str) -> Written:
    result = json.loads(reply)
    if result.get("staged"):  # approval was switched on just now, and this call is not safe to replay
        for queue in ("skills", "memory"):
            required("tools.write_approval.discard_pending")(queue, result["pending_id"])
        return Written("failed", "writes now need approval")
    if result.get("success"):
        return Written("written")
    error = _one_line(result.get("error") or "Hermes gave no reason")
    return Written("full" if "current_entries" in result and _FULL.search(error) else "refused", error)


def _one_line(message: object) -> str:
    return " ".join(str(message).split())
