"""The user's own cases, under `evaluator/runtime-eval-cases/`. We write `harvested.jsonl`; other files are theirs."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hsi.calibration.cases import Case, load_cases
from hsi.observe.redact import redact
from hsi.store.files import runtime_dir, write_text

MAX_SCORED = 150  # the gate runs every one, so they must not outgrow its budget
MAX_UNSCORED = 300


def cases_dir(home: Path) -> Path:
    return runtime_dir(home) / "evaluator" / "runtime-eval-cases"


def redacted(case: Case) -> Case:
    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(clean, value))
        return redact(value) if isinstance(value, str) else value

    return Case.model_validate(clean(_row(case)) | {"id": case.id, "group": case.group})


def _row(case: Case) -> dict[str, Any]:
    return {"v": case.v} | case.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def update_harvest(home: Path, from_episodes: Iterable[Case], left_behind: Iterable[Case]) -> None:
    """A stored case keeps its snapshot and its side. Only an episode can change its label."""
    path = cases_dir(home) / "harvested.jsonl"
    stored = {case.id: case for case in load_cases(path)} if path.exists() else {}
    cases = dict(stored)
    groups = {key: case.group for case in stored.values() for key in _kin(case)}
    for decisive, found in ((False, left_behind), (True, from_episodes)):
        for case in found:
            old = cases.get(case.id)
            relabels = decisive and case.label == "outcome"
            if old and (old.expect == case.expect or not (relabels or (old.label == "none" and case.expect))):
                continue
            group = old.group if old else next((groups[key] for key in _kin(case) if key in groups), case.group)
            groups = dict.fromkeys(_kin(case), group) | groups
            cases[case.id] = redacted(case.model_copy(update={"group": group}))
    newest = sorted(cases.values(), key=lambda case: (-case.evidence.at, case.id))
    kept = [case for case in newest if case.expect][:MAX_SCORED]
    kept += [case for case in newest if not case.expect][:MAX_UNSCORED]
    if {case.id: case for case in kept} != stored:
        write_text(path, "".join(json.dumps(_row(case), ensure_ascii=False) + "\n" for case in kept))


def _kin(case: Case) -> list[str]:
    """What ties a case to others, which must then be on its side: the same failure, or a chat in common."""
    failure = case.evidence.failure
    return [*([f"failure {failure.signature}"] if failure and failure.signature else []), *case.evidence.chats]


def read_cases(home: Path, public: Iterable[Case]) -> tuple[list[Case], list[Case]]:
    """The private and the public cases. A user's line replaces the case of the same id, and keeps its side."""
    shipped = {case.id: case for case in public}
    private: dict[str, Case] = {}
    for path in sorted(cases_dir(home).glob("*.jsonl"), key=lambda path: (path.name != "harvested.jsonl", path)):
        for case in load_cases(path):
            old = private.get(case.id) or shipped.pop(case.id, None)
            private[case.id] = redacted(case.model_copy(update={"group": old.group}) if old else case)
    return list(private.values()), list(shipped.values())
