import datetime
import re
import textwrap
from collections.abc import Collection, Iterable, Sequence

import dspy

from hsi.domain.change import Change, ChangeKind, Edit
from hsi.domain.decision import Decision
from hsi.domain.knowledge import MAX_DESCRIPTION_CHARS, SKILL_FILE, Knowledge, Note, Skill, Store, skill_text
from hsi.domain.lesson import Lesson
from hsi.guards.upkeep import redescribed
from hsi.modules.adapter import render_inputs
from hsi.modules.inputs import as_knowledge, as_lesson, as_value
from hsi.modules.options import for_memory
from hsi.modules.role import RoleModule
from hsi.modules.shown import entries_by_id, for_writing
from hsi.modules.target_resolver import skill_name
from hsi.observe.redact import has_secret
from hsi.signatures.editor import EntryEdit
from hsi.text.frontmatter import declaration
from hsi.text.literals import literals, occurs
from hsi.text.markdown import LineEdit, edited, first_body_line, section
from hsi.text.words import nearest, shorten

_SUPPORT_CHARS = 8000  # of support files that share no value with the lesson
_BULLET = re.compile(r"[-*+] +")


class Editor(RoleModule):
    """Turns a decision into a `Change`. The model writes the new words and names the old ones by id."""

    role = "editor"

    def forward(
        self,
        lesson: Lesson | str,
        decision: Decision | str | None = None,
        knowledge: Knowledge | None = None,
        refused: str = "",
        newer: Collection[str] = (),
    ) -> dspy.Prediction:
        """Returns `change`, which has no edits if none is needed, `retired`, `problem` and `prompt_chars`.

        In the place of a `decision`, a name is the skill to patch or to make, and None stands for memory.
        `newer` has the ids of the entries that are later than the lesson.
        """
        lesson, knowledge = as_lesson(lesson), as_knowledge(knowledge)
        if isinstance(decision, str):
            decision = Decision(action="mutate_skill" if knowledge.skill(decision) else "create_skill", skill=decision)
        decision = as_value(Decision, decision or for_memory(lesson).options[0], "decision")
        skill, shown = knowledge.skill(decision.skill), for_writing(lesson)
        try:
            if skill and decision.operation == "describe":
                about = {"name": skill.name, "description": skill.description, "text": shorten(skill.body, 1500)}
                requests = [turn.text for turn in lesson.turns if turn.speaker == "user"]
                change = redescribed(skill, self._description(about, requests, refused))
                return _drafted(change, (), {"skill": about})
            if skill:
                return self._patch(skill, lesson, refused)
            if decision.action == "create_skill":
                return _drafted(self._new_skill(decision.skill, lesson, knowledge, refused), (), shown)
            entries = entries_by_id(knowledge)
            listed = {key + " (newer)" * (note.id in newer): note.shown for key, note in entries.items()}
            answer = self.ask("predict", entries=listed, lesson=shown, refused=refused)
            store = (decision.fact and decision.fact.store) or "memory"
            return _drafted(_entry_change(answer.edits, entries, store), answer.retired, listed | shown)
        except _Unusable as problem:
            return dspy.Prediction(
                change=Change(kind="patch", target="", edits=()), problem=str(problem), prompt_chars=1
            )

    def make_room(self, change: Change, store: Store, knowledge: Knowledge, refused: str = "") -> Change:
        """`change` with steps in front of it that make room."""
        touched = {edit.before for edit in change.edits}
        entries = {
            key: note
            for key, note in entries_by_id(knowledge).items()
            if note.store == store and note.entry not in touched and not has_secret(note.entry)
        }
        if not entries:
            return change
        needed = -change.applied_to(knowledge).room(store)
        listed = {key: note.text for key, note in entries.items()}
        answer = self.ask("compact", entries=listed, characters_needed=needed, refused=refused)
        steps = _rewritten((entries[edit.entry], edit.text) for edit in answer.edits if edit.entry in entries)
        return change.model_copy(update={"edits": (*steps, *change.edits), "compaction": len(steps)})

    def _patch(self, skill: Skill, lesson: Lesson, refused: str) -> dspy.Prediction:
        files = _lines(skill, lesson, self.context_chars)
        answer = self.ask("patch", files=files, lesson=for_writing(lesson), refused=refused)
        by_file: dict[str, list[LineEdit]] = {}
        for edit in answer.edits:
            file, line = edit.file or SKILL_FILE, LineEdit(edit.first, edit.last, edit.text, edit.op == "insert_after")
            if file not in files:
                raise _Unusable(f"there is no file {file} to edit")
            by_file.setdefault(file, []).append(line)
        try:
            after = {file: edited(skill.files[file], lines, file.endswith(".md")) for file, lines in by_file.items()}
        except ValueError as error:
            raise _Unusable(str(error)) from error
        edits = [
            Edit(place="skill", skill=skill.name, file=file, before=skill.files[file], after=text)
            for file, text in after.items()
            if text != skill.files[file]
        ]
        return _drafted(_skill_change("patch", skill.name, edits, lesson), answer.retired, files)

    def _new_skill(self, suggested: str, lesson: Lesson, knowledge: Knowledge, refused: str) -> Change:
        answer = self.ask("draft", suggested_name=suggested, lesson=for_writing(lesson), refused=refused)
        # Other lessons are on their way to the suggested name.
        name = suggested if suggested and suggested not in knowledge.taken_names else skill_name(answer.name)
        description, body = " ".join(answer.description.split()), f"{answer.body.strip()}\n"
        if len(description) > MAX_DESCRIPTION_CHARS:
            description = self._description({"name": name, "description": description}, [], "")
        text = skill_text(name, description, body, declaration(body, datetime.date.today()))
        return _skill_change("create", name, [Edit(place="skill", skill=name, after=text)], lesson)

    def _description(self, skill: dict[str, str], requests: list[str], refused: str) -> str:
        """Models cannot count characters, so one that is too long is sent back once, and then cut at a word."""
        text = self.ask("describe", skill=skill, missed_requests=requests, refused=refused).description
        if len(text) > MAX_DESCRIPTION_CHARS:
            refused = f"“{text}” has {len(text)} characters"
            text = self.ask("describe", skill=skill, missed_requests=requests, refused=refused).description
        return next(iter(textwrap.wrap(text, MAX_DESCRIPTION_CHARS)), "")


class _Unusable(Exception):
    """The answer names something that is not there."""


def _drafted(
    change: Change, retired: Sequence[str], shown: dict[str, object] | dict[str, dict[str, str]]
) -> dspy.Prediction:
    return dspy.Prediction(change=change, retired=tuple(retired), problem="", prompt_chars=len(render_inputs(shown)))


def _skill_change(kind: ChangeKind, name: str, edits: list[Edit], lesson: Lesson) -> Change:
    if lesson.entry:
        kind, edits = "memory_to_skill", [*edits, Edit.of_note(lesson.entry, None)]
    return Change(kind=kind, target=f"skill:{name}", edits=tuple(edits))


def _lines(skill: Skill, lesson: Lesson, room: int) -> dict[str, dict[str, str]]:
    """SKILL.md, the support files that hold a value of the lesson, and as many others as are cheap."""
    about = "\n".join([lesson.text, *(turn.call for turn in lesson.calls if turn.failed)])
    values, names = [value for value in literals(about) if len(value) > 3], list(skill.support)
    holding = [name for name in names if any(occurs(value, skill.support[name]) for value in values)]
    near, spare = [], _SUPPORT_CHARS
    for name in dict.fromkeys([*(names[i] for i in nearest(about, list(skill.support.values()), 5)), *names]):
        if len(skill.support[name]) <= spare:
            near.append(name)
            spare -= len(skill.support[name])
    files = {}
    for name in dict.fromkeys([SKILL_FILE, *holding, *near]):
        text = skill.files[name]
        if room > 0:
            limit = room * 2 // 3 if name == SKILL_FILE and holding else room
            lines = section(text, first_body_line(text), about, limit)
            files[name] = {str(number): line for number, line in lines.items()}
            room -= sum(len(line) + 8 for line in lines.values())
    return files


def _entry_change(answers: Sequence[EntryEdit], entries: dict[str, Note], store: Store) -> Change:
    named = [(answer.entry.partition(" ")[0], answer.text) for answer in answers]
    if unknown := [key for key, _ in named if key not in (*entries, "new", "")]:
        raise _Unusable(f"there is no entry {unknown[0]}")
    stored = {note.shown for note in entries.values()}
    new = dict.fromkeys(" ".join(text.split()) for key, text in named if key not in entries)
    added = [Edit(place=store, after=text) for text in new if text and text not in stored]
    changed = _rewritten((entries[key], text) for key, text in named if key in entries)
    edits = sorted([*added, *changed], key=lambda edit: edit.after is None)
    kind: ChangeKind = "add" if not changed else "replace" if any(edit.after for edit in edits) else "remove"
    return Change(kind=kind, target=edits[0].place if edits else store, edits=tuple(edits))


def _rewritten(texts: Iterable[tuple[Note, str]]) -> list[Edit]:
    """One edit an entry. A Markdown file is one entry, so several notes may lie in it."""
    now: dict[tuple[Store, str], str] = {}
    for note, text in texts:
        text = text.strip().removeprefix(f"{note.heading}: ")
        if text and note.within and (bullet := _BULLET.match(note.text)) and not _BULLET.match(text):
            text = bullet.group() + text
        within = now.get((note.store, note.entry), note.within) if note.within else ""
        now[note.store, note.entry] = Edit.of_note(note.model_copy(update={"within": within}), text or None).after or ""
    return [Edit(place=store, before=old, after=new or None) for (store, old), new in now.items() if new != old]
