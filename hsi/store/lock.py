"""One run of a kind at a time in a home. The system frees the lock when its holder dies."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from hsi.domain.errors import HsiError
from hsi.store.files import private_dir, runtime_dir


@contextlib.contextmanager
def run_lock(home: Path, name: str, wait_seconds: float = 0) -> Iterator[None]:
    # SQLite's is the one file lock in the standard library that works on every system, and between threads.
    path = private_dir(runtime_dir(home) / "cache") / f"{name}.lock"
    if not path.exists():  # closing any handle to an existing file would drop this process's lock on it
        os.close(os.open(path, os.O_CREAT, 0o600))
    elif path.stat().st_size:  # we never write to it, and SQLite refuses whatever a crash or a sync tool left there
        os.truncate(path, 0)
    with contextlib.closing(sqlite3.connect(path, timeout=wait_seconds)) as connection:
        try:
            connection.execute("PRAGMA journal_mode=OFF")
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            busy = f"another `{name}` is running in this home; try again when it ends"
            raise HsiError(busy if "locked" in str(error) else f"cannot lock {path}: {error}") from error
        yield
