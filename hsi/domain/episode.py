"""The permanent record of one applied change."""

from typing import Literal

from hsi.domain.change import Change
from hsi.domain.decision import Decision, Proposal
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

    def as_proposal(self) -> Proposal:
        return Proposal(evidence=self.evidence, decision=self.decision, change=self.change, bucket="apply", reason="")
