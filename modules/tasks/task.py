from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from hsi.domain.change import Change
from hsi.domain.text import script


@dataclass(frozen=True)
class Task:
    instruction: str
    outputs: dict[str, Any]  # the signature's fields that this task asks for, with their types
    build: Callable[[Any], Change]
    current: dict[str, str] = field(default_factory=dict)
    room: int | None = None


def in_language_of(text: str) -> str:
    """Small models drift into English unless the language is named."""
    name = script(text)
    return "in the same language as the evidence" if name == "Latin" else f"in {name}"
