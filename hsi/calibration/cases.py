"""An eval case, and the JSONL files that hold cases. Imports no DSPy."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from hsi.calibration.scenarios import Expectation, Scenario
from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision, Home, Relation, Resolution
from hsi.domain.errors import UsageError
from hsi.domain.evidence import Evidence, Match
from hsi.domain.knowledge import Knowledge
from hsi.domain.roles import Role
from hsi.domain.value import Value, digest
from hsi.guards.fixes import stated_in
from hsi.resources import data_path
from hsi.store.files import first_problem

Part = Literal[Role, "flow"]
Label = Literal["model", "user", "history", "outcome", "none"]

_EXPECTS: dict[Part, tuple[str, ...]] = {
    "target_resolver": ("skill", "resolution"),
    "memory_gap_extractor": ("facts",),
    "planner": ("act",),
    "editor": ("checks",),
    "evaluator": ("accept",),
    "flow": ("checks", "unchanged"),
}


class ExpectedFact(Value):
    home: Home
    message: int = Field(default=1, ge=1)  # its place in `evidence.said`
    relation: Relation | None = None  # None: any
    related: str = ""  # a piece of the stored entry that it repeats or contradicts


class Expected(Expectation):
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
    label      where `expect` came from: model (written by a model beforehand), user, history, outcome or none
    why        one general sentence on why that is right. Calibration shows it to the model that rewrites overlays
    evidence   an `Evidence`. Its `kind` may be left out, and `said` and `later` may be plain strings:
                 {"said": ["Never use bold."], "later": ["Bold is fine after all."]}
                 {"failure": {"command": "...", "error": "...", "recovery": "...", "request": "..."},
                  "loaded": ["backup"], "chats": ["a", "b"]}
                 {"note": {"store": "memory", "text": "..."}}
    knowledge  a `Knowledge`: {"skills": [{"name", "description", "body"}], "memory": ["..."], "user": ["..."]}
    decision   the option on offer to the planner, editor and evaluator; for the resolver, only its `fact` counts.
               `action` follows from whether it names a `skill`, `match` is worked out from the evidence, and
               `fact.text` is the first thing said, or the note:
                 {"skill": "backup"}
                 {"skill": "backup", "fact": {"type": "procedure"}}
                 {"fact": {"type": "environment_fact", "relation": "contradicts", "related": "<the whole entry>"}}
    change     for the evaluator: a `Change`, or just {"old": "...", "new": "..."}; either may be left out
    expect     by role. Without it the case is kept but not scored.
                 target_resolver       {"skill": "backup"}; {"skill": "none"} for unresolved or skip_noise alike;
                                       or {"resolution": ["memory_candidate"]}, any of those listed
                 memory_gap_extractor  {"facts": [{"home": "user", "message": 1, "relation": "contradicts",
                                       "related": "a piece of the entry"}]}; {"facts": []} when nothing lasts.
                                       Homes: user, memory, skill, nowhere (as good as no fact), AGENTS.md, SOUL.md
                 planner               {"act": true}; false for skip or defer alike
                 editor                {"checks": [{"in": "memory", "has": ["regex"], "lacks": ["regex"]}]}, on the
                                       knowledge after the change, which must also pass the guards. `in` is memory,
                                       user, skill:<name>, new_skill, any_skill or anywhere
                 evaluator             {"accept": true}; false for revise or reject alike
                 flow                  `checks` and `untouched` (places), or {"unchanged": true}
    """

    v: Literal[1] = 1  # the format version
    id: str = Field(min_length=1)
    group: str = ""
    role: Part
    kind: str = ""
    lang: str = ""
    label: Label = "user"
    why: str = ""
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
        case = given | {"group": given.get("group") or given.get("id", "")}
        if isinstance(case.get("evidence"), dict):
            case["evidence"] = _evidence(case["evidence"])
        if isinstance(case.get("decision"), dict) and isinstance(case.get("evidence"), Evidence):
            knowledge = Knowledge.model_validate(case.get("knowledge", {}))
            case["decision"] = _decision(case["decision"], case["evidence"], knowledge)
        if isinstance(change := case.get("change"), dict) and change and change.keys() <= {"old", "new"}:
            edit = Edit(place="memory", before=change.get("old") or None, after=change.get("new") or None)
            kind = "replace" if edit.before and edit.after else "add" if edit.after else "remove"
            case["change"] = {"kind": kind, "target": "memory", "edits": [edit]}
        return case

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
        if self.role == "memory_gap_extractor" and not (self.evidence.said or self.evidence.note):
            raise ValueError("a memory_gap_extractor case needs `evidence.said` or `evidence.note`")
        if any(fact.message > max(1, len(self.evidence.said)) for fact in expect.facts or ()):
            raise ValueError("an expected fact names a message that `evidence.said` does not have")
        if expect.skill not in (None, "none") and not self.knowledge.skill(expect.skill or ""):
            raise ValueError(f"the expected skill {expect.skill} is not in `knowledge`")
        return self

    @property
    def fingerprint(self) -> str:
        return digest(self.model_dump_json(exclude_defaults=True))

    @property
    def inputs(self) -> dict[str, Any]:
        """The arguments of `SelfImprovement`."""
        role = None if self.role == "flow" else self.role
        return {name: getattr(self, name) for name in ("evidence", "knowledge", "decision", "change")} | {"role": role}


def _evidence(given: dict[str, Any]) -> Evidence:
    kind = "failure" if given.get("failure") else "entry" if given.get("note") else "conversation"
    evidence = {"kind": kind} | given
    for name in ("said", "later"):
        if isinstance(words := given.get(name), list):
            numbered = enumerate(words, 1)
            evidence[name] = [{"text": s, "id": f"{name}-{n}"} if isinstance(s, str) else s for n, s in numbered]
    return Evidence.model_validate(evidence)


def _decision(given: dict[str, Any], evidence: Evidence, knowledge: Knowledge) -> Decision:
    patch = {"action": "mutate_skill", "maintenance_action": "patch"} if given.get("skill") else {}
    fields = given if "action" in given else {"action": "mutate_memory"} | patch | given
    if isinstance(fact := given.get("fact"), dict):
        source = evidence.said[0] if evidence.said else evidence.note
        fact = ({"text": source.text, "source": source.id} if source and "text" not in fact else {}) | fact
        if isinstance(related := fact.get("related"), str):
            fact["related"] = next((note for note in knowledge.notes() if note.text == related), None)
            if not fact["related"]:
                raise ValueError("`fact.related` must be an entry of `knowledge`, word for word")
        fields = fields | {"fact": fact}
    decision = Decision.model_validate(fields)
    if decision.match or not decision.skill or "action" in given:
        return decision
    if not (skill := knowledge.skill(decision.skill)):
        raise ValueError(f"the decision's skill {decision.skill} is not in `knowledge`")
    stated = stated_in(skill, evidence.failure.command) if evidence.failure else None
    return decision.model_copy(update={"match": stated or Match(skill=skill.name, kind="search")})


def load_cases(path: str | Path) -> list[Case]:
    """The cases of a JSONL file, or of every such file in a folder."""
    return [item for item in _load(Path(path), scenarios=False) if isinstance(item, Case)]


def load_items(path: str | Path) -> list[Case | Scenario]:
    """Cases and scenarios alike. A line with `sessions` is a scenario."""
    return _load(Path(path), scenarios=True)


def public_cases() -> list[Case]:
    folders = [data_path("evals/cases"), data_path("evals/proposal")]
    return [case for folder in folders if folder.is_dir() for case in load_cases(folder)]


def _load(path: Path, scenarios: bool) -> list[Case | Scenario]:
    items: dict[str, Case | Scenario] = {}
    for file in sorted(path.glob("*.jsonl")) if path.is_dir() else [path]:
        for number, line in _lines(file):
            try:
                row = json.loads(line)
                is_scenario = scenarios and isinstance(row, dict) and "sessions" in row
                item = Scenario.model_validate(row) if is_scenario else Case.model_validate(row)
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
