"""Episodes: append-only, and never expired."""

from pathlib import Path

from hsi.domain.episode import Episode
from hsi.store.files import append, load, read_lines, runtime_dir, save


class Ledger:
    """An episode is noted as an intent before its first write, so that a crash cannot leave a change unrecorded."""

    def __init__(self, home: Path) -> None:
        self._episodes = runtime_dir(home) / "ledgers" / "episodes.jsonl"
        self._intent = runtime_dir(home) / "ledgers" / "intent.json"

    def episodes(self) -> list[Episode]:
        return list({episode.id: episode for episode in read_lines(self._episodes, Episode)}.values())

    def intend(self, episode: Episode) -> None:
        save(self._intent, episode)

    def intent(self) -> Episode | None:
        return load(self._intent, Episode)

    def close(self, episode: Episode | None) -> None:
        """Ends the intent, recording what was really written, if anything."""
        if episode:
            append(self._episodes, episode)
        self._intent.unlink(missing_ok=True)
