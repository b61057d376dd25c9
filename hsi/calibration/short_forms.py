"""The short forms that a case may be written in. `Case` documents them."""

from collections.abc import Sequence
from typing import Any

from hsi.compat import fact_of
from hsi.domain.decision import Decision
from hsi.domain.errors import nearest_word
from hsi.domain.evidence import Evidence, Match
from hsi.domain.knowledge import Knowledge
from hsi.domain.lesson import Lesson
from hsi.domain.transcript import Transcript, Turn
from hsi.guards.fixes import failure_in, stated_in

CHAT_TIME = 1_768_478_400  # a fixed noon, since prompts give the date and recordings go by the prompt
_CHANGE = ("in", "old", "new")
_TURN = ("user", "assistant", "other", "run", "result")


def expanded(given: dict[str, Any]) -> dict[str, Any]:
    case = dict(given)
    if isinstance(chat := case.get("evidence"), Transcript):
        case["evidence"] = {
            "id": chat.id,
            "chats": [chat.id],
            **chat.model_dump(include={"turns", "loaded", "project"}),
        }
    if isinstance(case.get("evidence"), dict):
        case["evidence"] = _evidence(case["evidence"])
    if isinstance(case.get("decision"), dict) and isinstance(case.get("evidence"), Evidence):
        knowledge = Knowledge.model_validate(case.get("knowledge", {}))
        case["decision"] = _decision(case["decision"], case["evidence"], knowledge)
    if isinstance(change := case.get("change"), dict) and change.keys() & set(_CHANGE):
        _require_fields(change, _CHANGE, "a change")
        case["change"] = _change(str(change.get("in", "memory")), change.get("old") or None, change.get("new") or None)
    return case


def _require_fields(given: dict[str, Any], valid: Sequence[str], of: str) -> None:
    for key in given:
        if key not in valid:
            raise ValueError(f"{of} has no field {key!r}; {nearest_word(key, valid)}")


def _evidence(given: dict[str, Any]) -> Evidence:
    kind = "failure" if given.get("failure") else "entry" if given.get("note") else "conversation"
    evidence = {"kind": kind} | given
    for name in ("said", "later"):
        if isinstance(words := given.get(name), list):
            numbered = enumerate(words, 1)
            evidence[name] = [{"text": s, "id": f"{name}-{n}"} if isinstance(s, str) else s for n, s in numbered]
    if isinstance(turns := given.get("turns"), list):
        start = Evidence.model_validate(evidence | {"turns": ()}).at or CHAT_TIME
        evidence["turns"] = [_turn(turn, start + number) for number, turn in enumerate(turns)]
    return Evidence.model_validate(evidence)


def _turn(given: Any, at: float) -> Any:
    if not isinstance(given, dict) or "speaker" in given:
        return given
    _require_fields(given, [*_TURN, *Turn.model_fields], "a turn")
    turn = {"at": at} | given
    if speaker := next((name for name in ("user", "assistant", "other") if name in turn), None):
        return {"speaker": speaker, "text": turn.pop(speaker)} | turn
    if "run" in turn:
        turn = {"tool": "terminal", "shell": True, "call": turn.pop("run")} | turn
    return {"speaker": "tool", "text": turn.pop("result", "")} | turn if "tool" in turn else given


def _decision(given: dict[str, Any], evidence: Evidence, knowledge: Knowledge) -> Decision:
    patch = {"action": "mutate_skill", "maintenance_action": "patch"} if given.get("skill") else {}
    fields = given if "action" in given else {"action": "mutate_memory"} | patch | given
    if isinstance(fact := given.get("fact"), dict):
        fields = fields | {"fact": _fact(fact, evidence, knowledge)}
    if isinstance(short := given.get("lesson"), dict) and evidence.turns and "turns" not in short:
        lesson = _lesson(({"scope": "job"} if given.get("skill") else {}) | short, evidence)
        fields = {"fact": fact_of(lesson)} | fields | {"lesson": lesson}
    decision = Decision.model_validate(fields)
    if decision.match or not decision.skill or "action" in given:
        return decision
    if not (skill := knowledge.skill(decision.skill)):
        nearest = f"; {nearest_word(decision.skill, [one.name for one in knowledge.skills])}" * bool(knowledge.skills)
        raise ValueError(f"the decision's skill {decision.skill} is not in `knowledge`{nearest}")
    failure = evidence.failure or (failure_in(decision.lesson) if decision.lesson else None)
    stated = stated_in(skill, failure.command) if failure else None
    return decision.model_copy(update={"match": stated or Match(skill=skill.name, kind="search")})


def _fact(given: dict[str, Any], evidence: Evidence, knowledge: Knowledge) -> dict[str, Any]:
    source = evidence.said[0] if evidence.said else evidence.note
    fact = ({"text": source.text, "source": source.id} if source and "text" not in given else {}) | given
    if isinstance(related := fact.get("related"), str):
        fact["related"] = next((note for note in knowledge.notes() if note.text == related), None)
        if not fact["related"]:
            raise ValueError("`fact.related` must be an entry of `knowledge`, word for word")
    return fact


def _lesson(given: dict[str, Any], evidence: Evidence) -> Lesson:
    turns, stated = evidence.turns, given.get("sure") != "shown"
    quotes = [turn.text for turn in turns if (turn.speaker == "user" if stated else turn.failed)]
    known = {"id": evidence.id, "chats": evidence.chats, "loaded": evidence.loaded, "at": turns[-1].at}
    return Lesson.model_validate(known | {"turns": turns, "quotes": quotes} | given)


def _change(target: str, old: object, new: object) -> dict[str, Any]:
    place, _, skill = target.partition(":")
    kind = "replace" if old and new else "add" if new else "remove"
    edit = {"place": place, "skill": skill, "before": old, "after": new}
    return {"kind": ("patch" if old else "create") if skill else kind, "target": target, "edits": [edit]}
