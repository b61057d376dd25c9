"""The door to DSPy. Commands come through here only when they need a model."""

import importlib.util
from typing import get_args

from hsi.domain.chat import Chat
from hsi.domain.errors import HsiError
from hsi.domain.roles import RouteKey
from hsi.domain.settings import Settings
from hsi.host.models.routes import route_chat
from hsi.host.probe import install_command


def missing_dspy() -> str | None:
    if importlib.util.find_spec("dspy"):
        return None
    return f"DSPy is not installed for Hermes's Python. Install it with: {install_command()}"


def require_dspy() -> None:
    if problem := missing_dspy():
        raise HsiError(problem)


def routed(settings: Settings) -> dict[RouteKey, Chat]:
    return {key: route_chat(key, getattr(settings.model, key)) for key in get_args(RouteKey)}
