"""Any `dspy.LM` as a `Chat`, so that it can be budgeted, counted and recorded like the others."""

from typing import Any

import dspy

from hsi.domain.chat import Chat, ChatReply, ChatRequest


class _Verbatim(dspy.Adapter):
    """Only through an adapter does every release of DSPy send plain messages along with the LM's own options."""

    def format_system_message(self, signature: Any) -> str:
        return str(signature.instructions)

    def format_user_message_content(self, signature: Any, inputs: dict[str, Any], *_: Any, **__: Any) -> str:
        return str(inputs["text"])

    def format_assistant_message_content(self, signature: Any, outputs: dict[str, Any], *_: Any, **__: Any) -> str:
        return str(outputs["reply"])

    def parse(self, signature: Any, completion: str) -> dict[str, Any]:
        return {"reply": completion}


def dspy_chat(lm: dspy.BaseLM) -> Chat:
    """The LM keeps its own temperature, cache and retries."""

    def chat(request: ChatRequest) -> ChatReply:
        system = "\n".join(message["content"] for message in request.messages if message["role"] == "system")
        *earlier, last = (message["content"] for message in request.messages if message["role"] != "system")
        demos = [{"text": text, "reply": reply} for text, reply in zip(earlier[::2], earlier[1::2], strict=True)]
        options = {}
        if request.response_format and "response_format" in lm.supported_params:
            options["response_format"] = (
                request.response_format if lm.supports_response_schema else {"type": "json_object"}
            )
        # The LM in front of this one has told the callbacks of the call already.
        with dspy.context(callbacks=[]), dspy.track_usage() as tracker:
            try:
                text = _Verbatim()(lm, options, dspy.Signature("text -> reply", system), demos, {"text": last})[0][
                    "reply"
                ]
            except dspy.AdapterParseError:  # the reply was empty
                text = ""
        used: dict[str, Any] = next(iter(tracker.get_total_tokens().values()), {})
        return ChatReply(text, lm.model, False, used.get("prompt_tokens") or 0, used.get("completion_tokens") or 0)

    return chat
