"""What Hermes gets from this plugin. Runs at every start of Hermes, so it imports neither pydantic nor DSPy."""

from typing import TYPE_CHECKING, Any, NoReturn

from hsi.host import caller
from hsi.host.notice import notice_wanted
from hsi.host.runtime import hermes_home, hermes_redact, write_origin
from hsi.observe import notice
from hsi.observe.hooks import HOOKS, Observer
from hsi.resources import data_path
from hsi.surface import agent_tools, cli, slash

if TYPE_CHECKING:
    from argparse import Namespace


def register(ctx: Any) -> None:
    observer = Observer(hermes_home, write_origin, hermes_redact)
    for hook in HOOKS:
        ctx.register_hook(hook, getattr(observer, hook))
    if notice_wanted():  # only then, as Hermes parses every tool result once more for any listener
        ctx.register_hook(notice.HOOK, notice.notice_hook(hermes_home, notice_wanted))
    for schema, handler in agent_tools.TOOLS:
        ctx.register_tool(name=schema["name"], toolset="self_improvement", schema=schema, handler=handler)
    ctx.register_cli_command(
        name="self-improvement",
        help="Learn from past chats, and fix skills and memory",
        setup_fn=cli.add_arguments,
        handler_fn=_run,
    )
    ctx.register_hook(caller.HOOK, caller.note_message)
    ctx.register_command(
        "self-improvement", slash.handle, description="See, accept or undo what was learned", args_hint=slash.ARGUMENTS
    )
    ctx.register_skill(
        "operations", data_path("skills/operations/SKILL.md"), description="How to operate self-improvement"
    )


def _run(args: "Namespace") -> NoReturn:
    raise SystemExit(cli.run(args))  # Hermes drops a returned status
