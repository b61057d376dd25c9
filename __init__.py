"""Hermes's way in when this folder is installed as a directory plugin."""

import importlib.util
import sys
from pathlib import Path
from typing import Any


def register(ctx: Any) -> None:
    if "hsi" not in sys.modules:
        _load_package()
    importlib.import_module("hsi.plugin").register(ctx)


def _load_package() -> None:
    """Load `hsi` by location: putting this folder on `sys.path` would expose `modules` and `tests` to all of Hermes."""
    spec = importlib.util.spec_from_file_location("hsi", Path(__file__).parent / "hsi" / "__init__.py")
    assert spec and spec.loader
    sys.modules["hsi"] = package = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(package)
    except BaseException:
        del sys.modules["hsi"]
        raise
