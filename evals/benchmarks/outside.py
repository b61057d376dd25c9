"""What the benchmarks on outside data share: reading the user's file, and keeping the results."""

import json
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, StringConstraints, ValidationError

Row = TypeVar("Row", bound=BaseModel)
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def read_rows(path: Path, kind: type[Row], key: str) -> list[Row]:
    """A bad line ends the run before any call is paid for. No two rows may have the same `key`."""
    rows: dict[str, Row] = {}
    for number, line in enumerate(path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        if not line.strip():
            continue
        try:
            row = kind.model_validate_json(line)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the line"
            raise SystemExit(f"{path}, line {number}: {where}: {first['msg']}") from None
        if rows.setdefault(getattr(row, key), row) is not row:
            raise SystemExit(f"{path}, line {number}: an earlier line has the same {key}")
    if not rows:
        raise SystemExit(f"{path} is empty")
    return list(rows.values())


def keep(path: Path, record: Any) -> None:
    path.write_text(json.dumps(record, ensure_ascii=False, indent=1), "utf-8")
