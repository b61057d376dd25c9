"""What `calibrate` returns, and saves as its artifact."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

from hsi.calibration.cases import Case
from hsi.domain.calibration import ChallengerView, Fate, RoleScore
from hsi.domain.outcome import Observation, Outcome
from hsi.domain.roles import Role
from hsi.domain.usage import Usage
from hsi.domain.value import Shown, Value
from hsi.store.candidates import CandidateSet
from hsi.store.files import Stored
from hsi.store.overlays import PromptInfo


class Tuned(Value):
    """How the search and the gate ended."""

    fate: Fate
    reason: str
    error: str = ""
    candidate: CandidateSet | None = None
    path: str = ""
    regression: RoleScore | None = None
    finished: bool = True
    usage: Usage = Usage()
    notices: tuple[str, ...] = ()


class OverlaySetComponent(Value):
    status: Fate
    reason: str
    held_out: RoleScore | None = None  # pooled over roles


class EvaluatorComponent(Value):
    """Cases of the regression seed passed. It is not measured when the evaluator's overlay cannot change."""

    status: Literal["measured", "not_measured"] = "not_measured"
    cases: int | None = None
    before: int | None = None
    after: int | None = None
    doing_nothing: int | None = None


class Components(Value):
    prompt_overlay_set: OverlaySetComponent
    evaluator: EvaluatorComponent


class CandidateSummary(Value):
    """Holds no overlay text, as it goes to the agent."""

    id: str
    path: str
    roles: tuple[Role, ...]
    proposals: dict[str, int]  # by fate


class CaseCounts(Value):
    private: int
    unscored: int  # further private ones, without a label
    public: int


class CalibrateResult(Shown, Stored):
    status: Literal["ok", "failed"]
    dry_run: bool
    error: str = ""
    components: Components
    overlay_candidate_set: CandidateSummary | None = None
    challenger: ChallengerView | None = None  # that stands after the run
    held_out: dict[str, RoleScore] = {}  # by role
    diff: str = ""
    cases: CaseCounts
    usage: Usage
    prompts: dict[Role, PromptInfo]  # in force after the run
    notices: tuple[str, ...] = ()
    artifact_path: str

    @classmethod
    def of(cls, tuned: Tuned, private: Sequence[Case], public: Sequence[Case], **more: Any) -> "CalibrateResult":
        gate = tuned.candidate.gate if tuned.candidate else None
        if candidate := tuned.candidate:
            more["diff"] = candidate.diff
            more["overlay_candidate_set"] = CandidateSummary(
                id=candidate.id,
                path=tuned.path,
                roles=tuple(candidate.changes),
                proposals=Counter(attempt.fate for attempt in candidate.attempts),
            )
        seed = tuned.regression
        scored = sum(case.expect is not None for case in private)
        return cls(
            status="failed" if tuned.error else "ok",
            error=tuned.error,
            components=Components(
                prompt_overlay_set=OverlaySetComponent(
                    status=tuned.fate, reason=tuned.reason, held_out=gate.pooled if gate else None
                ),
                evaluator=EvaluatorComponent(status="measured", **dict(seed)) if seed else EvaluatorComponent(),
            ),
            held_out=gate.held_out if gate else {},
            cases=CaseCounts(private=scored, unscored=len(private) - scored, public=len(public)),
            usage=tuned.usage,
            **more,
        )


class CalibrateArtifact(CalibrateResult):
    outcomes: dict[str, Outcome] = {}  # by episode
    unlinked: tuple[Observation, ...] = ()
