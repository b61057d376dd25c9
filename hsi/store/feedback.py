"""The user's feedback: append-only, so that giving it never races a run for a file."""

from collections.abc import Callable, Iterable
from pathlib import Path

from hsi.domain.episode import Episode
from hsi.domain.feedback import Feedback
from hsi.store.files import Stored, append, load, read_lines, runtime_dir, save


class _Intent(Stored):
    run: str
    feedback: Feedback


def _intent_path(home: Path) -> Path:
    return runtime_dir(home) / "ledgers" / "feedback-intent.json"


def _path(home: Path) -> Path:
    return runtime_dir(home) / "ledgers" / "feedback.jsonl"


def read_feedback(home: Path) -> list[Feedback]:
    """Oldest first. A line that cannot be read is an error, as it may be a refusal."""
    return read_lines(_path(home), Feedback)


def feedback_mark(home: Path) -> int:
    return _path(home).stat().st_size if _path(home).exists() else 0


def record_feedback(home: Path, feedback: Feedback) -> None:
    append(_path(home), feedback)
    _intent_path(home).unlink(missing_ok=True)


def intend_feedback(home: Path, run: str, feedback: Feedback) -> None:
    """Before its change is written, so that a crash cannot leave the change made and the item unanswered."""
    save(_intent_path(home), _Intent(run=run, feedback=feedback))


def settle_feedback(home: Path, episodes: Callable[[], Iterable[Episode]]) -> None:
    """Records the intended feedback if its change was written, and otherwise forgets it."""
    if not (intent := load(_intent_path(home), _Intent)):
        return
    change = next((episode.id for episode in episodes() if episode.run == intent.run), "")
    if change and all(one.change != change for one in read_feedback(home)):
        record_feedback(home, intent.feedback.model_copy(update={"change": change}))
    _intent_path(home).unlink(missing_ok=True)
