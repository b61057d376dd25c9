"""The ledger of memory entries."""

from pathlib import Path

from hsi.domain.note_record import NoteRecord
from hsi.store.files import Stored, load, runtime_dir, save


class _Notes(Stored):
    records: dict[str, NoteRecord] = {}


def _path(home: Path) -> Path:
    return runtime_dir(home) / "ledgers" / "notes.json"


def read_notes(home: Path) -> dict[str, NoteRecord]:
    """By `Note.id`."""
    return (load(_path(home), _Notes) or _Notes()).records


def save_notes(home: Path, records: dict[str, NoteRecord]) -> None:
    save(_path(home), _Notes(records=records))
