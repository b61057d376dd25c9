"""Models outside Hermes: a litellm model string and an optional base URL."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from hsi.domain.chat import Chat, ChatReply, ChatRequest, reply_in


def litellm_chat(model: str, base_url: str = "", timeout: float = 300) -> Chat:
    send = _sender(model, base_url)

    def chat(request: ChatRequest) -> ChatReply:
        options = {"response_format": request.response_format, "temperature": request.temperature}
        given = {name: value for name, value in options.items() if value is not None}
        return reply_in(send(messages=request.messages, timeout=min(timeout, request.timeout or timeout), **given))

    return chat


def _sender(model: str, base_url: str) -> Callable[..., Any]:
    if not base_url or not (model.startswith("openai/") or "/" not in model):
        os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # or importing it downloads a price list
        import litellm

        litellm.suppress_debug_info = True
        if not base_url or model.partition("/")[0] in litellm.provider_list:
            return partial(litellm.completion, model=model, api_base=base_url or None, drop_params=True, max_retries=0)
    # An OpenAI-compatible endpoint may answer with a list of parts, which litellm refuses.
    from openai import OpenAI

    client = OpenAI(base_url=base_url, api_key=_key_for(base_url), max_retries=0)
    return partial(client.chat.completions.create, model=model.removeprefix("openai/"))


def _key_for(base_url: str) -> str:
    """OpenAI's key goes only to the endpoint that it is for. A local server wants none, but the client insists."""
    owner = os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE") or "https://api.openai.com"
    own = os.environ.get("OPENAI_API_KEY") if urlsplit(base_url)[:2] == urlsplit(owner)[:2] else None
    return os.environ.get("HSI_API_KEY") or own or "none"
