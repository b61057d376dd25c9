"""Which evidence has been decided, so that it costs no second call."""

from collections.abc import Container, Iterable
from pathlib import Path

from hsi.domain.decision import Proposal
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import STORES, Knowledge
from hsi.domain.value import Value, digest
from hsi.store.files import Stored, load, runtime_dir, save
from hsi.text.words import shorten

MAX_ATTEMPTS = 3  # at an item whose replies cannot be used; then it rests like any deferred one


class Resting(Value):
    """A deferred or blocked item. It reopens when its target, the overlays, the model or the settings change."""

    at: float
    target: str = ""
    state: str = ""
    attempts: int = 0
    reason: str = ""
    because: str = ""
    needs_user: bool = False
    waits: bool = False  # for room in a full store
    held: Evidence | None = None  # the words of such a fact, as release 0.1.0 kept them


class Reviewed(Stored):
    decided: dict[str, float] = {}  # evidence or message id: when it happened
    resting: dict[str, Resting] = {}
    waiting: tuple[float, ...] = ()  # when each item happened that the last run did not reach
    mark: str = ""  # the state of everything when a run last found nothing left to do

    def closed(self, knowledge: Knowledge, setup: str) -> set[str]:
        """The ids that a run under this `setup` (overlays, models, settings) need not look at."""
        states = {target: _state(target, knowledge, setup) for target in {r.target for r in self.resting.values()}}
        return self.decided.keys() | {key for key, item in self.resting.items() if item.state == states[item.target]}

    @property
    def held(self) -> dict[str, Evidence]:
        return {key: item.held for key, item in self.resting.items() if item.held}

    def after(
        self, proposals: Iterable[Proposal], knowledge: Knowledge, setup: str, since: float, stored: Container[str]
    ) -> "Reviewed":
        """With these endings added, and without what has left the window.

        Evidence from the inventory has no time; it is remembered for as long as its id is among `stored`.
        """
        decided = {key: at for key, at in self.decided.items() if at >= since or key in stored}
        resting = {
            key: item
            for key, item in self.resting.items()
            if item.at >= since or key in stored or item.waits or item.held
        }
        still_open: dict[str, Resting] = {}
        for proposal in proposals:
            evidence, fact = proposal.evidence, proposal.decision.fact
            for key in evidence.keys:
                decided[key] = evidence.at
                resting.pop(key, None)
            if proposal.bucket == "apply" and proposal.change:  # our own wording needs no review
                decided |= dict.fromkeys(proposal.change.written_notes(knowledge), 0.0)
            if (proposal.bucket in ("apply", "skip") and not proposal.undecided) or proposal.final:
                continue
            for key in [fact.source] if fact and fact.source in evidence.keys else evidence.keys:
                tried = self.resting[key].attempts if key in self.resting else 0
                attempts = tried + 1 if proposal.undecided else 0
                target = _depends_on(proposal, knowledge)
                still_open[key] = Resting(
                    at=evidence.at,
                    target=target,
                    state="" if 0 < attempts < MAX_ATTEMPTS else _state(target, knowledge, setup),
                    attempts=attempts,
                    reason=proposal.reason,
                    because=shorten(proposal.because, 400),
                    needs_user=proposal.needs_user or attempts >= MAX_ATTEMPTS,
                    waits=proposal.waits,
                )
        decided = {key: at for key, at in decided.items() if key not in still_open}
        return Reviewed(decided=decided, resting=resting | still_open)


def _depends_on(proposal: Proposal, knowledge: Knowledge) -> str:
    if proposal.evidence.kind in ("twin_skills", "stale_skill"):
        return "skills:"
    if proposal.target in STORES and not (proposal.waits or knowledge.closed):  # other entries have no bearing on it
        fact = proposal.decision.fact
        return f"note:{fact.related.id if fact and fact.related else ''}"
    return proposal.target


def _state(target: str, knowledge: Knowledge, setup: str) -> str:
    if target.startswith("note:"):
        return digest(setup, str(any(target == f"note:{note.id}" for note in knowledge.notes())))
    if target.startswith("skills:"):  # whether a skill can go depends on all the others
        return digest(
            setup, *(_state(f"skill:{skill.name}", Knowledge(skills=(skill,)), "") for skill in knowledge.skills)
        )
    if store := next((store for store in STORES if store == target), None):
        return digest(setup, *knowledge.entries(store), str((knowledge.limits, knowledge.closed, knowledge.provider)))
    if skill := knowledge.skill(target.removeprefix("skill:")):
        standing = (skill.protection, skill.managed, skill.needed_by, skill.unwritable)
        return digest(setup, *skill.files.values(), str(standing))
    return digest(setup, *(skill.name for skill in knowledge.skills))  # it attached nowhere, and a new skill might fit


def _path(home: Path) -> Path:
    return runtime_dir(home) / "evidence" / "reviewed.json"


def read_reviewed(home: Path) -> Reviewed:
    return load(_path(home), Reviewed) or Reviewed()


def save_reviewed(home: Path, reviewed: Reviewed) -> None:
    save(_path(home), reviewed)
