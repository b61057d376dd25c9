"""Models outside Hermes: a litellm model string and an optional base URL."""

import os

from hsi.domain.chat import Chat, ChatReply, ChatRequest


def litellm_chat(model: str, base_url: str = "", timeout: float = 300) -> Chat:
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # or importing it downloads a price list
    import litellm

    litellm.suppress_debug_info = True
    if base_url and model.partition("/")[0] not in litellm.provider_list:
        model = f"openai/{model}"
    keyless = base_url and model.startswith("openai/") and not os.environ.get("OPENAI_API_KEY")

    def chat(request: ChatRequest) -> ChatReply:
        response = litellm.completion(
            model=model,
            messages=request.messages,
            response_format=request.response_format,
            temperature=request.temperature,
            api_base=base_url or None,
            api_key="none" if keyless else None,  # a local server wants none, but the client insists
            timeout=min(timeout, request.timeout or timeout),
            drop_params=True,
        )
        choice, usage = response.choices[0], getattr(response, "usage", None)
        return ChatReply(
            text=choice.message.content or "",
            model=response.model or model,
            truncated=choice.finish_reason == "length",
            input_tokens=usage.prompt_tokens if usage else 0,
            output_tokens=usage.completion_tokens if usage else 0,
        )

    return chat
