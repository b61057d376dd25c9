"""Writes that wait in Hermes's approval queue."""

from hsi.domain.change import Edit
from hsi.domain.episode import Episode
from hsi.domain.knowledge import Knowledge
from hsi.domain.value import Value


class Patch(Value):
    old: str
    new: str


class Pending(Value):
    """One item of the queue: a new skill, a patch to one file, or a batch for one memory store."""

    id: str
    edits: tuple[Edit, ...]
    patch: Patch | None = None  # the part of its one edit that this item makes

    @property
    def queue(self) -> str:
        return "skills" if self.edits[0].place == "skill" else "memory"


class Staged(Value):
    episode: Episode  # as it was planned
    pending: tuple[Pending, ...]

    @property
    def is_whole(self) -> bool:
        """A source is not offered for removal before its copy has been approved."""
        return self.episode.change.edits[-1] in self.pending[-1].edits


def approved_edits(items: list[Pending], knowledge: Knowledge) -> list[Edit]:
    """What these items, which have left the queue, really changed. What others wrote meanwhile is on both sides."""
    landed: dict[str | Edit, Edit] = {}
    for item in reversed(items):
        edit = item.edits[0]
        if not item.patch:
            landed |= {edit: edit for edit in reversed(item.edits) if edit.stands_in(knowledge)}
        elif skill := knowledge.skill(edit.skill):
            now = skill.files.get(edit.file, "")
            text = (landed[edit.target].before or "") if edit.target in landed else now
            if text.count(item.patch.new) == 1:
                before = text.replace(item.patch.new, item.patch.old)
                landed[edit.target] = edit.model_copy(update={"before": before, "after": now})
    return list(reversed(landed.values()))
