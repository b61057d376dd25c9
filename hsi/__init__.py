"""Learn from Hermes Agent's chats, and fix its skills and memory. Every Hermes start imports this: keep it cheap."""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False  # importing `typing` would cost more than this whole file
if TYPE_CHECKING:
    from typing import Any

__version__ = "0.2.0"

# The public API, by the module that each name is imported from on first use.
_API = {
    "hsi.calibration.cases": ("Case", "load_cases", "load_items", "public_cases"),
    "hsi.calibration.library": (
        "candidate_set",
        "compare",
        "evaluate",
        "examples",
        "feedback_metric",
        "metric",
        "model",
        "optimise",
    ),
    "hsi.calibration.pool": ("side",),
    "hsi.commands.calibrate": ("calibrate",),
    "hsi.commands.feedback": ("feedback",),
    "hsi.commands.improve": ("improve",),
    "hsi.commands.items": ("inbox",),
    "hsi.commands.report": ("report",),
    "hsi.commands.setup": ("setup",),
    "hsi.commands.status": ("status",),
    "hsi.commands.why": ("why",),
    "hsi.domain.change": ("Change", "Edit"),
    "hsi.domain.chat": ("ChatReply", "ChatRequest"),
    "hsi.domain.decision": ("Decision", "Proposal"),
    "hsi.domain.errors": ("HsiError",),
    "hsi.domain.evidence": ("Evidence", "Failure", "Said"),
    "hsi.domain.knowledge": ("Knowledge", "Skill"),
    "hsi.domain.lesson": ("Lesson",),
    "hsi.domain.transcript": ("Transcript", "Turn"),
    "hsi.modules.editor": ("Editor",),
    "hsi.modules.evaluator": ("Evaluator",),
    "hsi.modules.memory_gap_extractor": ("MemoryGapExtractor",),
    "hsi.modules.planner": ("Choice", "Planner"),
    "hsi.modules.target_resolver": ("Resolved", "TargetResolver"),
    "hsi.modules.program": ("SelfImprovement",),
    "hsi.readers.files": ("read_transcripts",),
    "hsi.store.candidates": ("CandidateSet",),
}
__all__ = [name for names in _API.values() for name in names]

_ROOT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def __getattr__(name: str) -> "Any":
    for module, names in _API.items():
        if name in names:
            return getattr(import_module(module), name)
    missing = f"module 'hsi' has no attribute {name!r}"
    if name.startswith("_"):  # tools probe for these
        raise AttributeError(missing)
    from hsi.domain.errors import nearest_word

    raise AttributeError(f"{missing}; {nearest_word(name, __all__)}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


class _Siblings:
    """Finds the top-level `signatures/` and `modules/` where git wrote our links to them as text files."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [_ROOT]) if name in ("hsi.signatures", "hsi.modules") else None


if os.path.isfile(os.path.join(_ROOT, "plugin.yaml")):  # a checkout, not a wheel
    sys.meta_path.append(_Siblings)
