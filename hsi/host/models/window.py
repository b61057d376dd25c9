"""A model's context window, from what Hermes already knows.

Hermes's own `get_model_context_length` asks public catalogues online, and guesses 256,000 when it finds nothing.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from hsi.domain.settings import Route
from hsi.host.config import read_config, section
from hsi.host.models.routes import destination, is_explicit, main_route
from hsi.host.probe import optional

_METADATA = "agent.model_metadata"


def model_window(route: Route) -> int | None:
    """In tokens, or None if unknown. Nothing is asked but the route's own endpoint, and that only if it is local."""
    main = main_route()
    provider, base_url = destination(route, main) if is_explicit(route) else (main.provider, main.base_url)
    model = route.model or (main.model if provider == main.provider else "")
    base_url = base_url or (main.base_url if provider == main.provider else "")
    same_place = base_url.rstrip("/") == main.base_url.rstrip("/") and (bool(base_url) or provider == main.provider)
    if (
        same_place
        and model == main.model
        and (tokens := _tokens(section(read_config(), "model").get("context_length")))
    ):
        return tokens
    return next(filter(None, map(_tokens, _known(provider, model, base_url))), None) if model else None


def _known(provider: str, model: str, base_url: str) -> Iterator[Any]:
    """The surest first: a server may run a model with less than the tables give it."""
    if base_url:
        yield _ask("hermes_cli.config.get_custom_provider_context_length", model, base_url, config=read_config())
        if _ask(f"{_METADATA}.is_local_endpoint", base_url):
            yield _ask(f"{_METADATA}._query_local_context_length", model, base_url)
        yield _ask(f"{_METADATA}.get_cached_context_length", model, base_url)
    if provider == "openai-codex":
        yield _by_family(_table(_METADATA, "_CODEX_OAUTH_CONTEXT_FALLBACK"), model)
    if provider == "openrouter":
        yield _at(_ask(f"{_METADATA}._load_model_metadata_disk_cache"), model, "context_length")
    if listed_as := _table("agent.models_dev", "PROVIDER_TO_MODELS_DEV").get(provider):
        yield _at(_ask("agent.models_dev._load_disk_cache"), listed_as, "models", model, "limit", "context")
    yield _by_family(_table(_METADATA, "DEFAULT_CONTEXT_LENGTHS"), model)


def _ask(function: str, *args: Any, **options: Any) -> Any:
    try:
        return found(*args, **options) if (found := optional(function)) else None
    except Exception:  # these are Hermes's internals, and another version may take other arguments
        return None


def _table(module: str, name: str) -> dict[str, Any]:
    try:
        return dict(getattr(import_module(module), name))
    except Exception:
        return {}


def _by_family(table: dict[str, Any], model: str) -> Any:
    return table.get(max((family for family in table if family.lower() in model.lower()), key=len, default=""))


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _tokens(value: Any) -> int | None:
    return int(value) or None if str(value).isdecimal() else None
