"""A chat as it happened. Plain slotted classes, because a month of history makes hundreds of thousands."""

from dataclasses import dataclass, field
from typing import Any, Literal

EventKind = Literal["user", "context", "assistant", "tool"]
RESULT_CHARS = 1200  # from both ends, since an error comes last


@dataclass(slots=True)
class Event:
    """One turn or tool call. Its arguments and its text are whole, and not yet redacted.

    Only `user` is the owner's own words. Cron prompts, compaction summaries and other people are `context`.
    For a `tool`, `text` is the output and any error. Redacting costs far more than reading, so it is left to
    whoever shows or stores a text.
    """

    kind: EventKind
    text: str
    at: float = 0.0
    tool: str = ""
    args: dict[str, Any] = field(default_factory=dict)
    failed: bool = False
    call_id: str = ""
    by_review: bool = False  # made by Hermes's background review
    sizes: tuple[int, ...] = ()  # of what each of its operations wrote, as the journal cuts its arguments


@dataclass(slots=True)
class Session:
    id: str
    events: list[Event]
    source: str = "cli"
    project: str = ""  # its git root or folder; empty for the home directory, or when unknown
