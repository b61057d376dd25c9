"""What is misplaced, stale or at odds in memory. The meaning of an entry comes from its record, never from a model."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hsi.domain.decision import HOME_OF
from hsi.domain.finding import Finding, FindingKind, finding_id
from hsi.domain.knowledge import STORES, Knowledge, Note, Store
from hsi.domain.note_record import NoteRecord
from hsi.observe.redact import redact
from hsi.text.words import normal, shorten

COLD_SECONDS = 365 * 86_400
NEARLY_FULL = 0.85

_PLACES = {"user": "USER.md", "memory": "MEMORY.md", "skill": "a skill"}
# These patterns only choose what the user is asked to look at. No edit depends on them.
_BROKEN = re.compile(
    r"\b(?:is|are|seems|be) (?:\w+ )?(?:broken|unusable)|(?:does ?n[o'’]t|do ?n[o'’]t|never|not) work(?:s|ing)?\b"
    r"|always fails|no funciona|ne (?:marche|fonctionne) pas|funktioniert nicht|не работает"
    r"|壊れて|動かない|使えない|坏了|不能用|无法使用|고장|작동하지 않|동작하지 않"
)
_CLAUSE_END = re.compile(r"[;；。，、!！?？\n]|[.,](?:\s|$)| and | but ")
_FINISHED = re.compile(
    r"\b(?:done|finished|completed?|merged|resolved|shipped|closed|terminad[oa]|erledigt|готово)\b|terminé|完了|完成|완료"
)


@dataclass(frozen=True)
class MemoryFile:
    path: str
    text: str


def used(knowledge: Knowledge, store: Store) -> int:
    return knowledge.limits[store] - knowledge.room(store)


def memory_findings(
    knowledge: Knowledge,
    records: Mapping[str, NoteRecord],
    files: Mapping[Store, MemoryFile],
    last_worked: Mapping[str, float],
    now: float,
) -> Iterator[Finding]:
    notes = {note.id: note for note in knowledge.notes()}
    for note in notes.values():
        entry, record = _Entry(note, files[note.store], note.store not in knowledge.closed), records[note.id]
        yield from _placement(entry, record)
        yield from _outdated(entry, record, last_worked)
        for other in (notes[key] for key in record.contradicts if key in notes):
            why = f"“{_quoted(other)}” and “{_quoted(note)}” disagree, and the agent reads both"
            yield entry.finding(
                "contradiction", why, "Which is right? Tell the agent, or remove the other", other=other.id
            )
        if now - record.last_verified > COLD_SECONDS:
            why = "nothing has confirmed this entry for 12 months"
            yield entry.finding("cold_entry", why, "if it still holds, say so in a chat; if not, remove it")
    for store in STORES:
        taken, limit = used(knowledge, store), knowledge.limits[store]
        if taken > NEARLY_FULL * limit:
            yield Finding(
                kind="store_nearly_full",
                path=files[store].path,
                reference=store,
                certain=True,
                why=f"{_PLACES[store]} holds {taken:,} of {limit:,} characters, and a full store takes no new fact",
                remedy=f"remove or shorten entries, or raise memory.{store}_char_limit",
                editable=store not in knowledge.closed,
            )


@dataclass(frozen=True)
class _Entry:
    note: Note
    file: MemoryFile
    editable: bool

    def finding(self, kind: FindingKind, why: str, remedy: str, *, certain: bool = False, other: str = "") -> Finding:
        text, note = self.file.text, self.note
        start = f"\n{text}\n".find(f"\n{note.text}\n")  # whole lines first, as another entry may quote this one
        return Finding(
            id=finding_id(kind, note.id, other),
            kind=kind,
            path=self.file.path,
            line=text.count("\n", 0, max(0, start if start >= 0 else text.find(note.text))) + 1,
            reference=_quoted(note),
            certain=certain,
            why=why,
            remedy=remedy,
            editable=self.editable,
        )


def _quoted(note: Note) -> str:
    return shorten(" ".join(redact(note.text).split()), 160)


def _placement(entry: _Entry, record: NoteRecord) -> Iterator[Finding]:
    """Only ever possible, unless the wording bears the review's answer out."""
    if record.type == "task_snapshot":
        certain = not record.unsure and _FINISHED.search(normal(entry.note.text)) is not None
        why = "this is the progress of a task, and every prompt carries it"
        yield entry.finding("task_leftover", why, "remove it once the task is over", certain=certain)
    # A rule reads well in either store.
    elif record.type and record.type != "iron_rule" and (home := HOME_OF[record.type]) != entry.note.store:
        place = _PLACES.get(home, home)
        why = f"its type is {record.type}, which belongs in {place}"
        yield entry.finding("misplaced_entry", why, f"move it to {place}")


def _outdated(entry: _Entry, record: NoteRecord, last_worked: Mapping[str, float]) -> Iterator[Finding]:
    claimed = max(record.created, record.reworded, record.last_verified)
    for clause in filter(_BROKEN.search, _CLAUSE_END.split(normal(entry.note.text))):
        # The claim is about what precedes it: "X does not work with git" says nothing against git.
        words = re.finditer(r"[\w+-]+(?:\.\w+)*", clause, re.ASCII)
        subjects = [word[0] for word in words if _BROKEN.search(clause[word.end() :])]
        if tool := next((name for name in subjects if last_worked.get(name, 0) > claimed), ""):
            why = f"it says that {tool} does not work, but {tool} has worked since, and the agent may be avoiding it"
            yield entry.finding("outdated_claim", why, "remove the claim, or say exactly what fails")
            return
