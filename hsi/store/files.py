"""Private, versioned, crash-safe files."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TypeVar

import pydantic

from hsi.domain.errors import HsiError
from hsi.domain.value import Value

T = TypeVar("T", bound=Value)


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


def read_lines(path: Path, kind: type[T]) -> Iterator[T]:
    """Skips torn lines."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            with contextlib.suppress(ValueError):
                yield kind.model_validate_json(line)
