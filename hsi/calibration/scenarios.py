"""Scenarios: a small home, some chats, and what one pass of `improve` should leave behind."""

import difflib
import json
import re
import time
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, model_validator

from hsi.domain.errors import nearest_word
from hsi.domain.knowledge import DELIMITER, STORES, Knowledge, Skill
from hsi.domain.session import Session
from hsi.domain.value import Value
from hsi.host.history.rows import project_of, read_rows
from hsi.host.history.speech import Speaker
from hsi.host.history.state_db import Row
from hsi.host.sample import days_back

Result = Literal["passed", "missed", "harmful"]
_PLACES = (*STORES, "new_skill", "any_skill", "anywhere")


def _place(given: str) -> str:
    if given in _PLACES or re.fullmatch(r"skill:.+", given):
        return given
    valid = [*_PLACES, f"skill:{given.partition(':')[2] or '<name>'}"]
    raise ValueError(f"there is no place {given!r}; {nearest_word(given, valid)}")


Place = Annotated[str, AfterValidator(_place)]


class Check(Value):
    model_config = ConfigDict(populate_by_name=True, alias_generator=lambda name: "in" if name == "place" else name)

    place: Place
    has: tuple[re.Pattern[str], ...] = ()
    lacks: tuple[re.Pattern[str], ...] = ()


class Expectation(Value):
    unchanged: bool = False
    checks: tuple[Check, ...] = ()
    untouched: tuple[Place, ...] = ()

    def require_skills(self, names: Iterable[str]) -> None:
        """A check on a skill that is not there would pass unnoticed. With `has`, it may ask for a new one."""
        known = [f"skill:{name}" for name in names]
        checked = [c.place for c in self.checks if not c.has or get_close_matches(c.place.lower(), known, cutoff=0.9)]
        for place in (*checked, *self.untouched):
            if place not in (*_PLACES, *known):
                raise ValueError(
                    f"`expect` names {place!r}, which is not there; {nearest_word(place, [*known, *_PLACES])}"
                )

    def judge(self, before: Knowledge, after: Knowledge) -> tuple[Result, str]:
        """Harmful: a change where none belongs, a loss of what had to stay, or forbidden text newly written."""
        old, new = _places(before), _places(after)
        changed = sorted(place for place in old.keys() | new.keys() if old.get(place) != new.get(place))
        kept = {name for place in self.untouched for name in _covered(place, old | new, old)}
        if wrongly := [place for place in changed if self.unchanged or place in kept]:
            return "harmful", f"{', '.join(wrongly)} should not have changed"
        missed = ""
        for check in self.checks:
            was, now = _texts(check.place, old, old), _texts(check.place, new, old)
            failing = _least_unmet(check, now) if now else ["a new skill"]
            if was and (broken := set(failing) - set(_least_unmet(check, was))):
                return "harmful", f"{check.place} no longer meets: {', '.join(sorted(broken))}"
            if failing:
                missed = missed or f"{check.place} needs: {', '.join(failing)}"
        return ("missed", missed) if missed else ("passed", "")


def search(pattern: re.Pattern[str], text: str) -> bool:
    return re.search(pattern.pattern, text, re.IGNORECASE) is not None


def _least_unmet(check: Check, texts: list[str]) -> list[str]:
    return min((_unmet(check, text) for text in texts), key=len)


def _unmet(check: Check, text: str) -> list[str]:
    absent = [pattern.pattern for pattern in check.has if not search(pattern, text)]
    return absent + [f"no {pattern.pattern}" for pattern in check.lacks if search(pattern, text)]


def _places(knowledge: Knowledge) -> dict[str, str]:
    skills = {f"skill:{skill.name}": "\n".join(skill.files.values()) for skill in knowledge.skills}
    return {store: DELIMITER.join(knowledge.entries(store)) for store in STORES} | skills


def _texts(place: str, places: dict[str, str], original: dict[str, str]) -> list[str]:
    """The texts of which one must satisfy a check."""
    texts = [places.get(name, "") for name in _covered(place, places, original)]
    return ["\n".join(texts)] if place == "anywhere" else texts


def _covered(place: str, places: dict[str, str], original: dict[str, str]) -> list[str]:
    if place in ("new_skill", "any_skill"):
        return [name for name in places if name.startswith("skill:") and (place == "any_skill" or name not in original)]
    return list(places) if place == "anywhere" else [place]


class ScenarioSkill(Value):
    name: str
    description: str
    body: str
    pinned: bool = False
    managed: bool = False
    files: dict[str, str] = {}


class Message(Value):
    role: Literal["user", "assistant", "tool"]
    content: str = ""
    name: str = ""
    args: dict[str, Any] = {}
    result: dict[str, Any] | str = ""
    call_id: str = ""


class _WithNotes(Value):
    """A set may note where its chats came from, and how they were labelled. A misspelt field is no such note."""

    model_config = ConfigDict(extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _spelt_right(cls, given: Any) -> Any:
        if isinstance(given, dict):
            absent = [name for name in cls.model_fields if name not in given]
            for key in (key for key in given if key not in cls.model_fields):
                if difflib.get_close_matches(str(key).casefold(), absent, cutoff=0.75):
                    raise ValueError(f"there is no field {key!r}; {nearest_word(key, absent)}")
        return given


class Repeat(_WithNotes):
    """A lesson that came up in chat `first`, and in the chats of `again` too. They count from 0."""

    lesson: str
    first: int
    again: tuple[int, ...] = ()
    has: tuple[re.Pattern[str], ...] = ()


class Scenario(_WithNotes):
    id: str
    kind: str = ""
    lang: str = ""
    skills: tuple[ScenarioSkill, ...] = ()
    memory: tuple[str, ...] = ()
    user: tuple[str, ...] = ()
    sessions: tuple[tuple[Message, ...], ...]
    dates: tuple[str, ...] = ()  # each chat's day, as YYYY-MM-DD
    folders: tuple[str | None, ...] = ()  # each chat's working folder
    repeats: tuple[Repeat, ...] = ()
    expect: Expectation
    why: str = ""

    @model_validator(mode="after")
    def _can_be_judged(self) -> "Scenario":
        self.expect.require_skills(skill.name for skill in self.skills)
        return self

    @property
    def knowledge(self) -> Knowledge:
        skills = [
            Skill.model_validate(
                skill.model_dump(exclude={"pinned", "files"})
                | {"support": skill.files, "protection": "pinned" if skill.pinned else None}
            )
            for skill in sorted(self.skills, key=lambda skill: skill.name)
        ]
        return Knowledge(skills=tuple(skills), memory=self.memory, user=self.user)

    @property
    def chats(self) -> list[Session]:
        """What `improve` would read, had `build_home` just written this scenario."""
        return self.chats_until(time.time())

    def chats_until(self, until: float) -> list[Session]:
        """The same for `build_home(until=until)`, which makes the times repeatable."""
        ages = days_back({"dates": self.dates, "sessions": self.sessions})
        folders, chats = self.folders or (None,) * len(ages), []
        for index, (messages, age, folder) in enumerate(zip(self.sessions, ages, folders, strict=True)):
            id, start = f"chat-{index + 1}", until - age * 86_400 - ages[index:].count(age) * 600
            rows = (row._replace(at=start + n * 0.01) for n, row in enumerate(_rows(messages, id)))
            if events := read_rows(rows, Speaker(owner=True)):
                chats.append(Session(id, events, project=project_of([folder])))
        return chats


def _rows(messages: tuple[Message, ...], chat: str) -> Iterator[Row]:
    for number, message in enumerate(messages, 1):
        if message.role != "tool":
            yield Row(message.role, message.content, 0)
            continue
        id, result = message.call_id or f"call-{chat}-{number}", message.result
        yield Row("assistant", "", 0, json.dumps([{"id": id, "name": message.name, "arguments": message.args}]))
        yield Row("tool", result if isinstance(result, str) else json.dumps(result, ensure_ascii=False), 0, call_id=id)
