import pytest
from model_server import ModelServer

from hsi.domain.chat import ChatReply, ChatRequest
from hsi.domain.errors import ModelError
from hsi.domain.settings import Route, Settings
from hsi.host.models.routes import describe_routes, route_chat
from hsi.host.sample import build_home

pytestmark = pytest.mark.hermes

HELLO = [{"role": "user", "content": "hello"}]


def ask(route=None, **options):
    return route_chat("editor", route or Route())(ChatRequest(HELLO, **options))


@pytest.mark.parametrize("explicit", [False, True])
def test_the_request_and_the_reply_cross_whole(home, server, explicit):
    build_home(home, {}, server.base_url, "main")
    route = Route(base_url=server.base_url, model="other") if explicit else Route()
    server.respond = lambda body: {"content": "{", "finish_reason": "length", "model": "answering"}
    assert ask(route, response_format={"type": "json_object"}, temperature=0.0) == ChatReply(
        "{", "answering", True, 100, 20
    )
    sent = [(body["model"], body["response_format"], body["temperature"]) for body in server.requests]
    assert sent == [("other" if explicit else "main", {"type": "json_object"}, 0.0)]
    server.respond = lambda body: {"content": "hi", "usage": None}
    assert ask(route).input_tokens == 0


def test_a_named_route_never_falls_back(home, server, dead_url):
    from openai import APIConnectionError, RateLimitError

    build_home(home, {}, server.base_url)
    with ModelServer() as private:
        private.respond = lambda body: {"status": 429}
        with pytest.raises(RateLimitError):
            ask(Route(base_url=private.base_url))
    with pytest.raises(APIConnectionError):
        ask(Route(base_url=dead_url))
    with pytest.raises(ModelError, match=r"'openrouter' in model\.editor"):
        ask(Route(provider="openrouter"))
    assert server.requests == []


def test_a_hanging_model_times_out(home, server):
    from openai import APITimeoutError

    server.respond = lambda body: {"hang": True}
    with pytest.raises((TimeoutError, APITimeoutError)):
        ask(Route(base_url=server.base_url), timeout=0.3)


def test_no_model_says_what_to_run(home, capsys):
    build_home(home, {})
    with pytest.raises(ModelError, match="run `hermes model`"):
        ask()
    assert capsys.readouterr() == ("", "")


def test_a_chat_stays_in_the_profile_that_made_it(tmp_path, server):
    from hermes_constants import reset_hermes_home_override, set_hermes_home_override

    build_home(tmp_path, {}, server.base_url, "second")
    token = set_hermes_home_override(tmp_path)
    chat = route_chat("planner", Route())
    reset_hermes_home_override(token)
    assert chat(ChatRequest(HELLO)).model == "second"


def test_routes_are_described_without_a_request(home, server):
    build_home(home, {}, server.base_url, "main")
    routes = describe_routes(Settings(model={"editor": {"provider": "anthropic", "model": "big"}}))
    assert (routes["planner"], routes["editor"], server.requests) == ("custom/main", "anthropic/big", [])


def test_a_key_goes_only_to_the_endpoint_that_it_is_for(home, server, configure, monkeypatch):
    build_home(home, {}, server.base_url, "main")
    monkeypatch.setenv("OPENAI_API_KEY", "key-for-openai")
    monkeypatch.setenv("OTHER_KEY", "key-for-other")
    with ModelServer() as other, ModelServer() as listed:
        configure(
            model={"provider": "custom", "default": "main", "base_url": server.base_url, "api_key": "key-for-main"},
            custom_providers=[{"name": "lab", "base_url": listed.base_url, "api_key": "key-for-lab"}],
        )
        for route in ({}, {"provider": "main"}, {"provider": "custom"}, {"base_url": server.base_url}):
            ask(Route(**route))
        for route in ({}, {"provider": "main"}, {"provider": "openai"}, {"key_env": "OTHER_KEY"}):
            ask(Route(base_url=other.base_url, **route))
        ask(Route(provider="lab"))
    assert server.keys == ["key-for-main"] * 4
    assert other.keys == [*["no-key-required"] * 3, "key-for-other"]
    assert listed.keys == ["key-for-lab"]
    with pytest.raises(ModelError, match="NO_SUCH_KEY, which is not set"):
        ask(Route(base_url=server.base_url, key_env="NO_SUCH_KEY"))


def test_the_main_endpoint_keeps_its_api_mode(home, server, configure, monkeypatch):
    from agent import auxiliary_client
    from openai import NotFoundError

    build_home(home, {}, server.base_url, "main")
    lab = {"name": "lab", "base_url": server.base_url, "api_key": "key-for-lab", "api_mode": "codex_responses"}
    configure(model={"default": "main", "provider": "custom:lab"}, custom_providers=[lab])
    with pytest.raises(NotFoundError):  # this server has no such path
        ask(Route(provider="main"))
    assert server.paths == ["/v1/responses"]

    # Anthropic's client is an extra of Hermes's, so this looks at what Hermes is asked for.
    real, modes = auxiliary_client.resolve_provider_client, []
    monkeypatch.setattr(
        auxiliary_client, "resolve_provider_client", lambda *a, **k: modes.append(k.pop("api_mode")) or real(*a, **k)
    )
    configure(
        model={"default": "main", "provider": "custom", "base_url": server.base_url, "api_mode": "anthropic_messages"},
        custom_providers=[],
    )
    ask(Route(provider="main"))
    assert modes == ["anthropic_messages"]
