"""Who typed a slash command.

A gateway calls the handler with the arguments alone, before it binds Hermes's session context. But it shows each
incoming message to `HOOK` first, in the same task, and none that it made up itself. Loaded at every start of Hermes.
"""

import os
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple

from hsi.host.runtime import hermes_home

HOOK = "pre_gateway_dispatch"
Standing = Literal["owner", "unproven", "group", "other_profile", "unknown"]
_LOCAL_PLATFORMS = ("", "cli", "tui", "desktop", "local")
_OFF = ("", "false", "0", "no")

# A list, so that taking the message also takes it from every task that has inherited this context.
_incoming: ContextVar[list[tuple[Any, Any]]] = ContextVar("hsi_incoming")


class Caller(NamedTuple):
    local: bool = False  # in the terminal, the TUI or the dashboard's chat
    source: Any = None  # Hermes's `SessionSource`
    gateway: Any = None

    @property
    def user_id(self) -> str:
        return str(getattr(self.source, "user_id", None) or "")


def note_message(event: Any = None, gateway: Any = None, **_: Any) -> None:
    is_command = str(getattr(event, "text", "")).lstrip().startswith("/")
    _incoming.set([(event, gateway)] if is_command else [])


def take_caller(arguments: str) -> Caller:
    """A message vouches for one call, and only for one with its own arguments."""
    if noted := _incoming.get(None):
        event, gateway = noted.pop()
        typed = event.get_command_args().strip()
        # An alias in `quick_commands` has rewritten this same event by now.
        return Caller(source=event.source, gateway=gateway) if typed == arguments.strip() else Caller()
    return Caller(local=not _serves_others())


def in_event_loop() -> bool:
    import asyncio

    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


def _serves_others() -> bool:
    """Any one sign is enough. Not `_HERMES_GATEWAY`, which the TUI also sets once it has asked for an approval."""
    runner = getattr(sys.modules.get("gateway.run"), "_gateway_runner_ref", lambda: None)()
    session = getattr(sys.modules.get("gateway.session_context"), "get_session_env", os.getenv)
    # The variable also marks a Hermes that the agent of a gateway chat has started in its terminal.
    return runner is not None or in_event_loop() or session("HERMES_SESSION_PLATFORM", "") not in _LOCAL_PLATFORMS


def standing(caller: Caller, owner_ids: tuple[str, ...]) -> Standing:
    """The first of these that is set up decides: `owner_ids`, Hermes's admin gate, its lists of allowed users."""
    from hsi.host.probe import optional, required

    if caller.local:
        return "owner"
    source, user = caller.source, caller.user_id
    if not user or getattr(source, "is_bot", False):
        return "unknown"
    # Hermes calls a Slack conversation of several people a `dm` too.
    if source.chat_type != "dm" or (source.platform.value == "slack" and not source.chat_id.startswith("D")):
        return "group"
    # A chat that `profile_routes` sends elsewhere still has its commands run in the gateway's own home.
    if source.profile and required("hermes_cli.profiles.get_profile_dir")(source.profile) != hermes_home():
        return "other_profile"
    policy_for = optional("gateway.slash_access.policy_for_source")
    if owner_ids:
        proven = user in owner_ids
    elif policy_for and (policy := policy_for(caller.gateway.config, source)).enabled:
        proven = policy.is_admin(user)
    else:
        proven = set(_allowed(caller)) == {user}
    return "owner" if proven else "unproven"


def _allowed(caller: Caller) -> Iterator[str]:
    """On every platform, since the one user of a second platform may be a guest. `*` stands for people unnamed."""
    from hsi.host.probe import optional

    scope = optional("agent.secret_scope.current_secret_scope")
    lists: list[Any] = []
    for name, value in {**os.environ, **((scope and scope()) or {})}.items():
        if name.endswith("_ALLOWED_USERS"):
            lists.append(value)
        elif name.endswith(("_ALLOW_ALL_USERS", "_ALLOWED_ROLES")) and value.strip().lower() not in _OFF:
            yield "*"
    lists += (platform.extra.get("allow_from") for platform in caller.gateway.config.platforms.values())
    for listed in filter(None, lists):
        ids = listed if isinstance(listed, list | tuple) else str(listed).split(",")
        yield from filter(None, (str(id).strip() for id in ids))
    paired = getattr(caller.gateway, "pairing_stores", {}).get(caller.source.profile) or caller.gateway.pairing_store
    yield from (str(one["user_id"]) for one in paired.list_approved())
