"""The user's own cases, under `evaluator/runtime-eval-cases/`. We write `harvested.jsonl`; other files are theirs."""

import json
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

from hsi.calibration.cases import Case, load_cases
from hsi.observe.redact import redact
from hsi.store.files import runtime_dir, write_text

MAX_LABELLED = 800
MAX_UNCOMMENTED = 20  # each challenger is run on them all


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


def harvested(home: Path) -> dict[str, Case]:
    path = cases_dir(home) / "harvested.jsonl"
    return {case.id: case for case in load_cases(path)} if path.exists() else {}


def update_harvest(home: Path, new: Iterable[Case], withdrawn: Container[str] = ()) -> None:
    """A new case takes the place of one with its id."""
    stored = harvested(home)
    cases = {id: case for id, case in stored.items() if id not in withdrawn} | {case.id: redacted(case) for case in new}
    newest = sorted(cases.values(), key=lambda case: (-case.evidence.at, case.id))
    kept = [case for case in newest if case.label != "uncommented"][:MAX_LABELLED]
    kept += [case for case in newest if case.label == "uncommented"][:MAX_UNCOMMENTED]
    if {case.id: case for case in kept} != stored:
        lines = (json.dumps(_row(case), ensure_ascii=False) + "\n" for case in kept)
        write_text(cases_dir(home) / "harvested.jsonl", "".join(lines))


def read_cases(home: Path, public: Iterable[Case]) -> tuple[list[Case], list[Case]]:
    """The private and the public cases. A user's line replaces the case of the same id, and keeps its side."""
    shipped = {case.id: case for case in public}
    private: dict[str, Case] = {}
    for path in sorted(cases_dir(home).glob("*.jsonl"), key=lambda path: (path.name != "harvested.jsonl", path)):
        for case in load_cases(path):
            old = private.get(case.id) or shipped.pop(case.id, None)
            own = {"group": old.group if old else case.group, "label": "user"}
            private[case.id] = case if path.name == "harvested.jsonl" else redacted(case.model_copy(update=own))
    return list(private.values()), list(shipped.values())
