"""The user's feedback: append-only, so that giving it never races a run for a file."""

from pathlib import Path

from hsi.domain.feedback import Feedback
from hsi.store.files import append, read_lines, runtime_dir


def _path(home: Path) -> Path:
    return runtime_dir(home) / "ledgers" / "feedback.jsonl"


def read_feedback(home: Path) -> list[Feedback]:
    """Oldest first. A line that cannot be read is an error, as it may be a refusal."""
    return read_lines(_path(home), Feedback)


def feedback_mark(home: Path) -> int:
    return _path(home).stat().st_size if _path(home).exists() else 0


def record_feedback(home: Path, feedback: Feedback) -> None:
    append(_path(home), feedback)
