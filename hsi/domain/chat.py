"""The boundary with a model: whoever can answer a `ChatRequest` can serve the program."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hsi.domain.errors import ModelError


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


def text_of(content: Any) -> str:
    """A message's content is a text or a list of parts, of which reasoning and pictures are no part of the text."""
    if not isinstance(content, list):
        return content or ""
    parts = ({"text": part} if isinstance(part, str) else dict(part) for part in content)
    return "".join(part.get("text") or "" for part in parts if part.get("type", "text").endswith("text"))


def reply_in(response: Any) -> ChatReply:
    """From a chat completion in OpenAI's form."""
    if not getattr(response, "choices", None):
        raise ModelError("the endpoint's answer is not a chat completion; check its base_url")
    choice, usage = response.choices[0], getattr(response, "usage", None)
    return ChatReply(
        text=text_of(getattr(choice.message, "content", None)),
        model=getattr(response, "model", None) or "",
        truncated=getattr(choice, "finish_reason", None) == "length",
        input_tokens=getattr(usage, "prompt_tokens", None) or 0,
        output_tokens=getattr(usage, "completion_tokens", None) or 0,
    )


Chat = Callable[[ChatRequest], ChatReply]
"""May raise whatever its client raises; `hsi.lm` turns that into a `ModelError`."""
