"""The four tools that the agent sees. Imported at every start of Hermes, so the work is imported on use."""

from collections.abc import Callable
from typing import Any

_GUIDE = " Read the skill hermes-self-improvement:operations first."
_DRY_RUN = {"dry_run": {"type": "boolean", "description": "Preview only, and change nothing."}}
_SINCE = {"since_hours": {"type": "number", "description": "How many hours to look back."}}


def _tool(command: str, description: str, properties: dict[str, Any]) -> tuple[dict[str, Any], Callable[..., str]]:
    def handler(args: dict[str, Any] | None = None, **_: Any) -> str:
        from hsi.surface.tool_calls import answer

        return answer(command, {name: value for name, value in (args or {}).items() if name in properties})

    parameters = {"type": "object", "properties": properties}
    return {"name": f"self_improvement_{command}", "description": description, "parameters": parameters}, handler


TOOLS = [
    _tool("status", "Whether self-improvement is working: last run, backlog, warnings. Read-only.", {}),
    _tool("report", "Counts of what self-improvement changed lately, and the full report's path.", _SINCE),
    _tool("improve", "Learn from past chats and edit skills and memory." + _GUIDE, _DRY_RUN | _SINCE),
    _tool("calibrate", "Tune self-improvement's own prompts on past outcomes. Slow." + _GUIDE, _DRY_RUN),
]
