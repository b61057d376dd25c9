"""How often the extractor is right about what a later chat did with a stored lesson. See evals/README.md."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dspy

import hsi
from evals.benchmarks.scenarios import DAY, PATIENCE
from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision, Fact
from hsi.domain.episode import Episode
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge, Skill
from hsi.domain.lesson import Bearing, How, Lesson
from hsi.domain.transcript import Transcript, Turn
from hsi.lm.litellm_chat import litellm_chat
from hsi.lm.meter import Outage
from hsi.modules import digest
from hsi.modules.desk import overlapped
from hsi.modules.predict import Unparsed
from hsi.modules.program import SelfImprovement

DATA = Path(__file__).parents[1] / "later"
START = 1_780_315_200  # noon on 1 June 2026, so that a rerun asks the same
AT_ONCE = 6  # calls
# As in a verdict, the weightiest judgement of one lesson in one chat is the one that counts.
BY_WEIGHT: tuple[How, ...] = ("mentioned", "followed", "broken", "said_again", "maybe_undo", "undo")

Pair = tuple[str, str]  # a chat, and the key of a stored lesson


@dataclass
class Home:
    knowledge: Knowledge
    changes: list[Episode]

    @classmethod
    def of(cls, raw: dict[str, Any]) -> "Home":
        """Each stored lesson is written by a change of ours, a day after the one before. Its key is the change's id."""
        skills = [Skill(name=name, body=f"{body}\n") for name, body in raw["skills"].items()]
        outdated = [one["was"] for one in raw["stored"] if "was" in one]
        home = cls(Knowledge(skills=tuple(skills), memory=tuple(outdated), user=raw["user"]), [])
        for days, stored in enumerate(raw["stored"]):
            home._learn(stored, START + days * DAY)
        return home

    def _learn(self, stored: dict[str, Any], at: float) -> None:
        text, target = stored["text"], stored["place"]
        if skill := self.knowledge.skill(target.partition(":")[2]):
            edit = Edit(place="skill", skill=skill.name, before=skill.text, after=f"{skill.text}- {text}\n")
        else:
            edit = Edit(place=target, before=stored.get("was"), after=text)
        change = Change(kind="patch" if skill else "replace" if edit.before else "add", target=target, edits=(edit,))
        decision = Decision(
            action="mutate_skill" if skill else "mutate_memory",
            lesson=Lesson(text=text, at=at),
            fact=Fact(text=text, type="procedure" if skill else "user_pref"),
        )
        evidence = Evidence(kind="conversation", at=at)
        self.changes.append(
            Episode(id=stored["key"], at=at, run="", change=change, decision=decision, evidence=evidence)
        )
        self.knowledge = change.applied_to(self.knowledge)


def read(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (DATA / f"{name}.jsonl").read_text("utf-8").splitlines()]


def run(base_url: str, model: str) -> bool:
    """False if a call had no usable answer."""
    homes, chats, program = {raw["id"]: Home.of(raw) for raw in read("homes")}, read("chats"), SelfImprovement()
    extractor = program.memory_gap_extractor
    dated = [(raw["home"], _transcript(raw, START + 14 * DAY + number * 3600)) for number, raw in enumerate(chats)]
    calls = [
        (home, group)
        for name, home in homes.items()
        for group in digest.calls((chat for where, chat in dated if where == name), extractor.context_chars)
    ]

    def ask(call: tuple[Home, list[Transcript]]) -> list[Bearing] | None:
        home, group = call
        try:
            return list(extractor(group, home.knowledge, home.changes).bearings)
        except Unparsed as error:
            print(f"{group[0].id} to {group[-1].id}: {error}")
            return None

    try:
        with dspy.context(lm=hsi.model(litellm_chat(model, base_url, PATIENCE))):
            answers = list(overlapped(ask, calls, AT_ONCE))
    except Outage as outage:
        raise SystemExit(str(outage)) from None
    print(f"{len(chats)} later chats in {len(calls)} calls, read by {model}")
    print(*figures(chats, [bearing for answer in answers for bearing in answer or ()]), sep="\n")
    return None not in answers


def _transcript(raw: dict[str, Any], at: float) -> Transcript:
    turns = tuple(Turn(**turn, at=at + number) for number, turn in enumerate(raw["turns"]))
    return Transcript(id=raw["id"], turns=turns, loaded=raw["loaded"])


def figures(chats: list[dict[str, Any]], bearings: list[Bearing]) -> Iterator[str]:
    labels: dict[Pair, How] = {(chat["id"], key): how for chat in chats for key, how in chat["expect"].items()}
    # The entries that were there before us have no key, and no label.
    ranked = sorted(bearings, key=lambda one: BY_WEIGHT.index(one.how))
    given = {(one.chat, one.episode or (one.entry.text if one.entry else "")): one for one in ranked}
    for how in BY_WEIGHT:
        said = [pair for pair, one in given.items() if one.how == how]
        right, labelled = sum(labels.get(pair) == how for pair in said), list(labels.values()).count(how)
        yield f"{how:11} right: {right} of {len(said)} given; found: {right} of {labelled} labelled"
    quiet = {chat["id"] for chat in chats if not chat["expect"]}
    yield f"chats with no label that got no judgement: {len(quiet - {chat for chat, _ in given})} of {len(quiet)}"
    why = {chat["id"]: chat["why"] for chat in chats}
    for chat, key in sorted(labels.keys() | given.keys()):
        label, one = labels.get((chat, key)), given.get((chat, key))
        if label != (one and one.how):
            answer = f"{one.how} (“{one.quote}”)" if one else "nothing"
            yield f"miss in {chat}, {key}: labelled {label or 'nothing'}, given {answer}. {why[chat]}"
