"""Getting DSPy into Hermes's environment, without moving a package that Hermes pins."""

import importlib
import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path

from hsi.domain.errors import HsiError
from hsi.host.probe import optional
from hsi.host.runtime import hermes_home, hermes_version

DEPENDENCIES = {"dspy": "dspy>=3.4.1,<3.6", "gepa": "gepa", "litellm": "litellm"}  # by module; Hermes brings the rest
_ERROR_LINES = 8


def installed() -> bool:
    return all(map(importlib.util.find_spec, DEPENDENCIES))


def hermes_manages_them() -> bool:
    """From 0.21 Hermes builds its environment itself, and pip aimed at `sys.executable` misses it."""
    version = tuple(map(int, re.findall(r"\d+", hermes_version() or "")[:2]))
    return version >= (0, 21) or optional("pm.workspace.enabled_plugin_dirs") is not None  # its package manager


def install() -> None:
    for command in _commands():
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            said = "\n".join(done.stdout.strip().splitlines()[-_ERROR_LINES:])
            raise HsiError(f"DSPy could not be installed for {sys.executable}. The installer said:\n{said}")
    importlib.invalidate_caches()
    if not installed():
        raise HsiError(f"the installer succeeded, but {sys.executable} does not find DSPy; run `setup` again")


def _commands() -> list[list[str]]:
    """Hermes's pins are repeated, since an installer moves any package that it was not told to hold."""
    wanted = [*DEPENDENCIES.values(), *_hermes_pins()]
    pip = [sys.executable, "-m", "pip", "install", *wanted]
    if importlib.util.find_spec("pip"):
        return [pip]
    places = (None, str(hermes_home() / "bin"), str(Path.home() / ".local" / "bin"), str(Path(sys.executable).parent))
    if uv := next(filter(None, (shutil.which("uv", path=place) for place in places)), None):
        return [[uv, "pip", "install", "--python", sys.executable, *wanted]]
    return [[sys.executable, "-m", "ensurepip"], pip]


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
