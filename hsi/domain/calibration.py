"""The settings and the results of calibration."""

from typing import Literal

from pydantic import Field

from hsi.domain.roles import ROLES, Role
from hsi.domain.value import Value

Result = Literal["passed", "missed", "harmful", "error"]
Fate = Literal["promoted", "rejected", "insufficient_evidence", "unchanged", "previewed", "restored"]
Proposing = Literal["reflection", "rule"]


class Calibration(Value):
    """What one `calibrate` may spend, the gate included."""

    calls: int = Field(default=900, ge=1)
    minutes: float = Field(default=150, gt=0)
    roles: tuple[Role, ...] = Field(default=ROLES, min_length=1)  # whose overlays may change
    proposer: Proposing = "reflection"  # rewrite a whole section, or add one rule at a time


class Grade(Value):
    """How one case went. An `error` is a reply that could not be used, which is not a wrong answer."""

    result: Result
    feedback: str = ""
    right: str = ""  # the answer that was wanted, where it is one word of the role's vocabulary
    role: Role | None = None  # at fault
    progress: float = 0.0  # how far a missed lesson got, below 1; it steers the search alone
    by_code: bool = False  # no model was asked, so no overlay could change the result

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
    p_value: float = 1.0  # valid whenever it is looked at
    level: float = 0.05
    new_harm: tuple[str, ...] = ()  # case ids
    groups: tuple[str, ...] = ()  # the chats that this test used up

    @property
    def pooled(self) -> RoleScore:
        parts = self.held_out.values()
        return RoleScore(**{name: sum(getattr(part, name) for part in parts) for name in RoleScore.model_fields})


class ChallengerView(Value):
    """Overlays that are being tested against the active ones."""

    id: str
    since: float
    returning: bool  # they are the ones that the last promotion replaced
    roles: tuple[Role, ...]
    changes: tuple[str, ...]  # in plain words
    chats: int
    wins: int
    losses: int
    progress: float  # from 0 to 1, at which they take over
    summary: str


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
