"""For evidence from the inventory: the one option that is legal, or the ending when none is."""

import re

from hsi.domain.archiving import archive_obstacle, merge_obstacle
from hsi.domain.decision import Bucket, Decision, Fact, FactType, Proposal
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge, Note
from hsi.domain.text import names_a_place, normal, occurs, values
from hsi.evidence.notes import says_it_all
from hsi.observe.redact import MASK
from hsi.text import shell

_CHANGED = re.compile(
    r"\b(?:now|moved|no longer|changed|upgraded|switched|instead of|ahora|maintenant|jetzt|agora|теперь)\b"
    r"|変更|移行|現在|改为|现在|已经|升级|이제|변경|바뀌"
)


def _ended(evidence: Evidence, bucket: Bucket, reason: str, decision: Decision, needs_user: bool = False) -> Proposal:
    return Proposal(evidence=evidence, decision=decision, bucket=bucket, reason=reason, needs_user=needs_user)


def settle_notes(evidence: Evidence, knowledge: Knowledge) -> Proposal | None:
    """Before any model sees a stored entry."""
    stored = knowledge.notes()
    for note in filter(None, (evidence.note, evidence.other)):
        if MASK in note.entry:
            reason = f"an entry in {note.store} looks like it holds a secret; take it out"
            return _ended(evidence, "defer", reason, Decision(action="defer"), needs_user=True)
        if not any((known.store, known.id) == (note.store, note.id) for known in stored):
            return _ended(evidence, "skip", "the entry has changed since", Decision(action="skip"))
    return None


def current(note: Note, knowledge: Knowledge) -> Note:
    """The same note, within its entry as that stands now."""
    return next((known for known in knowledge.notes() if (known.store, known.id) == (note.store, note.id)), note)


def has_steps(text: str) -> bool:
    commands = [command for _, command in shell.commands_in(text) if " " in command]
    return len(commands) >= 2 or len(re.findall(r"(?<![\w.])\d[.)、）](?!\d)|[①-⑨]|&&|→|->", text)) >= 2


def placement(evidence: Evidence, note: Note, fact: Fact, knowledge: Knowledge) -> Decision | Proposal:
    stays = Decision(action="skip", fact=fact)
    if fact.home == "skill" and has_steps(note.text):
        return Decision(action="create_skill", operation="memory_to_skill", fact=fact)
    if fact.store is None or fact.store == note.store:
        return _ended(evidence, "skip", "the entry stays where it is", stays)
    # A rule reads well in either store, and a preference that names a place is as much a fact.
    if fact.unsure or fact.type == "iron_rule" or (fact.store == "user" and names_a_place(note.text)):
        return _ended(evidence, "defer", f"unclear whether the entry belongs in {fact.store}", stays).model_copy(
            update={"final": True}
        )
    if closed := knowledge.closed.get(fact.store) or knowledge.closed.get(note.store):
        return _ended(evidence, "defer", closed, stays, needs_user=True)
    return Decision(action="mutate_memory", operation="move", fact=fact)


def pair_option(evidence: Evidence, later: Note, earlier: Note) -> Decision | Proposal:
    kind: FactType = "user_pref" if later.store == "user" else "environment_fact"
    for kept, extra in ((earlier, later), (later, earlier)):
        if says_it_all(kept.text, extra.text):
            fact = Fact(text=kept.text, type=kind, relation="repeats", related=extra)
            return Decision(action="mutate_memory", operation="deduplicate", fact=fact)
    fact = Fact(text=later.text, type=kind, relation="contradicts", related=earlier)
    # Place in the file proves nothing, as a replaced entry keeps its place. The later one must speak of a change.
    names_old = all(occurs(value, later.text) for value in values(earlier.text))
    if (names_old or _CHANGED.search(normal(later.text))) and not _CHANGED.search(normal(earlier.text)):
        return Decision(action="mutate_memory", fact=fact)
    return _ended(evidence, "defer", "two entries may disagree", Decision(action="defer", fact=fact))


def skills_option(evidence: Evidence, knowledge: Knowledge) -> Decision | Proposal:
    skills = [skill for name in evidence.skills if (skill := knowledge.skill(name)) and skill.editable]
    if len(skills) < len(evidence.skills):
        return _ended(evidence, "skip", "the skill is gone or protected now", Decision(action="skip"))
    source = skills[-1]
    if evidence.kind == "twin_skills":
        option = Decision(action="mutate_skill", maintenance_action="merge", skill=skills[0].name, source=source.name)
        obstacle = merge_obstacle(source, knowledge, skills[0].name)
    else:
        option = Decision(action="archive_skill", skill=source.name)
        if source.use_count > 1:
            return _ended(evidence, "skip", "it has been of use, so its ageing is left to the Curator", option)
        obstacle = archive_obstacle(source, knowledge)
    return _ended(evidence, "defer", obstacle, option, needs_user=True) if obstacle else option
