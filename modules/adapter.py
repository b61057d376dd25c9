"""How a signature becomes a prompt. DSPy's own JSON prompt spends more tokens on schemas than our roles on evidence."""

import json
import re
from typing import Any, Literal, get_args, get_origin

import dspy
import pydantic

from hsi.domain.decision import FactType
from hsi.observe.redact import redact

_THINKING = re.compile(r"<think>.*?</think>", re.DOTALL)


def inert(text: str) -> str:
    """DSPy reads these markers as syntax wherever they stand."""
    return text.replace("<<CUSTOM-TYPE-", "<< CUSTOM-TYPE-").replace("[[ ## ", "[[ # ")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda model: model.model_dump())


def _sketch(annotation: Any) -> str:
    """The shape of an answer, for providers that enforce no schema."""
    if get_origin(annotation) is Literal:
        options = get_args(annotation)
        # The types of fact are explained in the kernel, and need not be spelled out for every message.
        return '"<type>"' if set(options) >= set(get_args(FactType)) else "|".join(map(_json, options))
    if get_origin(annotation) is list:
        return f"[{_sketch(get_args(annotation)[0])}, ...]"
    if isinstance(annotation, type) and issubclass(annotation, pydantic.BaseModel):
        return _object(annotation.model_fields)
    return {bool: "true|false", int: "1"}.get(annotation, '"..."')


def _object(fields: dict[str, Any]) -> str:
    return "{" + ", ".join(f'"{name}": {_sketch(field.annotation)}' for name, field in fields.items()) + "}"


def _quoted(value: object) -> str:
    return _json(inert(redact(value)) if isinstance(value, str) else value)


def render_inputs(inputs: dict[str, Any]) -> str:
    """Every value is redacted and a JSON string, so no text can pose as another field."""
    lines = []
    for name, value in inputs.items():
        if not value:
            continue
        if isinstance(value, dict):
            lines += [f"{name}:", *(f"  {key}: {_quoted(item)}" for key, item in value.items() if item)]
        elif isinstance(value, list):
            lines += [f"{name}:", *(f"  - {_quoted(item)}" for item in value)]
        else:
            lines.append(f"{name}: {_quoted(value)}")
    return "\n".join(lines)


class CompactAdapter(dspy.JSONAdapter):
    """Kernel and overlay are the whole system message, the same on every call, so a server can cache it."""

    def format_system_message(self, signature: Any) -> str:
        return inert(signature.instructions)

    def format_user_message_content(
        self, signature: Any, inputs: dict[str, Any], prefix: str = "", suffix: str = "", main_request: bool = False
    ) -> str:
        given = render_inputs({name: inputs.get(name) for name in signature.input_fields})
        return f"{given}\n\nAnswer with JSON: {_object(signature.output_fields)}" if main_request else given

    def format_assistant_message_content(
        self, signature: Any, outputs: dict[str, Any], missing_field_message: str | None = None
    ) -> str:
        return _json({name: outputs[name] for name in signature.output_fields if name in outputs})

    def parse(self, signature: Any, completion: str) -> dict[str, Any]:
        """Strict, where DSPy would repair: a broken reply is no answer."""
        text = _THINKING.sub("", completion)
        try:
            answer, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
            return {
                name: pydantic.TypeAdapter(field.annotation).validate_python(answer[name])
                for name, field in signature.output_fields.items()
            }
        except (ValueError, KeyError) as error:
            raise dspy.AdapterParseError("CompactAdapter", signature, completion, str(error)) from error
