"""Our changes that wait in Hermes's approval queue."""

from collections.abc import Iterable
from pathlib import Path

from hsi.domain.staged import Staged
from hsi.store.files import Stored, load, runtime_dir, save


class _Queue(Stored):
    changes: tuple[Staged, ...] = ()


def _path(home: Path) -> Path:
    return runtime_dir(home) / "ledgers" / "staged.json"


def read_staged(home: Path) -> tuple[Staged, ...]:
    queue = load(_path(home), _Queue)
    return queue.changes if queue else ()  # an empty `_Queue` would build its schema, at every start


def save_staged(home: Path, changes: Iterable[Staged]) -> None:
    save(_path(home), _Queue(changes=tuple(changes)))
