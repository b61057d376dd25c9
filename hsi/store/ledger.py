"""Episodes: append-only, and never expired."""

from pathlib import Path

from hsi.domain.episode import Episode
from hsi.domain.errors import HsiError
from hsi.store.files import append, load, read_lines, runtime_dir, save


class Ledger:
    """An episode is noted as an intent before its first write, so that a crash cannot leave a change unrecorded."""

    def __init__(self, home: Path) -> None:
        self._episodes = runtime_dir(home) / "ledgers" / "episodes.jsonl"
        self._intent = runtime_dir(home) / "ledgers" / "intent.json"
        self._readable = False

    def episodes(self) -> list[Episode]:
        """Raises `HsiError` if one cannot be read: it may be a lesson that the user undid, and that must not return."""
        return self._read(None)

    def readable(self, notices: list[str]) -> list[Episode]:
        """For showing only: the episodes that can be read. Any other, or an unreadable intent, goes in `notices`."""
        try:
            self.intent()
        except HsiError as error:
            notices.append(str(error))
        return self._read(notices)

    def _read(self, notices: list[str] | None) -> list[Episode]:
        return list({episode.id: episode for episode in read_lines(self._episodes, Episode, notices)}.values())

    def intend(self, episode: Episode) -> None:
        self._require_readable()
        save(self._intent, episode)

    def intent(self) -> Episode | None:
        return load(self._intent, Episode)

    def close(self, episode: Episode | None) -> None:
        """Ends the intent, recording what was really written, if anything."""
        if episode:
            self._require_readable()
            append(self._episodes, episode)
        self._intent.unlink(missing_ok=True)

    def _require_readable(self) -> None:
        if not self._readable:
            self.episodes()
            self._readable = True
