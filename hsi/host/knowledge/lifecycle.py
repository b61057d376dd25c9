"""The Curator's own schedule. It stays the source of truth for ageing skills."""

from typing import Literal

from hsi.domain.errors import HsiError
from hsi.host.knowledge.curator import Telemetry
from hsi.host.probe import optional, required
from hsi.host.runtime import hermes_home

CuratorState = Literal["running", "paused", "disabled", "unknown"]


def curator_state() -> CuratorState:
    enabled, paused = optional("agent.curator.is_enabled"), optional("agent.curator.is_paused")
    if not enabled or not paused:
        return "unknown"
    return "disabled" if not enabled() else "paused" if paused() else "running"


def run_transitions() -> dict[str, str]:
    """Does what a paused Curator would have done, and returns each moved skill's new state."""
    before = Telemetry(hermes_home() / "skills")
    if not before.readable:  # Hermes would take that for "nothing pinned"
        raise HsiError("the Curator's telemetry cannot be read, so its transitions were not run")
    required("agent.curator.apply_automatic_transitions")()
    was = before.states()
    return {
        name: now
        for name, now in Telemetry(hermes_home() / "skills").states().items()
        if was.get(name, "active") != now
    }
