"""The ledger of memory entries, and of those that are gone."""

import time
from collections.abc import Iterable
from pathlib import Path

from hsi.domain.lesson import Earlier
from hsi.domain.note_record import NoteRecord
from hsi.store.files import Stored, load, runtime_dir, save

MAX_GONE = 200


class _Notes(Stored):
    records: dict[str, NoteRecord] = {}
    gone: tuple[Earlier, ...] = ()


def _path(home: Path) -> Path:
    return runtime_dir(home) / "ledgers" / "notes.json"


def _read(home: Path) -> _Notes:
    return load(_path(home), _Notes) or _Notes()


def read_notes(home: Path) -> dict[str, NoteRecord]:
    """By `Note.id`."""
    return _read(home).records


def gone_notes(home: Path, records: dict[str, NoteRecord], also: Iterable[Earlier] = ()) -> list[Earlier]:
    """The entries that were once stored, and are not among `records`. An old chat must not bring them back.

    `also` has what the chats show to be gone. Each keeps the time at which it was first missed.
    """
    saved, now = _read(home), time.time()
    lost = [
        Earlier(status="deleted", text=old.text, at=max(old.created, old.reworded, old.last_verified), gone_by=now)
        for key, old in saved.records.items()
        if key not in records
    ]
    stored = {record.text for record in records.values()}
    gone: dict[tuple[str, float], Earlier] = {}
    for one in (*saved.gone, *lost, *also):
        gone.setdefault((one.text, one.at), one)
    return sorted((one for one in gone.values() if one.text not in stored), key=lambda one: one.at)[-MAX_GONE:]


def save_notes(home: Path, records: dict[str, NoteRecord], also_gone: Iterable[Earlier] = ()) -> None:
    notes = _Notes(records=records, gone=tuple(gone_notes(home, records, also_gone)))
    if notes != _read(home):
        save(_path(home), notes)
