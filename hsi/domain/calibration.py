"""The settings and the results of calibration."""

from typing import Literal

from pydantic import Field

from hsi.domain.roles import ROLES, Role
from hsi.domain.value import Value

Result = Literal["passed", "missed", "harmful", "error"]
Fate = Literal["promoted", "rejected", "insufficient_evidence", "unchanged", "previewed"]


class Calibration(Value):
    """What one `calibrate` may spend, the gate included."""

    calls: int = Field(default=900, ge=1)
    minutes: float = Field(default=150, gt=0)
    roles: tuple[Role, ...] = Field(default=ROLES, min_length=1)  # whose overlays may change


class Grade(Value):
    """How one case went. An `error` is a reply that could not be used, which is not a wrong answer."""

    result: Result
    feedback: str = ""
    right: str = ""  # the answer that was wanted, where it is one word of the role's vocabulary
    role: Role | None = None  # at fault

    @property
    def passed(self) -> bool:
        return self.result == "passed"


class RoleScore(Value):
    """Cases passed by the active overlays, by the candidate, and by doing nothing."""

    cases: int = 0
    before: int = 0
    after: int = 0
    doing_nothing: int = 0


class Gate(Value):
    fate: Fate  # what the evidence allows
    reason: str
    held_out: dict[str, RoleScore] = {}  # by role, and "flow"
    wins: int = 0  # chats that went better
    losses: int = 0
    p_value: float = 1.0
    level: float = 0.05
    new_harm: tuple[str, ...] = ()  # case ids
    groups: tuple[str, ...] = ()  # the held-out chats that this test used up

    @property
    def pooled(self) -> RoleScore:
        parts = self.held_out.values()
        return RoleScore(**{name: sum(getattr(part, name) for part in parts) for name in RoleScore.model_fields})


class Attempt(Value):
    """One edit that the proposer asked for, and what became of it."""

    role: Role
    fate: Literal["tried", "refused", "cut_off"]
    edit: str = ""
    reason: str = ""


class Explored(Value):
    """One candidate of GEPA's search. The first is the set that it started from."""

    hashes: dict[Role, str]
    parents: tuple[int, ...] = ()
    validation: dict[str, float] = {}  # by case id
