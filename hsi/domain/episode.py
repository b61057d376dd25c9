"""The permanent record of one applied change."""

from typing import Literal

from hsi.domain.change import Change
from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence
from hsi.domain.rehearsal import Rehearsal
from hsi.domain.roles import Role
from hsi.domain.value import Value


class Episode(Value):
    v: Literal[1] = 1  # the format version
    id: str
    at: float
    run: str
    change: Change  # with the whole text before and after
    decision: Decision
    evidence: Evidence
    rehearsal: Rehearsal | None = None
    prompts: dict[Role, str] = {}  # overlay hashes
    models: tuple[str, ...] = ()
