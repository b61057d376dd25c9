"""Candidate overlay sets, and a line for every calibration that spent something."""

import difflib
from pathlib import Path

from hsi.domain.calibration import Attempt, Explored, Gate, Result
from hsi.domain.errors import HsiError, UsageError
from hsi.domain.overlay import overlay_hash
from hsi.domain.roles import Role
from hsi.domain.value import Shown, digest
from hsi.store.files import Stored, append, load, read_lines, runtime_dir, save


class CandidateSet(Shown, Stored):
    """Overlays that might replace the active ones. The gate measures them itself and trusts no score in here."""

    kernel_hash: str
    overlays: dict[Role, str]
    parents: dict[Role, str]  # the text that each one was made from
    hashes: dict[Role, str] = {}
    parent_hashes: dict[Role, str] = {}
    models: tuple[str, ...] = ()
    explored: tuple[Explored, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    made_from: tuple[str, ...] = ()  # the chats that the search saw
    gate: Gate | None = None
    before: dict[str, Result] = {}  # by case id
    after: dict[str, Result] = {}

    @classmethod
    def of(cls, overlays: dict[Role, str], parents: dict[Role, str], kernel_hash: str) -> "CandidateSet":
        overlays = parents | overlays
        return cls(
            kernel_hash=kernel_hash,
            overlays=overlays,
            parents=parents,
            hashes={role: overlay_hash(text) for role, text in overlays.items()},
            parent_hashes={role: overlay_hash(text) for role, text in parents.items()},
        )

    @property
    def id(self) -> str:
        return digest(*(overlay_hash(text) for _, text in sorted(self.overlays.items())))

    @property
    def changes(self) -> dict[Role, str]:
        return {
            role: text
            for role, text in self.overlays.items()
            if overlay_hash(text) != overlay_hash(self.parents.get(role, ""))
        }

    @property
    def diff(self) -> str:
        return "\n".join(
            row
            for role, text in self.changes.items()
            for row in difflib.unified_diff(
                self.parents.get(role, "").splitlines(), text.splitlines(), role, role, n=1, lineterm=""
            )
        )

    def require_kernels(self, kernel_hash: str) -> None:
        if self.kernel_hash != kernel_hash:
            raise UsageError(
                f"that candidate set was made for other kernels ({self.kernel_hash}; this release has {kernel_hash}), "
                "such as an earlier release's, so its overlays address other prompts; run `calibrate` for a new one"
            )

    def save(self, path: str | Path) -> Path:
        """Writes the file that `calibrate --from-candidate-set` takes."""
        return save(Path(path), self)


class CalibrationLine(Stored):
    at: float
    status: str
    before: float | None = None  # the share of held-out cases passed, from 0 to 1
    after: float | None = None
    roles: tuple[Role, ...] = ()  # that the candidate changed
    candidate_path: str = ""
    gate: Gate | None = None
    # Only release 0.1.0 set these, and its records hold them.
    mark: str = ""
    finished: bool = False
    trial: str = ""
    results: dict[str, Result] = {}


def candidate_path(home: Path, run: str) -> Path:
    return runtime_dir(home) / "evaluator" / "prompt-candidate-sets" / f"{run}.json"


def load_candidate_set(path: str | Path) -> CandidateSet:
    try:
        found = load(Path(path), CandidateSet)
    except (HsiError, OSError) as error:
        raise UsageError(f"not a candidate set: {str(error).removesuffix('; move it away')}") from error
    if found is None:
        raise UsageError(f"there is no candidate set {path}")
    return found


def _history_path(home: Path) -> Path:
    return runtime_dir(home) / "ledgers" / "calibrations.jsonl"


def calibration_history(home: Path, notices: list[str] | None = None) -> list[CalibrationLine]:
    """Oldest first. Without `notices` an unreadable line is an error, as the gate counts every earlier trial."""
    return read_lines(_history_path(home), CalibrationLine, notices)


def record_calibration(home: Path, line: CalibrationLine) -> None:
    append(_history_path(home), line)
