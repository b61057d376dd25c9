"""Which cases serve for what in a calibration, and what they cost."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from hsi.calibration.cases import Case
from hsi.domain.roles import Role
from hsi.domain.value import digest

Side = Literal["train", "validation", "held_out"]
ENOUGH_CHATS = 40  # of the user's own, for one role; public cases then only guard against harm
MAX_VALIDATION = 40
_CALLS = {"flow": 3.5}  # a case's, roughly; the other roles ask once


def side(group: str) -> Side:
    """By the chat's name alone, so that no case ever changes sides. The sign test needs the largest share."""
    draw = int(digest("side", group), 16) % 100
    return "held_out" if draw < 45 else "validation" if draw < 65 else "train"


def affects(roles: Collection[Role], case: Case) -> bool:
    """Whether other overlays for these roles could change the answer."""
    return case.role in roles or (case.role == "flow" and bool(roles))


def calls_for(cases: Iterable[Case]) -> float:
    return sum(_CALLS.get(case.role, 1.0) for case in cases)


@dataclass(frozen=True)
class Pool:
    train: list[Case]
    validation: list[Case]
    held_out: list[Case]
    all: list[Case]  # on none of which a candidate may do new harm

    @classmethod
    def of(cls, private: Sequence[Case], public: Sequence[Case], roles: Collection[Role]) -> "Pool":
        private, public = ([c for c in cases if c.expect and affects(roles, c)] for cases in (private, public))
        chats = Counter(role for role, _ in {(case.role, case.group) for case in private})
        used = [*private, *(case for case in public if chats[case.role] < ENOUGH_CHATS)]
        sides: dict[Side, list[Case]] = {"train": [], "validation": [], "held_out": []}
        for case in sorted(used, key=lambda case: digest(case.id)):  # mixed, so that a cut favours no role
            sides[side(case.group)].append(case)
        return cls(sides["train"], sides["validation"][:MAX_VALIDATION], sides["held_out"], [*private, *public])

    @property
    def gate_calls(self) -> int:
        """The candidate on every case, the active set on the held-out ones, and some to follow up harm."""
        return round(calls_for(self.all) + calls_for(self.held_out) - calls_for(self.validation)) + 8

    @property
    def least_calls(self) -> int:
        """With fewer, the search could not try even one edit."""
        return self.gate_calls + round(2 * calls_for(self.validation)) + 16
