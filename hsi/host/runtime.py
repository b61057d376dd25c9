"""The little of Hermes that hooks need. Each works without Hermes too, and imports it only when first called."""

import os
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any


@cache
def _find(module: str, name: str) -> Any:
    """Cached, because an import statement would cost a hook more than the call that follows it."""
    try:
        return getattr(import_module(module), name, None)
    except ImportError:
        return None


def hermes_home() -> Path:
    """The current profile's home. Never keep it: one process may serve several profiles."""
    if get_home := _find("hermes_constants", "get_hermes_home"):
        return get_home()
    return Path(os.environ.get("HERMES_HOME", "").strip() or "~/.hermes").expanduser()


def hermes_config() -> Any:
    """Hermes's cached configuration, which must not be changed."""
    load = _find("hermes_cli.config", "load_config_readonly") or _find("hermes_cli.config", "load_config")
    try:
        return load() if load else {}
    except Exception:  # asked while the plugin registers, which a broken home must not stop
        return {}


def write_origin() -> str:
    """`background_review` inside Hermes's review fork, otherwise `assistant_tool`."""
    get_origin = _find("tools.skill_provenance", "get_current_write_origin")
    return "background_review" if get_origin and get_origin() == "background_review" else "assistant_tool"


def hermes_redact(text: str) -> str:
    """Hermes's own masking, even where the user turned it off. It keeps both ends of a key: use it as `extra`."""
    redact = _find("agent.redact", "redact_sensitive_text")
    # Without code_file it masks `max_tokens=100`. Assignments and URL credentials are left to our own patterns.
    return redact(text, force=True, code_file=True) if redact else text


def hermes_version() -> str | None:
    return _find("hermes_cli", "__version__")


def load_credentials() -> None:
    """Reads the profile's provider keys into the environment, as Hermes's own command line does at its start."""
    if load := _find("hermes_cli.env_loader", "load_hermes_dotenv"):
        load(hermes_home=hermes_home())
