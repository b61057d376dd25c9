"""Which cases serve for what in a calibration, and what they cost."""

from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from hsi.calibration.cases import PROOF, Case
from hsi.domain.roles import Role
from hsi.domain.value import digest
from hsi.store.contests import Contest

Side = Literal["train", "validation", "held_out"]
MAX_VALIDATION = 40
_CALLS = {"flow": 3.5}  # a case's, roughly; the other roles ask once


def side(group: str) -> Side:
    """By the chat's name alone, so that no case ever changes sides. The gate needs the largest share."""
    draw = int(digest("side", group), 16) % 100
    return "held_out" if draw < 45 else "validation" if draw < 65 else "train"


def affects(roles: Collection[Role], case: Case) -> bool:
    """Whether other overlays for these roles could change the answer."""
    return case.role in roles or (case.role == "flow" and bool(roles))


def untested(cases: Iterable[Case], contest: Contest) -> list[Case]:
    """The labels of people, and of what happened, on chats that the contest has not seen and could be decided on."""
    proof = (case for case in cases if case.expect and case.label in PROOF and not contest.has_seen(case.group))
    return [case for case in proof if affects(contest.candidate.changes, case)]


def calls_for(cases: Iterable[Case]) -> float:
    return sum(_CALLS.get(case.role, 1.0) for case in cases)


@dataclass(frozen=True)
class Pool:
    """What a search may see."""

    train: list[Case]
    validation: list[Case]

    @classmethod
    def of(cls, cases: Iterable[Case], roles: Collection[Role]) -> "Pool":
        """By their sides, without the held-out ones."""
        # Mixed, so that a cut favours no role.
        scored = sorted((c for c in cases if c.expect and affects(roles, c)), key=lambda case: digest(case.id))
        validation = [case for case in scored if side(case.group) == "validation"]
        return cls([case for case in scored if side(case.group) == "train"], validation[:MAX_VALIDATION])

    @classmethod
    def of_a_home(cls, cases: Iterable[Case], roles: Collection[Role], used: Container[str]) -> "Pool":
        """Labels are few, so the newest serve both to learn from and to choose by. The gate has chats of its own."""
        seen = [
            case
            for case in sorted(cases, key=lambda case: -case.evidence.at)
            if case.expect and case.label in (*PROOF, "suspected") and affects(roles, case)
            if side(case.group) != "held_out" or case.group in used
        ]
        return cls(seen[:MAX_VALIDATION], seen[:MAX_VALIDATION])

    def plus(self, cases: Sequence[Case]) -> "Pool":
        return Pool([*cases, *self.train], [*cases, *self.validation])

    @property
    def mistakes(self) -> list[Case]:
        """As far as the labels tell: whatever the user did more than accept."""
        return [case for case in self.train if case.kind != "accept"]
