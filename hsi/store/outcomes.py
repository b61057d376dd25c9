"""What became of each change, as last worked out from the history."""

from pathlib import Path

from hsi.domain.errors import HsiError
from hsi.domain.outcome import Observation, Outcome, ReviewWrite
from hsi.store.files import Stored, load, runtime_dir, save


class Outcomes(Stored):
    by_episode: dict[str, Outcome] = {}
    linked: tuple[Observation, ...] = ()  # failures that some change answers
    unlinked: tuple[Observation, ...] = ()
    last_worked: dict[str, float] = {}  # by program or tool
    dismissed: tuple[str, ...] = ()  # ids of messages that read like objections, and that the planner found were not
    review: tuple[ReviewWrite, ...] = ()
    mark: str = ""


def _path(home: Path) -> Path:
    return runtime_dir(home) / "ledgers" / "outcomes.json"


def saved_outcomes(home: Path) -> Outcomes:
    try:
        return load(_path(home), Outcomes) or Outcomes()
    except HsiError:  # derived from the history, so it can be made again
        return Outcomes()


def save_outcomes(home: Path, outcomes: Outcomes) -> None:
    save(_path(home), outcomes)
