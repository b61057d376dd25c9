"""The boundary with a model: whoever can answer a `ChatRequest` can serve the program."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ChatRequest:
    messages: list[dict[str, str]]
    response_format: dict[str, Any] | None = None  # in OpenAI's wire form
    temperature: float | None = None
    timeout: float | None = None  # seconds left in the run's budget; the route's own limit also holds


@dataclass(frozen=True)
class ChatReply:
    text: str
    model: str = ""  # the one that answered, which after a fallback is not the one asked for
    truncated: bool = False
    input_tokens: int = 0
    output_tokens: int = 0


Chat = Callable[[ChatRequest], ChatReply]
"""May raise whatever its client raises; `hsi.lm` turns that into a `ModelError`."""
