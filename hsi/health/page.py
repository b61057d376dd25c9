"""What the checks are told about a skill and its surroundings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from hsi.domain.finding import Finding, FindingKind, finding_id
from hsi.domain.knowledge import Skill
from hsi.observe.redact import redact

JobState = Literal["active", "paused", "finished"]


@dataclass(frozen=True, slots=True)
class Page:
    """A skill's SKILL.md, as Hermes reads it."""

    skill: Skill
    folder: str  # its name alone
    exists: Callable[[str], bool]  # of a path from the skill's folder
    frontmatter: Mapping[Any, Any] = field(default_factory=dict)
    problem: str = ""  # why the frontmatter is not valid YAML
    problem_line: int = 1
    unreadable: bool = False
    last_used: float = 0.0
    scheduled: bool = False  # an active cron job loads it
    indexed: bool = True  # listed in every prompt

    def finding(
        self, kind: FindingKind, line: int, reference: str, why: str, remedy: str, *, certain: bool = True, **more: Any
    ) -> Finding:
        skill, reference = self.skill, _safe(reference)
        name = _safe(skill.name)
        # Two skills may share a name, and then only the path tells them apart.
        place = skill.path if skill.protection == "ambiguous" else ""
        return Finding(
            id=finding_id(kind, name, reference, place),
            kind=kind,
            skill=name,
            path=skill.path.replace(self.folder, _safe(self.folder)) if self.folder != name else skill.path,
            line=line,
            reference=reference,
            certain=certain,
            why=_safe(why),
            remedy=_safe(remedy),
            editable=skill.editable,
            **more,
        )


@lru_cache(maxsize=256)  # most reasons and remedies recur
def _safe(text: str) -> str:
    """One printable line without secrets: a skill's text is anyone's, and this reaches a terminal and the agent."""
    text = redact(text)
    return (text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text))[:400]


@dataclass(frozen=True)
class Surroundings:
    now: float
    jobs: Mapping[str, JobState] | None = None  # by id and by name, in lower case; None when they cannot be read
    retired: Mapping[str, str] = field(default_factory=dict)  # the user's list: each model's replacement, or ""
    retired_by_hermes: Mapping[str, str] = field(default_factory=dict)
