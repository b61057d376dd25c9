"""Our settings, read from Hermes's config.yaml as people and `hermes config set` really write them."""

import difflib
import math
import re
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from hsi.domain.errors import UsageError
from hsi.domain.settings import RetiredModel, Settings
from hsi.host.config import read_config
from hsi.host.runtime import hermes_home

_ENTRY = ("plugins", "entries", "hermes-self-improvement")
_EMPTY = ("", "null", "~")


def load_settings() -> Settings:
    try:
        return Settings.model_validate(_section(Settings, _given(), ""))
    except ValidationError as error:
        first = error.errors()[0]
        raise _wrong(".".join(map(str, first["loc"])), first["input"], first["msg"]) from None


def _given() -> Any:
    entry: Any = read_config()
    for depth, key in enumerate(_ENTRY, 1):
        entry = _child(entry, key)
        if _is_empty(entry):
            return {}
        if not isinstance(entry, dict):
            raise UsageError(f"config.yaml: {'.'.join(_ENTRY[:depth])} must hold `key: value` lines")
    for key in map(_folded, entry):  # the entry's other keys are Hermes's own
        if key != "settings" and (key in Settings.model_fields or difflib.get_close_matches(key, ["settings"], 1, 0.8)):
            raise UsageError(f"config.yaml: '{key}' is not read there; settings go under {'.'.join(_ENTRY)}.settings")
    settings = _child(entry, "settings")
    return {} if _is_empty(settings) else settings


def _child(mapping: dict[Any, Any], name: str) -> Any:
    # Hermes's default for a key may stand beside the user's other spelling of it.
    found = [value for key, value in mapping.items() if _folded(key) == _folded(name) and not _is_empty(value)]
    if len(found) > 1 and all(isinstance(value, dict) for value in found):
        return {key: value for part in found for key, value in part.items()}
    return found[-1] if found else None


def _section(model: type[BaseModel], given: Any, path: str) -> dict[str, Any]:
    fields = model.model_fields
    if not isinstance(given, dict):
        raise _wrong(path or "settings", given, f"it should hold some of the keys {', '.join(fields)}")
    clean: dict[str, Any] = {}
    prefix = f"{path}." if path else ""
    for key, value in given.items():
        name = _folded(key)
        if name not in fields:
            nearest = _nearest(f"{prefix}{name}")
            raise UsageError(f"config.yaml: unknown setting '{prefix}{key}'; the nearest valid one is '{nearest}'")
        if name in clean:
            raise UsageError(f"config.yaml: the setting '{prefix}{name}' is given twice")
        if not _is_empty(value):
            clean[name] = _value(fields[name].annotation, value, f"{prefix}{name}")
    return clean


def _value(kind: Any, value: Any, path: str) -> Any:
    """Only what pydantic would get wrong; it reads quoted numbers and booleans itself."""
    origin, inner = get_origin(kind), [arg for arg in get_args(kind) if arg is not NoneType]
    value = value.strip() if isinstance(value, str) else value
    if origin in (Union, UnionType) and len(inner) == 1:
        return _value(inner[0], value, path)
    if path == "owner_ids" and origin is tuple:
        value = [spelling for item in _items(value) for spelling in _spellings(item)]
    if origin in (tuple, list, set, frozenset):
        return [_value(inner[0], item, path) for item in _items(value) if not _is_empty(item)]
    if origin is Literal:
        return next((choice for choice in inner if _folded(choice) == _folded(value)), value)
    if kind is RetiredModel and isinstance(value, str):
        return value
    if origin is None and isinstance(kind, type) and issubclass(kind, BaseModel):
        return _section(kind, value, path)
    if kind is str and not isinstance(value, bool | dict | list):
        return str(value)
    if kind in (int, float) and (isinstance(value, bool) or _is_endless(value)):
        raise _wrong(path, value, "it should be a number")
    return value


def _spellings(id: Any) -> list[Any]:
    """YAML reads an unquoted id as a number. A leading 0 makes it octal, and a + is gone once Hermes saves the file."""
    if type(id) is not int or id < 0:
        return [id]
    text = (hermes_home() / "config.yaml").read_text("utf-8-sig")
    return re.findall(rf"(?<![\w.])0+{id:o}\b", text)[:1] or [str(id), f"+{id}"]


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [item.strip().strip("'\"") for item in value.removeprefix("[").removesuffix("]").split(",")]
    return value if isinstance(value, list) else [value]


def _nearest(path: str) -> str:
    """Among all keys, since the right key in the wrong section is as common as a typo."""

    def likeness(valid: str) -> float:
        ends = valid.rpartition(".")[2], path.rpartition(".")[2]
        return difflib.SequenceMatcher(None, valid, path).ratio() + difflib.SequenceMatcher(None, *ends).ratio()

    return max(_paths(Settings), key=likeness)


def _paths(model: type[BaseModel]) -> list[str]:
    paths = []
    for name, field in model.model_fields.items():
        paths.append(name)
        if hasattr(field.annotation, "model_fields") and field.annotation:
            paths += [f"{name}.{rest}" for rest in _paths(field.annotation)]
    return paths


def _is_endless(value: Any) -> bool:
    try:
        return not math.isfinite(float(value))
    except (TypeError, ValueError, OverflowError):
        return False


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in _EMPTY)


def _folded(key: Any) -> str:
    return str(key).strip().lower().replace("-", "_")


def _wrong(path: str, value: Any, why: str) -> UsageError:
    return UsageError(f"config.yaml: the setting '{path}' cannot be {value!r:.80}: {why[:1].lower()}{why[1:]}")
