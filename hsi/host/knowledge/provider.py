"""The active external memory provider, whichever it is, through its own tools."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from hsi.domain.errors import HsiError
from hsi.host.probe import required
from hsi.host.runtime import hermes_home

_WRITES = re.compile(r"(?:add|store|remember|retain|conclude|curate|save|write)$")
_READS = re.compile(r"(?:search|recall|query)$")
_TEXT = ("content", "conclusion", "text", "fact", "memory")


@contextlib.contextmanager
def _opened(name: str) -> Iterator[Any]:
    provider = required("plugins.memory.load_memory_provider")(name)
    if provider is None or not provider.is_available():
        raise HsiError(f"the memory provider {name} is not available")
    provider.initialize("self-improvement", hermes_home=str(hermes_home()), platform="cli")
    try:
        yield provider
    finally:
        provider.shutdown()


def _call(provider: Any, ending: re.Pattern[str], action: str, parameters: tuple[str, ...], text: str) -> Any:
    """Finds the tool by its schema: a name with that ending, or one tool with an `action` for everything."""
    for schema in provider.get_tool_schemas():
        known = schema.get("parameters", {}).get("properties", {})
        by_action = action in known.get("action", {}).get("enum", ())
        parameter = next((name for name in parameters if name in known), None)
        if parameter and (by_action or ("action" not in known and ending.search(schema["name"]))):
            arguments = {parameter: text} | ({"action": action} if by_action else {})
            return json.loads(provider.handle_tool_call(schema["name"], arguments))
    raise HsiError(f"the memory provider has no tool to {action} with")


def remember(name: str, text: str) -> None:
    with _opened(name) as provider:
        result = _call(provider, _WRITES, "add", _TEXT, text)
    if isinstance(result, dict) and (result.get("error") or result.get("success") is False):
        raise HsiError(f"the memory provider {name} refused: {result.get('error') or 'no reason given'}")


def recall(name: str, query: str) -> tuple[str, ...]:
    """Related memories. A provider that cannot be asked has none: at worst a fact is stored twice."""
    try:
        with _opened(name) as provider:
            return tuple(dict.fromkeys(_texts(_call(provider, _READS, "search", ("query",), query))))[:5]
    except Exception:
        return ()


def _texts(result: Any) -> Iterator[str]:
    if isinstance(result, list):
        for item in result:
            yield from [item[:400]] if isinstance(item, str) else _texts(item)
    elif isinstance(result, dict):
        for key, value in result.items():
            yield from [value[:400]] if isinstance(value, str) and key in (*_TEXT, "result") else _texts(value)
