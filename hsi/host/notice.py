"""Reads the one setting that a hook needs, without the settings model and so without pydantic."""

from typing import Any

from hsi.host.runtime import hermes_config

_KEYS = ("plugins", "entries", "hermes_self_improvement", "settings", "skill_notice")


def notice_wanted() -> bool:
    values: list[Any] = [hermes_config()]
    for key in _KEYS:  # spelled as freely as any other setting
        sections = [value for value in values if isinstance(value, dict)]
        values = [
            value
            for section in sections
            for name, value in section.items()
            if str(name).strip().lower().replace("-", "_") == key
        ]
    return any(str(value).strip().lower() in ("true", "yes", "on", "1", "y", "t") for value in values)
