"""The Hermes functions that we rely on, looked up by name so that a missing one turns off one action, not all."""

import importlib
import importlib.util
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hsi.domain.errors import HsiError
from hsi.host.runtime import hermes_home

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
    "schedule": ("cron.jobs.create_job",),
    "model": ("agent.auxiliary_client.call_llm", "agent.auxiliary_client.resolve_provider_client"),
}
DEPENDENCIES = ("dspy>=3.4.1,<3.6", "gepa", "litellm")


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


def install_command() -> str:
    """Hermes's pins are repeated, since an installer moves any package that it was not told to hold."""
    wanted = shlex.join([*DEPENDENCIES, *_hermes_pins()])
    python = shlex.quote(sys.executable)
    if importlib.util.find_spec("pip"):
        return f"{python} -m pip install {wanted}"
    places = (None, str(hermes_home() / "bin"), str(Path.home() / ".local" / "bin"), str(Path(sys.executable).parent))
    if uv := next(filter(None, (shutil.which("uv", path=place) for place in places)), None):
        return f"{shlex.quote(uv)} pip install --python {python} {wanted}"
    return f"{python} -m ensurepip && {python} -m pip install {wanted}"


def _hermes_pins() -> list[str]:
    # Those with a marker belong to an extra or to another platform.
    return [line for line in _hermes_requirements() if re.fullmatch(r"[\w.\[\],-]+==[\w.]+", line)]


def _hermes_requirements() -> list[str]:
    import tomllib
    from importlib import metadata

    spec = importlib.util.find_spec("hermes_constants")
    try:  # a git checkout, whose installed metadata is absent or as old as its first install
        beside = Path(spec.origin if spec and spec.origin else "").with_name("pyproject.toml")
        project = tomllib.loads(beside.read_text(encoding="utf-8"))["project"]
        if project["name"] == "hermes-agent":
            return list(project["dependencies"])
    except (OSError, ValueError, KeyError):
        pass
    try:
        return metadata.requires("hermes-agent") or []
    except metadata.PackageNotFoundError:
        return []
