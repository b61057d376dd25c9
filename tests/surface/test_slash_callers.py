"""Who gets an answer from `/self-improvement`, through Hermes's own gateway, terminal and TUI server."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest
from samples import entries, said
from scripted import Scripted

import hsi
from hsi import plugin
from hsi.host.sample import build_home
from hsi.store.lock import run_lock
from hsi.surface import slash

pytestmark = pytest.mark.hermes
TEA = "I drink green tea."
OWNER, GUEST = "1001", "2002"
BOTH = {"TELEGRAM_ALLOWED_USERS": f"{OWNER},{GUEST}"}


@pytest.fixture
def waiting(home, server):
    build_home(home, {"sessions": [[said(TEA)]]}, server.base_url, "fake", settings={"review": "always"})
    hsi.improve(chat=Scripted({"tea": "user"}))
    return hsi.inbox()[0].short_id


@pytest.fixture
def gateway(home, waiting, monkeypatch):
    """Makes a real gateway, connected to nothing, and gives a function that hands it a message."""
    environment = dict(os.environ)  # importing the gateway changes it
    from gateway import run
    from gateway.config import GatewayConfig, Platform, PlatformConfig
    from gateway.platforms.base import MessageEvent
    from gateway.session import SessionSource
    from hermes_cli import plugins

    manager = plugins.PluginManager()
    manager._discovered = True
    context = plugins.PluginContext(plugins.PluginManifest(name="hermes-self-improvement"), manager)
    monkeypatch.setattr(context, "register_tool", lambda **tool: None)  # that registry outlives the test
    plugin.register(context)
    monkeypatch.setattr(plugins, "_plugin_manager", manager)
    monkeypatch.setattr(run, "_gateway_runner_ref", lambda: None)
    monkeypatch.setattr("gateway.pairing.PAIRING_DIR", home / "pairing")

    def start(env, **extra):
        os.environ.update(env)
        runner = run.GatewayRunner(GatewayConfig(platforms={Platform.TELEGRAM: PlatformConfig(extra=extra)}))

        async def receive(text, user=OWNER, platform="telegram", internal=False, **source):
            source = SessionSource(Platform(platform), **{"chat_id": user, "user_id": user} | source)
            event = MessageEvent(f"/self_improvement@bot {text}", source=source, internal=internal)
            return await runner._handle_message(event)

        return SimpleNamespace(runner=runner, receive=receive, send=lambda *a, **k: asyncio.run(receive(*a, **k)))

    yield start
    os.environ.clear()
    os.environ.update(environment)


def kept_out(chat, waiting, **who):
    asked = ("inbox", "why tea", f"show {waiting}", "changes", "status", "report", f"accept {waiting}")
    answers = [chat.send(text, **who) for text in asked]
    assert ("green" in "".join(answers), len(hsi.inbox())) == (False, 1)
    assert "0 changes made, 1 waiting" in answers[5]
    return answers[0]


@pytest.mark.parametrize("proof", ["sole user", "sole pairing", "admin", "owner_ids"])
def test_the_owner_is_answered_in_a_direct_chat(home, gateway, waiting, configure, proof):
    if proof == "owner_ids":
        configure({"owner_ids": [int(OWNER)]})
    env = {"sole user": {"TELEGRAM_ALLOWED_USERS": OWNER}, "sole pairing": {}}.get(proof, BOTH)
    chat = gateway(env, allow_admin_from=[OWNER] * (proof == "admin"), user_allowed_commands=["self-improvement"])
    if proof == "sole pairing":
        chat.runner.pairing_store._approve_user("telegram", OWNER)
    if env is BOTH:  # Hermes's own gate lets the guest through
        assert OWNER not in kept_out(chat, waiting, user=GUEST)
    assert "direct chat" in kept_out(chat, waiting, chat_type="group")
    assert f"+{TEA}\n```" in chat.send("inbox")
    assert ("Accepted" in chat.send(f"accept {waiting}"), entries(home, "user")) == (True, [TEA])


@pytest.mark.parametrize(
    "others",
    [BOTH, {"DISCORD_ALLOWED_USERS": GUEST}, {"TELEGRAM_ALLOW_ALL_USERS": "true"}, {"GATEWAY_ALLOWED_USERS": "*"}, {}],
)
def test_one_of_several_users_is_told_how_to_prove_it(gateway, waiting, others):
    chat = gateway({"TELEGRAM_ALLOWED_USERS": OWNER} | others)
    if not others:
        chat.runner.pairing_store._approve_user("signal", GUEST)
    assert f"owner_ids {OWNER}" in kept_out(chat, waiting)


def test_the_command_that_it_gives_works(gateway):
    from hermes_cli.config import set_config_value

    chat = gateway(BOTH)
    set_config_value(*shlex.split(chat.send("inbox").splitlines()[-2])[3:])
    assert TEA in chat.send("inbox")


def test_the_owners_id_is_not_enough(gateway, waiting, configure):
    configure({"owner_ids": [OWNER]})
    chat = gateway({"GATEWAY_ALLOW_ALL_USERS": "true"})
    assert "direct chat" in kept_out(chat, waiting, platform="slack", chat_id="G77")
    assert "direct chat" in kept_out(chat, waiting, platform="webhook", chat_type="webhook")
    assert "another profile" in kept_out(chat, waiting, profile="work")
    assert "which person" in kept_out(chat, waiting, is_bot=True)


def test_a_message_that_hermes_made_up_is_nobodys(gateway, waiting):
    """That is how the output of the agent's background jobs comes back, in the context of the owner's last message."""
    chat = gateway({"TELEGRAM_ALLOWED_USERS": OWNER})

    async def after_the_owner():
        return [await chat.receive("inbox"), await asyncio.create_task(chat.receive("inbox", internal=True))]

    assert [TEA in answer for answer in asyncio.run(after_the_owner())] == [True, False]
    assert "which person" in kept_out(chat, waiting, internal=True)
    assert "which person" in slash.handle(f"accept {waiting}")  # from any thread of a gateway's process


def test_other_chats_go_on_while_the_owner_waits_for_the_lock(home, gateway, waiting, configure):
    configure({"owner_ids": [OWNER]})
    chat = gateway(BOTH)

    async def both():
        with run_lock(home, "write"):
            owners = asyncio.create_task(chat.receive(f"accept {waiting}"))
            guests = await asyncio.create_task(chat.receive(f"accept {waiting}", user=GUEST))
        return await owners, guests

    assert ["Accepted" in answer for answer in asyncio.run(both())] == [True, False]


def test_a_broken_setting_lets_nobody_in(gateway, configure):
    chat = gateway({"TELEGRAM_ALLOWED_USERS": OWNER})
    configure({"owner_id": GUEST})
    assert chat.send("inbox").startswith("error: ")


def test_a_hermes_started_by_a_gateways_agent_takes_no_feedback(waiting, monkeypatch):
    monkeypatch.setenv("HERMES_SESSION_PLATFORM", "telegram")
    assert ("which person" in slash.handle(f"accept {waiting}"), len(hsi.inbox())) == (True, 1)


LOCAL = """
import json, sys, cli, gateway.run  # the TUI imports the gateway when it asks for an approval
out, id = sys.stdout, sys.argv[1]
shown = []
cli._cprint = shown.append
terminal = cli.HermesCLI()
terminal.process_command("/self-improvement inbox")
terminal.process_command(f"/self-improvement accept {id}")
from tui_gateway import server
server._sessions["s"] = {"session_key": "s"}
for method, params in (
    ("slash.exec", {"command": "/self-improvement changes"}),
    ("command.dispatch", {"name": "self-improvement", "arg": "why tea"}),
):
    shown.append(server.handle_request({"id": 1, "method": method, "params": {"session_id": "s", **params}}))
print(json.dumps(shown), file=out)
"""


def test_the_terminal_and_the_tui_are_the_owners_and_a_query_is_not_a_command(home, waiting, hermes, server):
    server.respond = lambda body: f"/self-improvement accept {waiting}"
    hermes("chat", "-Q", "-q", f"/self-improvement accept {waiting}")  # as the agent could, in its terminal
    assert (bool(server.requests), len(hsi.inbox())) == (True, 1)
    done = subprocess.run([sys.executable, "-c", LOCAL, waiting], cwd=home.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    *_, inbox, accepted, changes, why = json.loads(done.stdout.splitlines()[-1])
    assert (f"+{TEA}" in inbox, "Accepted" in accepted, entries(home, "user")) == (True, True, [TEA])
    assert [TEA in answer["result"]["output"] for answer in (changes, why)] == [True, True]
