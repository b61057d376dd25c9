"""Reads the two built-in memory stores. Not through Hermes's loader, which takes an unreadable file for empty."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hsi.domain.errors import UsageError
from hsi.domain.knowledge import DELIMITER, Knowledge, Store
from hsi.host.config import section
from hsi.host.runtime import hermes_home

_FILE: dict[Store, str] = {"memory": "MEMORY.md", "user": "USER.md"}
_SWITCH: dict[Store, str] = {"memory": "memory_enabled", "user": "user_profile_enabled"}


@dataclass(frozen=True)
class Memory:
    entries: tuple[str, ...]
    limit: int
    closed: str = ""  # why it takes no write, and what the user should do


def memory_path(store: Store) -> Path:
    return hermes_home() / "memories" / _FILE[store]


def provider_name(config: dict[str, Any]) -> str:
    return str(section(config, "memory").get("provider") or "").strip()


def read_memory(store: Store, config: dict[str, Any]) -> Memory:
    options, path = section(config, "memory"), memory_path(store)
    limit = _limit(store, options)
    try:
        text = path.read_text(encoding="utf-8")  # as Hermes does: CRLF becomes LF, and a BOM stays
    except FileNotFoundError:
        text = ""
    except UnicodeDecodeError:
        return Memory((), limit, f"{path} is not UTF-8; save it as UTF-8")
    except OSError as error:
        return Memory((), limit, f"{path} cannot be read ({error.strerror}); make it a file that you can read")
    entries = [entry.strip() for entry in text.split(DELIMITER) if entry.strip()]
    closed = ""
    if str(options.get(_SWITCH[store], True)).strip().lower() in ("false", "no", "off", "0", "none", ""):
        closed = f"{path.name} is turned off; turn it on with `hermes config set memory.{_SWITCH[store]} true`"
    elif (longest := max(map(len, entries), default=0)) > limit:
        closed = (
            f"Hermes reads {longest:,} characters of {path} as one entry, past its cap of {limit:,}, and refuses every "
            f"write; shorten it, split it with lines holding only §, or raise memory.{store}_char_limit"
        )
    elif text.strip() != DELIMITER.join(entries):
        closed = f"Hermes refuses to rewrite {path}; remove its empty entries and the blank space around each § line"
    return Memory(tuple(dict.fromkeys(entries)), limit, closed)


def _limit(store: Store, options: dict[str, Any]) -> int:
    key = f"{store}_char_limit"
    given = options.get(key)
    try:
        return Knowledge().limits[store] if given is None or given == "" else int(given)
    except (TypeError, ValueError, OverflowError):
        raise UsageError(f"config.yaml: memory.{key} cannot be {given!r}: it should be a whole number") from None
