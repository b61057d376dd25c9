"""How a signature becomes a prompt. DSPy's own JSON prompt spends more tokens on schemas than our roles on evidence."""

import json
import re
from contextlib import suppress
from typing import Any, Literal, get_args, get_origin

import dspy
import pydantic

_THOUGHT_ENDS = re.compile(r"</(?:think|thinking|thought|reasoning)>")


def inert(text: str) -> str:
    """DSPy reads these markers as syntax wherever they stand."""
    return text.replace("<<CUSTOM-TYPE-", "<< CUSTOM-TYPE-").replace("[[ ## ", "[[ # ")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=lambda model: model.model_dump())


def _sketch(annotation: Any) -> str:
    """The shape of an answer, for providers that enforce no schema."""
    if get_origin(annotation) is Literal:
        return _json("|".join(get_args(annotation)))
    if get_origin(annotation) is list:
        return f"[{_sketch(get_args(annotation)[0])}]"
    if isinstance(annotation, type) and issubclass(annotation, pydantic.BaseModel) and annotation is not dspy.Reasoning:
        return _object(annotation.model_fields)
    return {bool: "true|false", int: "1"}.get(annotation, '"…"')


def _object(fields: dict[str, Any]) -> str:
    return "{" + ",".join(f'"{name}":{_sketch(field.annotation)}' for name, field in fields.items()) + "}"


def render_inputs(inputs: dict[str, Any], indent: str = "") -> str:
    """Every text is a JSON string on one line, so none can pose as another field or turn."""
    lines = []
    for name, value in inputs.items():
        key = " ".join(str(name).split())
        if isinstance(value, dict) and any(value.values()):
            lines += [f"{indent}{key}:", render_inputs(value, f"{indent} ")]
        elif value and not isinstance(value, dict):
            lines.append(f"{indent}{key}: {inert(_json(value))}")
    return "\n".join(lines)


def _answer_in(reply: str) -> Any:
    """The object after the reasoning, whose opening tag may be missing. It may itself quote a closing tag."""
    for start in (0, *(tag.end() for tag in _THOUGHT_ENDS.finditer(reply))):
        with suppress(ValueError):
            opening = reply.index("{", start)
            answer, end = json.JSONDecoder(strict=False).raw_decode(reply, opening)
            if "<think" not in reply[start:opening] and not _THOUGHT_ENDS.search(reply, end):
                return answer
    raise ValueError("it holds no whole JSON object")


class CompactAdapter(dspy.JSONAdapter):
    """Kernel and overlay are the whole system message, the same on every call, so a server can cache it."""

    def format_system_message(self, signature: Any) -> str:
        return f"{inert(signature.instructions)}\n\nAnswer with JSON: {_object(signature.output_fields)}"

    def format_user_message_content(
        self, signature: Any, inputs: dict[str, Any], prefix: str = "", suffix: str = "", main_request: bool = False
    ) -> str:
        return render_inputs({name: inputs.get(name) for name in signature.input_fields})

    def format_assistant_message_content(
        self, signature: Any, outputs: dict[str, Any], missing_field_message: str | None = None
    ) -> str:
        return _json({name: outputs[name] for name in signature.output_fields if name in outputs})

    def parse(self, signature: Any, completion: str) -> dict[str, Any]:
        """Strict, where DSPy would repair: a broken reply is no answer."""
        try:
            answer = _answer_in(completion)
            return {
                name: pydantic.TypeAdapter(field.annotation).validate_python(answer[name])
                for name, field in signature.output_fields.items()
            }
        except (ValueError, KeyError) as error:
            raise dspy.AdapterParseError("CompactAdapter", signature, completion, str(error)) from error
