import json
import socket

import pytest

from hsi.domain.settings import Route
from hsi.host.models.window import model_window

pytestmark = pytest.mark.hermes

URL = "https://models.example/v1"


@pytest.fixture
def offline(monkeypatch):
    tried = []

    def refuse(*address, **_):
        tried.append(address)
        raise OSError("offline")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    assert not tried


def configure(home, **config):
    (home / "config.yaml").write_text(json.dumps(config))


def test_the_configured_window_holds_only_for_the_main_model(home, offline):
    configure(home, model={"provider": "custom", "default": "mine", "base_url": URL, "context_length": 70_000})
    same = [Route(), Route(model="mine"), Route(provider="main"), Route(base_url=f"{URL}/", model="mine")]
    assert {model_window(route) for route in same} == {70_000}
    others = [Route(model="other"), Route(base_url="https://other.example/v1", model="mine")]
    assert {model_window(route) for route in others} == {None}


def test_custom_providers_caches_and_tables_are_read(home, offline):
    from agent.model_metadata import DEFAULT_CONTEXT_LENGTHS, save_context_length
    from agent.models_dev import _save_disk_cache

    configure(home, custom_providers=[{"name": "x", "base_url": URL, "models": {"set": {"context_length": 9000}}}])
    save_context_length("seen", URL, 80_000)
    _save_disk_cache({"anthropic": {"models": {"listed": {"limit": {"context": 90_000}}}}})
    assert model_window(Route(base_url=URL, model="set")) == 9000
    assert model_window(Route(base_url=URL, model="seen")) == 80_000
    assert model_window(Route(provider="anthropic", model="listed")) == 90_000
    assert model_window(Route(provider="openrouter", model="a/Claude-x")) == DEFAULT_CONTEXT_LENGTHS["claude"]
    assert model_window(Route()) is None


def test_a_local_server_knows_better_than_the_tables(home, server, monkeypatch):
    monkeypatch.setattr("agent.model_metadata._query_local_context_length_uncached", lambda *_, **__: 8192)
    assert model_window(Route(base_url=server.base_url, model="qwen3")) == 8192
