"""The account of what Hermes's own review wrote."""

from collections.abc import Iterator, Mapping, Sequence

from hsi.domain.change import Change
from hsi.domain.outcome import ReviewWrite
from hsi.reporting.results import ReviewView


def review_views(writes: Sequence[ReviewWrite], inbox: Mapping[str, Change]) -> Iterator[ReviewView]:
    """Newest first. `inbox` has the waiting changes, by id."""
    for write in reversed(writes):
        tidy = next((id for id, change in inbox.items() if _takes_out(change, write)), "")
        yield ReviewView(**dict(write), tidy=tidy, repeats=bool(tidy) and inbox[tidy].kind != "archive")


def _takes_out(change: Change, write: ReviewWrite) -> bool:
    return change.kind in ("archive", "merge", "remove") and any(
        edit.target == write.target and (edit.archives if edit.place == "skill" else write.wrote(edit.removed))
        for edit in change.edits
    )
