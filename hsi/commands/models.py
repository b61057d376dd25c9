"""The door to DSPy. Commands come through here only when they need a model."""

from typing import get_args

from hsi.domain.chat import Chat
from hsi.domain.errors import HsiError, UsageError
from hsi.domain.roles import RouteKey
from hsi.domain.settings import Route, Settings
from hsi.host import dependencies
from hsi.host.models.routes import route_chat
from hsi.store.overlays import Overlays

UNKNOWN_WINDOW = 32_000  # tokens
MAX_CONTEXT_CHARS = 60_000
_BESIDE_THE_TEXT = 4000  # tokens for the kernel, the overlay, memory and the answer
_CHARS_A_TOKEN = 2.5


def missing_dspy() -> str | None:
    if dependencies.installed():
        return None
    if dependencies.hermes_manages_them():
        return (
            "DSPy is not in Hermes's environment; run `hermes plugins enable hermes-self-improvement` and accept its "
            "dependencies, or `hermes pm repair` if you already have"
        )
    return "DSPy is not installed for Hermes's Python; run `hermes self-improvement setup --install`"


def require_dspy() -> None:
    if problem := missing_dspy():
        raise HsiError(problem)


def overlays_of(program: object) -> Overlays:
    from hsi.modules.program import SelfImprovement

    if not isinstance(program, SelfImprovement):
        raise UsageError(f"`program` takes an hsi.SelfImprovement(...), and got {program!r:.80}")
    return Overlays.of(program.overlays)


def for_own_model(settings: Settings) -> Settings:
    """A caller's own function may not be safe in threads, and names no model whose trust could be kept."""
    review = settings.review if "review" in settings.model_fields_set else "risky"
    return settings.model_copy(update={"review": review, "parallel_calls": 1})


def context_chars(settings: Settings) -> int:
    """How much of a chat or a skill one prompt may hold, on the route with the smallest window."""
    from hsi.host.models.window import model_window

    windows = (model_window(route) or UNKNOWN_WINDOW for route in {route for _, route in settings.model})
    tokens = settings.context_tokens or min(windows)
    return min(MAX_CONTEXT_CHARS, max(tokens // 2, int((tokens - _BESIDE_THE_TEXT) * _CHARS_A_TOKEN)))


def routed(settings: Settings) -> dict[RouteKey, Chat]:
    routes: dict[RouteKey, Route] = {key: getattr(settings.model, key) for key in get_args(RouteKey)}
    chats = {route: route_chat(key, route) for key, route in reversed(routes.items())}
    return {key: chats[route] for key, route in routes.items()}
