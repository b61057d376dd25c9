"""Hermes's profiles, for a process that serves more than one."""

import os
from pathlib import Path

from hsi.domain.errors import UsageError
from hsi.host.config import read_config, section
from hsi.host.probe import required
from hsi.host.runtime import hermes_home

PLUGIN = "hermes-self-improvement"


def profile_home(name: str) -> Path:
    """As Hermes's dashboard reads `?profile=`: no name means the one that it was started in."""
    name = name.strip()
    if name.lower() in ("", "current"):
        return hermes_home()
    try:
        required("hermes_cli.profiles.validate_profile_name")(name)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if not required("hermes_cli.profiles.profile_exists")(name):
        raise UsageError(f"there is no profile {name!r}")
    return Path(required("hermes_cli.profiles.get_profile_dir")(name))


def profile_name() -> str:
    return str(required("hermes_cli.profiles.get_active_profile_name")())


def require_enabled() -> None:
    plugins = section(read_config(), "plugins")
    if PLUGIN not in (plugins.get("enabled") or ()) or PLUGIN in (plugins.get("disabled") or ()):
        name = profile_name()
        raise UsageError(
            f"it is not enabled in this profile; install it, or run `hermes -p {name} plugins enable {PLUGIN}`"
        )


def environment_for(home: Path) -> dict[str, str]:
    """Without what this process read from its own profile's file of keys, if `home` is another's."""
    own = () if home == hermes_home() else required("hermes_cli.config.load_env")()
    return {name: value for name, value in os.environ.items() if name not in own} | {"HERMES_HOME": str(home)}
