"""What we know about a memory entry, kept outside it so that it costs no prompt space."""

from typing import Literal

from hsi.domain.decision import FactType
from hsi.domain.knowledge import Store
from hsi.domain.value import Value


class NoteRecord(Value):
    store: Store
    text: str  # redacted; kept so that a rewording can be recognised
    type: FactType | None = None  # None until a placement review has seen it
    unsure: bool = False  # the review gave two answers, or saw an earlier wording
    owner: Literal["ai", "user"] = "user"
    source: Literal["manual", "auto-extracted"] = "manual"
    writer: Literal["unknown", "agent", "background_review", "improve"] = "unknown"
    created: float  # when it was written, or else first seen
    reworded: float = 0.0
    last_verified: float
    contradicts: tuple[str, ...] = ()  # the ids of entries that it disagrees with, unresolved
