"""Something broken or stale in a skill or in memory."""

from typing import Any, Literal

from pydantic import model_validator

from hsi.domain.value import Value, digest

DependencyKind = Literal["scripts", "references", "models", "cron_jobs"]
FindingKind = Literal[
    "broken_reference",
    "missing_cron_job",
    "finished_cron_job",
    "inactive_cron_job",  # paused or disabled, so it may run again
    "retired_model",
    "versioned_siblings",
    "deprecated_in_use",
    "unreadable_skill",
    "unreadable_frontmatter",
    "name_mismatch",
    "duplicate_name",
    "long_description",
    "misplaced_entry",
    "task_leftover",
    "contradiction",
    "outdated_claim",
    "cold_entry",
    "store_nearly_full",
]


class Finding(Value):
    """All text here is already redacted."""

    kind: FindingKind
    skill: str = ""  # empty for memory
    path: str = ""  # of the SKILL.md, or of the memory file
    line: int = 1
    reference: str = ""  # the file, job, model or entry that it is about
    certain: bool = False
    why: str = ""
    remedy: str = ""
    editable: bool = False
    declared: DependencyKind | None = None  # the list in the frontmatter that holds the reference
    replacement: str = ""  # the user's choice for a retired model
    id: str = ""  # stays the same when lines move
    new: bool = False

    @model_validator(mode="before")
    @classmethod
    def _named(cls, given: Any) -> Any:
        if isinstance(given, dict) and not given.get("id"):
            return {**given, "id": finding_id(*(str(given.get(key, "")) for key in ("kind", "skill", "reference")))}
        return given

    def silenced_by(self, rules: set[str]) -> bool:
        return not rules.isdisjoint((self.id, self.kind, self.skill, f"{self.skill}:{self.kind}"))


def finding_id(*parts: str) -> str:
    return "f" + digest(*parts)[:9]  # the letter keeps YAML from reading it as a number
