"""Runs one of our modules in a process of its own, for one home."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import hsi
from hsi.host.profiles import environment_for

# A directory plugin is not on sys.path, and putting its folder there would shadow Hermes's own modules.
_START = """
import importlib, importlib.util, sys
spec = importlib.util.spec_from_file_location("hsi", sys.argv[1])
sys.modules["hsi"] = module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
sys.exit(importlib.import_module(sys.argv[2]).main(sys.argv[3:]))
"""


def start(
    module: str, arguments: Sequence[str], home: Path, *, stdout: IO[Any] | int, stdin: int = subprocess.DEVNULL
) -> "subprocess.Popen[bytes]":
    """Calls the module's `main(arguments)`. It outlives this process, so that no write is cut short."""
    path = os.pathsep.join(entry for entry in sys.path if entry)  # Hermes may run from a checkout
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _START, str(Path(hsi.__file__)), module, *arguments],
        env=environment_for(home) | {"PYTHONPATH": path, "PYTHONUTF8": "1"},
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
