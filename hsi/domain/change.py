"""What a run wants to write, as a pure function from one snapshot to the next."""

import difflib
import re
from collections import Counter
from typing import Literal

from hsi.domain.knowledge import SKILL_FILE, STORES, Knowledge, Note, Skill, body_offset, described, unstamped
from hsi.domain.rebase import carried_over
from hsi.domain.value import Shown, Value


class StaleEdit(ValueError):
    """The text that an edit was made from is no longer there."""


class Edit(Value):
    """One write: a whole skill file or a whole memory entry, before and after.

    No `before` adds. No `after` removes an entry, or archives a skill. `external` is the memory provider.
    """

    place: Literal["skill", "memory", "user", "external"]
    before: str | None = None
    after: str | None = None
    skill: str = ""
    file: str = SKILL_FILE

    @classmethod
    def of_note(cls, note: Note, text: str | None) -> "Edit":
        """Reword or remove one note, keeping the rest of the entry that holds it."""
        if not note.within:
            return cls(place=note.store, before=note.text, after=text)
        # Under its own heading, and as whole lines, so that an item that reads the same elsewhere is not hit.
        padded = f"\n{note.within}\n"
        heading = re.search(rf"(?m)^\ufeff?#+ +{re.escape(note.heading)} *$", padded) if note.heading else None
        head, rest = padded[: heading.end() if heading else 0], padded[heading.end() if heading else 0 :]
        line = rf"(?m)^[ \t]*{re.escape(note.text)}[ \t]*\n"
        after = head + re.sub(line, lambda _: f"{text}\n" if text else "", rest, count=1)
        return cls(place=note.store, before=note.within, after=after.strip())

    @property
    def target(self) -> str:
        if self.place != "skill":
            return self.place
        return f"skill:{self.skill}" + ("" if self.file == SKILL_FILE else f"/{self.file}")

    @property
    def archives(self) -> bool:
        return self.place == "skill" and self.after is None

    @property
    def diff(self) -> str:
        old, new = (self.before or "").splitlines(), (self.after or "").splitlines()
        return "\n".join(difflib.unified_diff(old, new, self.target, self.target, n=2, lineterm=""))

    @property
    def added(self) -> str:
        return _lines_only_in(self.after, self.before)

    @property
    def removed(self) -> str:
        return _lines_only_in(self.before, self.after)

    def inverse(self, knowledge: Knowledge) -> "Edit | None":
        """Takes this edit back and keeps what others changed since. None when that cannot be done exactly."""
        if self.place == "external":
            return None
        back = self.model_copy(update={"before": self.after, "after": self.before})
        skill = knowledge.skill(self.skill) if back.archives else None
        if skill and self.after and skill.text != self.after:  # others have added to the skill that this one made
            rest = back.model_copy(update={"after": self.after[: body_offset(self.after)]}).onto(knowledge)
            emptied = rest and rest.after and not rest.after[body_offset(rest.after) :].strip()
            return back.model_copy(update={"before": skill.text}) if emptied else rest
        return back.onto(knowledge)

    def onto(self, knowledge: Knowledge) -> "Edit | None":
        """The same edit, made on the text as it stands now. None if what it changes has changed since."""
        if Change(kind="patch", target=self.target, edits=(self,)).applies_to(knowledge):
            return self
        if self.before is None or self.after is None or self.place == "external":
            return None
        if self.place == "skill":
            skill = knowledge.skill(self.skill)
            texts = [skill.files[self.file]] if skill and self.file in skill.files else []
        else:  # a Markdown file is one entry, whose other items may have changed
            lines = set(filter(None, self.before.splitlines()))
            texts = [entry for entry in knowledge.entries(self.place) if lines.intersection(entry.splitlines())]
        after = carried_over(unstamped(self.before), unstamped(self.after), texts[0]) if len(texts) == 1 else None
        if after is None:
            return None
        return self.model_copy(update={"before": texts[0], "after": after if self.place == "skill" else after.strip()})

    def stands_in(self, knowledge: Knowledge) -> bool:
        """Whether the snapshot shows this edit as made."""
        if self.place == "external":
            return True
        if self.place == "skill":
            skill = knowledge.skill(self.skill)
            return (skill.files.get(self.file) if skill else None) == self.after
        entries = knowledge.entries(self.place)
        return self.before not in entries and (self.after is None or self.after in entries)

    def shows_in(self, knowledge: Knowledge) -> bool:
        """Whether the text has what this adds and lacks what it removes, whatever else has changed.

        Lines are counted, since one may stand in several places.
        """
        texts = [unstamped(text or "") for text in (self.before, self.after, self._current(knowledge))]
        old, new, now = (Counter(filter(None, map(str.strip, text.splitlines()))) for text in texts)
        if old == new:  # only order or spacing changes
            return _likeness(texts[1], texts[2]) > _likeness(texts[0], texts[2])
        return all(now[line] >= new[line] for line in new - old) and all(now[line] <= new[line] for line in old - new)

    def is_reversed_in(self, knowledge: Knowledge) -> bool:
        return self.model_copy(update={"before": self.after, "after": self.before}).shows_in(knowledge)

    def _current(self, knowledge: Knowledge) -> str:
        if self.place == "skill":
            skill = knowledge.skill(self.skill)
            return skill.files.get(self.file, "") if skill else ""
        return "" if self.place == "external" else "\n".join(knowledge.entries(self.place))

    def applied_to(self, knowledge: Knowledge) -> Knowledge:
        if self.place == "external":
            return knowledge
        if self.place == "skill":
            return knowledge.model_copy(update={"skills": self._skills(knowledge)})
        entries = list(knowledge.entries(self.place))
        if self.before is None:
            entries.append(self.after or "")
        elif self.before in entries:
            entries[entries.index(self.before)] = self.after or ""
        else:
            raise StaleEdit(f"the {self.place} entry changed after it was read")
        return knowledge.model_copy(update={self.place: tuple(dict.fromkeys(filter(None, entries)))})

    def _skills(self, knowledge: Knowledge) -> tuple[Skill, ...]:
        old = knowledge.skill(self.skill)
        if (old.files.get(self.file) if old else None) != self.before or (not old and self.file != SKILL_FILE):
            raise StaleEdit(f"{self.target} {'already exists' if self.before is None else 'changed after it was read'}")
        if self.after is None:
            return tuple(skill for skill in knowledge.skills if skill is not old)
        if old is None:
            return (
                *knowledge.skills,
                Skill(name=self.skill, description=described(self.after), text=self.after, managed=True),
            )
        update = (
            {"text": self.after} if self.file == SKILL_FILE else {"support": {**old.support, self.file: self.after}}
        )
        return tuple(old.model_copy(update=update) if skill is old else skill for skill in knowledge.skills)


def _likeness(text: str, other: str) -> float:
    return difflib.SequenceMatcher(None, text.splitlines(), other.splitlines(), autojunk=False).ratio()


def _lines_only_in(text: str | None, other: str | None) -> str:
    unmatched, lines = Counter((other or "").splitlines()), []
    for line in unstamped(text or "").splitlines():
        unmatched[line] -= 1
        lines += [line] * (unmatched[line] < 0)
    return "\n".join(lines).strip()


ChangeKind = Literal[
    "patch", "create", "merge", "archive", "add", "replace", "remove", "move", "memory_to_skill", "restore"
]


class Change(Shown, Value):
    """Edits in the order they are written: whatever adds comes before whatever it makes redundant."""

    kind: ChangeKind
    target: str  # "skill:<name>", "memory", "user" or "external"
    edits: tuple[Edit, ...]
    compaction: int = 0  # how many of the first edits only make room

    def without_compaction(self) -> "Change":
        return self.model_copy(update={"edits": self.edits[self.compaction :], "compaction": 0})

    def applied_to(self, knowledge: Knowledge) -> Knowledge:
        for edit in self.edits:
            knowledge = edit.applied_to(knowledge)
        return knowledge

    def written_notes(self, knowledge: Knowledge) -> dict[str, Note]:
        """By id, the notes in `knowledge` whose wording came from this change."""
        added = [edit.added for edit in self.memory_edits if edit.added]
        notes = knowledge.notes() if added else []
        return {
            note.id: note
            for note in notes
            if any(note.text in text or text in note.text.splitlines() for text in added)
        }

    def inverse(self, knowledge: Knowledge) -> "Change | None":
        """In reverse order, so that again whatever adds comes first.

        Room that was made stays, and so does a support file that was added, since nothing is ever deleted.
        Text that is back already is not put back twice.
        """
        edits = [
            edit.inverse(knowledge)
            for edit in reversed(self.without_compaction().edits)
            if (edit.before is not None or edit.file == SKILL_FILE)
            and not (edit.archives and knowledge.skill(edit.skill))
            and not (edit.removed and edit.is_reversed_in(knowledge))
        ]
        whole = edits and all(edits)
        return Change(kind="restore", target=self.target, edits=tuple(filter(None, edits))) if whole else None

    def onto(self, knowledge: Knowledge) -> "Change | None":
        """The same change, made on the texts as they stand now. None if what it changes has changed since."""
        edits = []
        for edit in self.edits:
            if not (fitted := edit.onto(knowledge)):
                return None
            edits.append(fitted)
            knowledge = fitted.applied_to(knowledge)
        return self.model_copy(update={"edits": tuple(edits)})

    def shows_in(self, knowledge: Knowledge) -> bool:
        """Whether the texts already have what it adds, and lack what it removes."""
        return all(edit.shows_in(knowledge) for edit in self.without_compaction().edits)

    def applies_to(self, knowledge: Knowledge) -> bool:
        try:
            self.applied_to(knowledge)
        except StaleEdit:
            return False
        return True

    @property
    def diff(self) -> str:
        return "\n".join(edit.diff for edit in self.edits)

    @property
    def skills(self) -> list[str]:
        return list(dict.fromkeys(edit.skill for edit in self.edits if edit.place == "skill"))

    @property
    def memory_edits(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.place in (*STORES, "external")]
