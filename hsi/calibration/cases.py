"""An eval case, and the JSONL files that hold cases. Imports no DSPy."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from hsi.calibration.scenarios import Expectation, Scenario
from hsi.calibration.short_forms import expanded
from hsi.domain.change import Change
from hsi.domain.decision import Decision, Home, Relation, Resolution
from hsi.domain.errors import UsageError, nearest_word
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge
from hsi.domain.roles import Role
from hsi.domain.value import Value, digest, listed
from hsi.resources import data_path
from hsi.store.files import first_problem

Part = Literal[Role, "flow"]
Label = Literal["model", "user", "feedback", "observed", "suspected", "uncommented", "history", "outcome", "none"]
PROOF: tuple[Label, ...] = ("user", "feedback", "observed")  # only these count at the gate

_EXPECTS: dict[Part, tuple[str, ...]] = {
    "target_resolver": ("skill", "resolution"),
    "memory_gap_extractor": ("facts",),
    "planner": ("act",),
    "editor": ("checks", "unchanged", "wording"),
    "evaluator": ("accept",),
    "flow": ("checks", "unchanged", "lesson"),
}


class ExpectedFact(Value):
    home: Home
    message: int = Field(default=1, ge=1)  # its place in `evidence.said`
    has: tuple[re.Pattern[str], ...] = ()  # in the lesson's text
    relation: Relation | None = None  # with `repeats`, finding no lesson is right too
    related: str = ""  # not graded; cases from release 0.1.0 hold it


class ExpectedLesson(Value):
    """One lesson of a chat, in whatever words. Nothing is expected of the chat's other lessons."""

    text: str
    quotes: tuple[str, ...] = ()
    written: bool


class Wording(Value):
    """The editor's text should be nearer to the user's than to the one that they corrected."""

    wanted: str
    corrected: str


class Expected(Expectation):
    lesson: ExpectedLesson | None = None
    wording: Wording | None = None
    skill: str | None = None
    resolution: tuple[Resolution, ...] | None = None
    facts: tuple[ExpectedFact, ...] | None = None
    act: bool | None = None
    accept: bool | None = None


class Case(Value):
    """One question to one role, or to the whole flow, with the outcome that is right. One JSON object a line.

    id         unique
    group      the chat or scenario it comes from (default: the id). A group is never split, and counts once in the gate
    role       target_resolver, memory_gap_extractor, planner, editor, evaluator or flow
    kind       any word to report by
    lang       such as "en"
    label      where `expect` came from: model (written by a model beforehand), user, feedback, observed, suspected,
               uncommented or none; release 0.1.0 also wrote history and outcome
    at_fault   the role that went wrong when the chat was first read, if that is known
    why        one general sentence on why that is right. Calibration shows it to the model that rewrites overlays
    evidence   an `Evidence`, or in Python a `Transcript`.
               Its `kind` may be left out, and `said` and `later` may be plain strings:
                 {"said": ["Never use bold."], "later": ["Bold is fine after all."]}
                 {"failure": {"command": "...", "error": "...", "recovery": "...", "request": "..."},
                  "loaded": ["backup"], "chats": ["a", "b"]}
                 {"note": {"store": "memory", "text": "..."}}
               A whole chat serves every role. `run` is a shell call, and `other` is not the owner:
                 {"turns": [{"user": "..."}, {"assistant": "..."}, {"other": "..."},
                            {"run": "make", "result": "...", "failed": true},
                            {"tool": "web_extract", "call": "...", "result": "..."}], "loaded": ["backup"]}
    knowledge  a `Knowledge`: {"skills": [{"name", "description", "body"}], "memory": ["..."], "user": ["..."]}
    decision   the option on offer to the planner, editor and evaluator; for the resolver, only what was learned counts.
               `action` follows from whether it names a `skill`, `match` is worked out from the evidence, and
               `fact.text` is the first thing said, or the note:
                 {"skill": "backup"}
                 {"skill": "backup", "fact": {"type": "procedure"}}
                 {"fact": {"type": "environment_fact"}}
               With a whole chat, give the `lesson` instead of a `fact`. It cites every turn:
                 {"skill": "backup", "lesson": {"text": "...", "scope": "job", "sure": "shown"}}
    change     for the evaluator: a `Change`, or {"in": "skill:backup", "old": "...", "new": "..."}. `in` is memory
               unless given, and `old` or `new` may be left out
    expect     by role. Without it the case is kept but not scored.
                 target_resolver       {"skill": "backup"}; {"skill": "none"} for unresolved or skip_noise alike;
                                       or {"resolution": ["memory_candidate"]}, any of those listed
                 memory_gap_extractor  {"facts": [{"home": "user", "message": 1, "has": ["regex"]}]}; {"facts": []} when
                                       nothing is to be written now. Homes: user, memory, skill or AGENTS.md (alike),
                                       SOUL.md, nowhere (as good as no fact). A whole chat counts as one message
                 planner               {"act": true}; false for skip or defer alike
                 editor                {"checks": [{"in": "memory", "has": ["regex"], "lacks": ["regex"]}]}, on the
                                       knowledge after the change, which must also pass the guards. `in` is memory,
                                       user, skill:<name>, new_skill, any_skill or anywhere. Or {"unchanged": true}
                 evaluator             {"accept": true}; false for revise or reject alike
                 flow                  `checks` and `untouched` (places); {"unchanged": true}; or
                                       {"lesson": {"text": "...", "quotes": ["..."], "written": false}}
    """

    v: Literal[1] = 1  # the format version
    id: str = Field(min_length=1)
    group: str = ""
    role: Part
    kind: str = ""
    lang: str = ""
    label: Label = "user"
    why: str = ""
    at_fault: Role | None = None
    evidence: Evidence
    knowledge: Knowledge = Field(default_factory=Knowledge)
    decision: Decision | None = None
    change: Change | None = None
    expect: Expected | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_short_forms(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return expanded(given) | {"group": given.get("group") or given.get("id", "")}

    @model_validator(mode="after")
    def _can_be_run(self) -> "Case":
        expect = self.expect
        if expect is None:
            return self
        stated = {name for name, value in expect if value != Expected.model_fields[name].default}
        if not stated & set(_EXPECTS[self.role]):
            raise ValueError(f"`expect` of a {self.role} case needs {' or '.join(_EXPECTS[self.role])}")
        if self.role in ("planner", "editor") and not self.decision:
            raise ValueError(f"a {self.role} case needs a `decision`")
        if self.role == "evaluator" and not self.change:
            raise ValueError("an evaluator case needs a `change`")
        evidence = self.evidence
        if self.role == "memory_gap_extractor" and not (evidence.turns or evidence.said or evidence.note):
            raise ValueError("a memory_gap_extractor case needs `evidence.turns`, `evidence.said` or `evidence.note`")
        if any(fact.message > (1 if evidence.turns else max(1, len(evidence.said))) for fact in expect.facts or ()):
            raise ValueError("an expected fact names a message that `evidence.said` does not have")
        names = [skill.name for skill in self.knowledge.skills]
        if expect.skill not in (None, "none", *names):
            nearest = nearest_word(expect.skill, [*names, "none"])
            raise ValueError(f"the expected skill {expect.skill} is not in `knowledge`; {nearest}")
        if expect.checks or expect.untouched:
            names += [self.decision.skill] if self.decision and self.decision.skill else []
            expect.require_skills(names)
        return self

    @property
    def fingerprint(self) -> str:
        return digest(self.model_dump_json(exclude_defaults=True))

    @property
    def inputs(self) -> dict[str, Any]:
        """The arguments of `SelfImprovement`."""
        role = None if self.role == "flow" else self.role
        return {name: getattr(self, name) for name in ("evidence", "knowledge", "decision", "change")} | {"role": role}


def load_cases(path: str | Path) -> list[Case]:
    """The cases of a JSONL file, or of every such file in a folder."""
    return [item for item in _load(path, scenarios=False) if isinstance(item, Case)]


def load_items(path: str | Path) -> list[Case | Scenario]:
    """Cases and scenarios alike. A line with `sessions` is a scenario."""
    return _load(path, scenarios=True)


def public_cases() -> list[Case]:
    folders = [data_path("evals/cases"), data_path("evals/proposal")]
    return [case for folder in folders if folder.is_dir() for case in load_cases(folder)]


def as_items(given: Any) -> list[Case | Scenario]:
    """From values, dicts, the examples that hold cases, or paths. One alone will do."""
    items: list[Case | Scenario] = []
    for number, one in enumerate(listed(getattr(given, "case", given)), 1):
        one = getattr(one, "case", one)
        try:
            items += load_items(one) if isinstance(one, str | Path) else [_item(one, scenarios=True)]
        except ValueError as error:
            raise UsageError(f"case {number}: {first_problem(error)}") from error
    return items


def _item(given: object, scenarios: bool) -> Case | Scenario:
    if isinstance(given, Case | Scenario):
        return given
    is_scenario = (
        scenarios and isinstance(given, dict) and ("sessions" in given or not given.keys() & {"role", "evidence"})
    )
    return Scenario.model_validate(given) if is_scenario else Case.model_validate(given)


def _load(given: str | Path, scenarios: bool) -> list[Case | Scenario]:
    if not isinstance(given, str | os.PathLike):
        raise UsageError(f"give the path of one file or folder of cases, and not {type(given).__name__}")
    path = Path(given)
    items: dict[str, Case | Scenario] = {}
    for file in sorted(path.glob("*.jsonl")) if path.is_dir() else [path]:
        for number, line in _lines(file):
            try:
                item = _item(json.loads(line), scenarios)
            except json.JSONDecodeError as error:
                problem = f"not one JSON object on one line ({error.msg}, column {error.colno})"
                raise UsageError(f"{file}, line {number}: {problem}") from error
            except ValueError as error:
                raise UsageError(f"{file}, line {number}: {first_problem(error)}") from error
            if item.id in items:
                raise UsageError(f"{file}, line {number}: the id {item.id} is used twice")
            items[item.id] = item
    return list(items.values())


def _lines(file: Path) -> Iterable[tuple[int, str]]:
    try:
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{file}, line {number}: not UTF-8; save the file as UTF-8") from error
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from error
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
