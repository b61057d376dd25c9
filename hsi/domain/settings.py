"""Everything a user can set, under `plugins.entries.hermes-self-improvement.settings` in Hermes's config.yaml."""

import re
from typing import Any, Literal

from pydantic import Field, model_validator

from hsi.domain.calibration import Calibration
from hsi.domain.value import Value


class Route(Value):
    provider: str = "auto"  # with an empty model: Hermes's own routing, credentials and fallbacks
    model: str = ""
    base_url: str = ""
    key_env: str = ""  # the environment variable that holds the key for `base_url`
    timeout: float = Field(default=300, gt=0)  # seconds; local models are slow


class Routes(Value):
    planner: Route = Field(default_factory=Route)  # also the target resolver
    planner_memory: Route = Field(default_factory=Route)
    editor: Route = Field(default_factory=Route)
    evaluator: Route = Field(default_factory=Route)  # also GEPA's reflection


class Budget(Value):
    """What one `improve` may spend. What is left over waits for the next run."""

    calls: int = Field(default=400, ge=0)
    tokens: int = Field(default=400_000, ge=0)
    minutes: float = Field(default=30, gt=0)
    changes: int = Field(default=60, ge=0)
    archives: int = Field(default=2, ge=0)  # merges included


class RetiredModel(Value):
    model: str = Field(min_length=1)
    replacement: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_line(cls, given: Any) -> Any:
        """`old`, or `old -> new`: what `hermes config set` can write."""
        if not isinstance(given, str):
            return given
        old, *new = re.split(r"\s*(?:->|=>|→|=)\s*", given.strip(), maxsplit=1)
        return {"model": old, "replacement": "".join(new)}


class Settings(Value):
    model: Routes = Field(default_factory=Routes)
    budget: Budget = Field(default_factory=Budget)
    calibration: Calibration = Field(default_factory=Calibration)
    history_days: float = Field(default=30, gt=0)  # how far back a run looks
    outcome_days: float = Field(default=30, gt=0)  # the rolling window in which changes are judged
    journal_days: int = Field(default=30, ge=1)  # how long hook events are kept
    context_tokens: int | None = Field(default=None, ge=2048)  # unset: the model's window, as Hermes knows it
    review: Literal["auto", "always", "risky"] = "auto"  # which changes wait for the user
    parallel_calls: int = Field(default=6, ge=1, le=64)
    patch_hand_written: bool = True  # whether skills that the Curator does not manage may be patched
    archivable: tuple[str, ...] = ()  # hand-written skills that may be merged away or archived
    run_curator_transitions: bool = False  # do a paused Curator's ageing at the start of each real run
    owner_ids: tuple[str, ...] = ()  # the owner's user ids on gateways; in a group chat only they are trusted
    silenced: tuple[str, ...] = ()  # health findings to leave out: an id, a kind, a skill, or `skill:kind`
    retired_models: tuple[RetiredModel, ...] = ()  # a list, as a dot in a key would nest it
    skill_notice: bool = False  # add a line to `skill_view` when the last scan found the skill broken

    @property
    def replacements(self) -> dict[str, str]:
        """By retired model, in lower case."""
        return {retired.model.lower(): retired.replacement for retired in self.retired_models}
