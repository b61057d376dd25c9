"""What earlier runs left open, for as long as nothing has happened that might settle it."""

from pathlib import Path

from hsi import __version__
from hsi.domain.knowledge import Knowledge
from hsi.domain.settings import Settings
from hsi.domain.value import digest
from hsi.host.models.routes import describe_routes
from hsi.store.feedback import read_feedback
from hsi.store.overlays import Overlays, read_overlays
from hsi.store.reviewed import Resting, read_reviewed


def setup_mark(settings: Settings, overlays: Overlays) -> str:
    """Names all that a decision depends on, other than its evidence and its target."""
    rules = settings.model_dump_json(exclude={"budget", "calibration", "parallel_calls", "silenced", "skill_notice"})
    hashes = (prompt.hash for prompt in overlays.prompts.values())
    return digest(__version__, rules, *hashes, *describe_routes(settings).values())


def unanswered(home: Path) -> dict[str, Resting]:
    """By the id of its evidence."""
    answered = {one.proposal.evidence.id for one in read_feedback(home) if one.proposal}
    return {key: item for key, item in read_reviewed(home).resting.items() if key not in answered}


def still_resting(home: Path, settings: Settings, knowledge: Knowledge) -> dict[str, Resting]:
    """Without those whose target or settings have changed since, which are the next run's business."""
    if not (resting := unanswered(home)):
        return {}
    closed = read_reviewed(home).closed(knowledge, setup_mark(settings, read_overlays(home)))
    return {key: item for key, item in resting.items() if key in closed or not item.state or item.held}
