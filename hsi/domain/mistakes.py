"""Pydantic's errors, reworded to name the nearest valid word."""

import re
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from hsi.domain.errors import nearest_word


def named(error: ValidationError, model: type[BaseModel]) -> ValidationError:
    """Unknown fields come first, since a misspelt one is also why another is missing."""
    problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    reworded: list[InitErrorDetails] = [
        {
            "type": PydanticCustomError(problem["type"], "{said}", {"said": _said(problem, model)}),
            "loc": problem["loc"],
            "input": problem["input"],
        }
        for problem in problems
    ]
    return ValidationError.from_exception_data(error.title, reworded)


def _said(problem: ErrorDetails, model: type[BaseModel]) -> str:
    given, context, place = problem["input"], problem.get("ctx", {}), problem["loc"]
    if "said" in context:  # by a value inside this one
        return problem["msg"]
    match problem["type"]:
        case "extra_forbidden" if fields := _fields_at(model, place[:-1]):
            return f"there is no such field; {nearest_word(place[-1], fields)}"
        case "literal_error" if words := re.findall(r"'([^']*)'", context["expected"]):
            return f"it cannot be {given!r:.40}; {nearest_word(given, words)}"
        case "tuple_type" | "list_type":
            return f"it takes a list, and not {type(given).__name__}; put even one item in [ ]"
        case "model_type" if fields := _fields_at(model, place):
            return f"it takes `{context['class_name']}` or its fields ({', '.join(fields)}), and not {given!r:.40}"
    return problem["msg"].removeprefix("Value error, ")


def _fields_at(model: type[BaseModel], place: tuple[int | str, ...]) -> list[str]:
    for step in place:  # a step that is no field is an index or a key
        if field := model.model_fields.get(str(step)):
            model = next(iter(_models_in(field.annotation)), model)
    return [*(field.alias or name for name, field in model.model_fields.items()), *getattr(model, "short_forms", ())]


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if inner := get_args(annotation):
        return [model for part in inner for model in _models_in(part)]
    return [annotation] if isinstance(annotation, type) and issubclass(annotation, BaseModel) else []
