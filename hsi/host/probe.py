"""The Hermes functions that we rely on, looked up by name so that a missing one turns off one action, not all."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hsi.domain.errors import HsiError

NEEDS: dict[str, tuple[str, ...]] = {
    "settings": ("hermes_cli.config.load_config",),
    "skills": (
        "agent.skill_utils.parse_frontmatter",
        "agent.skill_utils.get_external_skills_dirs",
        "tools.skill_usage.is_protected_builtin",
    ),
    "patch": ("tools.skill_manager_tool.skill_manage",),
    "create": ("tools.skill_usage.mark_agent_created",),
    "archive": ("tools.skill_usage.archive_skill",),
    "curator": ("agent.curator.is_paused", "agent.curator.is_enabled", "agent.curator.apply_automatic_transitions"),
    "provider": ("plugins.memory.load_memory_provider",),
    "memory": ("tools.memory_tool.memory_tool", "tools.memory_tool.load_on_disk_store"),
    "schedule": ("cron.jobs.create_job", "cron.jobs.remove_job"),
    "model": ("agent.auxiliary_client.call_llm", "agent.auxiliary_client.resolve_provider_client"),
}


@dataclass(frozen=True)
class Missing:
    action: str
    function: str


def probe() -> list[Missing]:
    return [Missing(action, name) for action, names in NEEDS.items() for name in names if optional(name) is None]


def optional(name: str) -> Callable[..., Any] | None:
    """The Hermes function with this dotted name, if this Hermes has it."""
    module, _, function = name.rpartition(".")
    try:
        found = getattr(importlib.import_module(module), function, None)
    except Exception:  # a half-updated Hermes fails to import in many ways
        return None
    return found if callable(found) else None


def required(name: str) -> Callable[..., Any]:
    if found := optional(name):
        return found
    if importlib.util.find_spec("hermes_constants") is None:
        raise HsiError(f"Hermes is not installed for {sys.executable}; run this as `hermes self-improvement`")
    action = next((f"'{action}'" for action, names in NEEDS.items() if name in names), "this action")
    raise HsiError(f"this Hermes has no {name}, so {action} is off; update Hermes or this plugin")
