"""Learn from Hermes Agent's chats, and fix its skills and memory. Every Hermes start imports this: keep it cheap."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

__version__ = "0.1.0"

_ROOT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


class _Siblings:
    """Finds the top-level `signatures/` and `modules/` where git wrote our links to them as text files."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [_ROOT]) if name in ("hsi.signatures", "hsi.modules") else None


if os.path.isfile(os.path.join(_ROOT, "plugin.yaml")):  # a checkout, not a wheel
    sys.meta_path.append(_Siblings)
