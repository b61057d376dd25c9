"""Model calls with Hermes's providers and credentials."""

import contextvars
import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache, partial
from typing import Any, get_args
from urllib.parse import urlsplit

from hsi.domain.chat import Chat, ChatReply, ChatRequest, reply_in
from hsi.domain.errors import ModelError
from hsi.domain.roles import RouteKey
from hsi.domain.settings import Route, Settings
from hsi.host.config import read_config, section
from hsi.host.probe import required

_CONNECT_SECONDS = 10
_OPENAI_URL = "https://api.openai.com/v1"  # Hermes reaches plain OpenAI as a custom endpoint
_LOCAL = ("ollama", "vllm", "llamacpp", "local")  # Hermes's other names for a custom endpoint
_Send = Callable[..., Any]


def route_chat(key: RouteKey, route: Route) -> Chat:
    """Make one for each run: Hermes keeps the profile in context variables, and they are captured here."""
    context = contextvars.copy_context()
    _quieten_hermes()
    connect = partial(_explicit, key, route) if is_explicit(route) else _Routed(route).connect

    def chat(request: ChatRequest) -> ChatReply:
        seconds = route.timeout if request.timeout is None else min(route.timeout, request.timeout)
        return _within(seconds, partial(context.copy().run, _complete, connect, request, seconds))

    return chat


def describe_routes(settings: Settings) -> dict[RouteKey, str]:
    """`provider/model` for each route, by the configuration alone."""
    main = main_route()
    return {key: _describe(getattr(settings.model, key), main) for key in get_args(RouteKey)}


def _describe(route: Route, main: Route) -> str:
    provider, base_url = destination(route, main) if is_explicit(route) else (main.provider, "")
    model = route.model or (main.model if provider == main.provider else "")
    if provider == "auto" and not model:
        return "none chosen; run `hermes model`"
    host = _host(base_url)
    return f"{provider}/{model or 'default'}" + (f" at {host}" if host else "")


def main_route() -> Route:
    config = read_config()
    main = {"default": config["model"]} if isinstance(config.get("model"), str) else section(config, "model")
    provider, model, base_url = (str(main.get(key) or "").strip() for key in ("provider", "default", "base_url"))
    return Route(provider=provider.lower() or "auto", model=model, base_url=base_url)


def is_explicit(route: Route) -> bool:
    return route.provider.lower() != "auto" or bool(route.base_url)


def destination(route: Route, main: Route) -> tuple[str, str]:
    provider = route.provider.lower()
    if provider == "main":  # with an address of its own, it is no longer the provider that the main key is for
        provider = "custom" if route.base_url or main.provider in _LOCAL else main.provider
    if provider == "openai":
        return "custom", route.base_url or _OPENAI_URL
    if provider in ("auto", "custom"):
        return "custom", route.base_url or (main.base_url if main.provider in ("auto", "custom", *_LOCAL) else "")
    return provider, route.base_url


def _complete(connect: Callable[[float], _Send], request: ChatRequest, seconds: float) -> ChatReply:
    options: dict[str, Any] = {"messages": request.messages}
    if request.response_format:
        options["extra_body"] = {"response_format": request.response_format}
    if request.temperature is not None:
        options["temperature"] = request.temperature
    return reply_in(connect(seconds)(**options))


class _Routed:
    """Hermes's own routing, with its fallbacks.

    `call_llm` hides a refused option by asking again without it, every time. So the provider is asked directly, until
    it has answered or has failed in some other way.
    """

    def __init__(self, route: Route) -> None:
        self._model, self._known = route.model or None, False

    def connect(self, seconds: float) -> _Send:
        routed = partial(required("agent.auxiliary_client.call_llm"), model=self._model, timeout=seconds)
        if self._known:
            return routed
        client, model = required("agent.auxiliary_client.resolve_provider_client")("auto", model=self._model)
        if client is None and not main_route().model:
            raise ModelError("Hermes has no model configured; run `hermes model`")
        return routed if client is None else partial(self._first, _direct(client, model, seconds), routed)

    def _first(self, direct: _Send, routed: _Send, **options: Any) -> Any:
        try:
            response = direct(**options)
        except Exception as error:
            status = getattr(error, "status_code", None)
            self._known = status not in (400, 404, 422)
            if not self._known or status in (429, 503):  # those two may say how long to wait
                raise
            return routed(**options)
        self._known = True
        return response


def _explicit(key: RouteKey, route: Route, seconds: float) -> _Send:
    """The provider's own client, since `call_llm` hands the prompt to the main provider when this one fails."""
    provider, base_url = destination(route, main_route())
    if provider == "custom" and not base_url:  # Hermes would take any provider that it has a key for
        raise ModelError(f"the setting model.{key} names a custom provider but no base_url")
    if base_url and not base_url.lower().startswith(("http://", "https://")):
        raise ModelError(f"the setting model.{key}.base_url must start with http:// or https://")
    resolve = required("agent.auxiliary_client.resolve_provider_client")
    access = _access(key, route, base_url) if provider == "custom" or route.key_env else {}
    client, model = resolve(provider, model=route.model or None, explicit_base_url=base_url or None, **access)
    if client is None:
        raise ModelError(f"the provider '{provider}' in model.{key} is unknown or not signed in; run `hermes model`")
    if base_url and _host(str(getattr(client, "base_url", base_url))) != _host(base_url):
        raise ModelError(f"the provider '{provider}' ignores model.{key}.base_url; set the provider to custom")
    return _direct(client, model, seconds)


def _access(key: RouteKey, route: Route, base_url: str) -> dict[str, Any]:
    """The endpoint's own key and API mode. Given no key, Hermes would send OPENAI_API_KEY to any address."""
    resolve = required("hermes_cli.runtime_provider.resolve_runtime_provider")
    is_main = _host(base_url) == _host(main_route().base_url)
    runtime = resolve() if is_main else resolve(requested="custom", explicit_base_url=base_url)
    secret = runtime.get("api_key") if _host(runtime.get("base_url") or "") == _host(base_url) else None
    if route.key_env and not (secret := os.environ.get(route.key_env)):
        raise ModelError(f"model.{key}.key_env names {route.key_env}, which is not set; put it in the profile's .env")
    return {"explicit_api_key": secret or "no-key-required", "api_mode": runtime.get("api_mode")}


def _direct(client: Any, model: str, seconds: float) -> _Send:
    timeout: Any = seconds
    if type(client).__module__ == "openai":  # Hermes's adapters take only a number
        from openai import Timeout

        timeout = Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
    return partial(client.chat.completions.create, model=model, timeout=timeout)


def _host(url: str) -> str:
    """Without the credentials that a URL may hold."""
    try:
        return urlsplit(url).netloc.rpartition("@")[2].lower().removesuffix(":443").removesuffix(":80")
    except ValueError:
        return ""


def _within(seconds: float, call: Callable[[], ChatReply]) -> ChatReply:
    """Hermes's timeout holds for each attempt, and it makes several. A daemon thread can be left behind."""
    future: Future[ChatReply] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    if seconds > 0:
        threading.Thread(target=run, name="hsi-model", daemon=True).start()
        if wait([future], seconds).done:
            return future.result()
    raise TimeoutError(f"the request timed out: no answer within {max(seconds, 0):.3g} seconds")


@cache
def _quieten_hermes() -> None:
    """Outside Hermes's command line nothing handles its warnings, so Python would print them."""
    for name in ("agent", "hermes_cli", "providers"):
        logging.getLogger(name).addHandler(logging.NullHandler())
