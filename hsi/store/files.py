"""Private, versioned, crash-safe files."""

import codecs
import contextlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, TypeVar

import pydantic

from hsi.domain.errors import HsiError
from hsi.domain.value import Value

T = TypeVar("T", bound=Value)

_VERSION = re.compile(rb'\s*\{\s*"v":\s*(\d+)')


class Stored(Value):
    """A value that is a whole file, or one line of a ledger."""

    v: Literal[1] = 1  # the format version


def runtime_dir(home: Path) -> Path:
    return home / "self-improvement"


def private_dir(folder: Path) -> Path:
    if not folder.is_dir():
        private_dir(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def write_text(path: Path, text: str) -> Path:
    """Readers see the old file or the new one, never part of either."""
    descriptor, temporary = tempfile.mkstemp(dir=private_dir(path.parent), prefix=".hsi-", suffix=".tmp")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="replace", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
    return path


def save(path: Path, value: Value) -> Path:
    """Never over a file in a newer format, even one that its reader can do without."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        if (stored := _VERSION.match(file.read(64))) and int(stored[1]) > getattr(value, "v", 1):
            raise HsiError(f"{path} is from a newer release (format {int(stored[1])}); upgrade, or move it away")
    return write_text(path, value.model_dump_json(indent=1) + "\n")


def load(path: Path, kind: type[T]) -> T | None:
    """None when there is no such file. A damaged one is an error, so that it is never overwritten unnoticed."""
    try:
        return kind.model_validate_json(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise HsiError(f"{path} is damaged or from a newer release ({first_problem(error)}); move it away") from error


def first_problem(error: ValueError) -> str:
    if not isinstance(error, pydantic.ValidationError):
        return str(error)
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    return f"{where}: {problem['msg']}" if where else problem["msg"]


def append(path: Path, value: Value) -> None:
    private_dir(path.parent)
    with open(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "a+b") as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # a torn line must not swallow this one
                file.write(b"\n")
        file.write(value.model_dump_json().encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def read_lines(path: Path, kind: type[T], notices: list[str] | None = None) -> list[T]:
    """A record that cannot be read is an error. A caller that only shows records passes `notices` to get it there."""
    try:
        with path.open("rb") as file:
            faults: list[str] = []
            records = list(parse_lines(path, enumerate(file, 1), kind, faults))
    except FileNotFoundError:
        return []
    if faults and notices is None:
        raise HsiError(fault_notices(faults)[0])
    if notices is not None:
        notices += fault_notices(faults)
    return records


def parse_lines(path: Path, lines: Iterable[tuple[int, bytes]], kind: type[T], faults: list[str]) -> Iterator[T]:
    """Passes over blank and torn lines, and names in `faults` every other line that is not a `kind`."""
    for number, line in lines:
        try:
            yield kind.model_validate_json(line.removeprefix(codecs.BOM_UTF8).rstrip(b"\0\r\n"))
        except pydantic.ValidationError as error:
            if not _is_torn(error):
                faults.append(f"{path}, line {number}, is damaged or from a newer release ({first_problem(error)})")


def _is_torn(error: pydantic.ValidationError) -> bool:
    """JSON that ends too soon, as a crash leaves it. Later appends put such a line anywhere in the file."""
    problem = error.errors()[0]
    return problem["type"] == "json_invalid" and "EOF while parsing" in problem["msg"]


def fault_notices(faults: list[str]) -> list[str]:
    """One message for them all, or none."""
    if not faults:
        return []
    more = len(faults) - 1
    others = "" if not more else ", as is 1 more line" if more == 1 else f", as are {more} more lines"
    return [f"{faults[0]}{others}; upgrade, or repair or remove what cannot be read"]
