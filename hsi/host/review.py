"""Hermes's own background review, which also edits skills and memory. We only read its switches."""

from importlib import import_module
from typing import Any

from hsi.host.config import read_config, section


def review_switches() -> tuple[str, ...]:
    """The keys of config.yaml that keep it running. It is off once each is 0."""
    config = read_config()
    defaults = getattr(import_module("hermes_cli.config"), "DEFAULT_CONFIG", {})
    if "enabled" in _route(defaults) and not _route(config).get("enabled", True):  # 0.19 ignores that key
        return ()
    memory = section(config, "memory")
    has_memory = memory.get("memory_enabled", True) or memory.get("user_profile_enabled", True)
    running = {
        "memory.nudge_interval": has_memory and _fires(memory.get("nudge_interval")),
        "skills.creation_nudge_interval": _fires(section(config, "skills").get("creation_nudge_interval")),
    }
    return tuple(key for key, on in running.items() if on)


def _route(config: dict[str, Any]) -> dict[str, Any]:
    return section(section(config, "auxiliary"), "background_review")


def _fires(interval: Any) -> bool:
    try:
        return int(interval) > 0
    except (TypeError, ValueError, OverflowError):  # Hermes then keeps its default
        return True
