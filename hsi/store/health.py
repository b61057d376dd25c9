"""The last health scan, and the dates that outlast it."""

import json
from pathlib import Path

from hsi.domain.errors import HsiError
from hsi.domain.finding import Finding
from hsi.domain.knowledge import Store
from hsi.domain.value import Value
from hsi.observe.notice import notices_path
from hsi.store.files import Stored, load, runtime_dir, save, write_text


class StoreUse(Value):
    store: Store
    used: int
    limit: int


class Health(Stored):
    findings: tuple[Finding, ...] = ()  # new ones first, without those silenced
    silenced: int = 0
    skills_checked: int = 0
    at: float = 0.0
    stores: tuple[StoreUse, ...] = ()
    index_chars: int = 0  # of the skill index that every prompt carries


class Dates(Stored):
    first_seen: dict[str, float] = {}  # by finding id
    clean: dict[str, float] = {}  # by skill: the last scan that found nothing certain in it


def _path(home: Path, name: str) -> Path:
    return runtime_dir(home) / "ledgers" / name


def last_scan(home: Path) -> Health | None:
    try:
        return load(_path(home, "health.json"), Health)
    except HsiError:  # the next scan makes it again
        return None


def read_dates(home: Path) -> Dates:
    try:
        return load(_path(home, "health-dates.json"), Dates) or Dates()
    except HsiError:  # at worst, old findings show as new for a day
        return Dates()


def save_scan(home: Path, health: Health, dates: Dates, notices: dict[str, str]) -> None:
    save(_path(home, "health-dates.json"), dates)
    save(_path(home, "health.json"), health)
    write_text(notices_path(home), json.dumps({"v": 1, "notices": notices}))
