"""The five roles and the model route that serves each."""

from collections.abc import Iterable, Mapping
from typing import Literal

from hsi.domain.errors import UsageError, nearest_word

Role = Literal["target_resolver", "memory_gap_extractor", "planner", "editor", "evaluator"]
RouteKey = Literal["planner", "planner_memory", "editor", "evaluator"]

ROUTE_OF: dict[Role, RouteKey] = {
    "target_resolver": "planner",
    "memory_gap_extractor": "planner_memory",
    "planner": "planner",
    "editor": "editor",
    "evaluator": "evaluator",
}
ROLES: tuple[Role, ...] = tuple(ROUTE_OF)


def as_overlays(given: object) -> dict[Role, str]:
    """From a dict, or from a candidate set."""
    given = getattr(given, "overlays", given)
    if not isinstance(given, Mapping) or not all(isinstance(text, str | None) for text in given.values()):
        raise UsageError(f"overlays are a text for each role, as in {{'planner': 'Be wary.'}}, and not {given!r:.60}")
    require_roles(given)
    return {role: text for role, text in given.items() if text is not None}


def require_roles(names: Iterable[object]) -> None:
    for name in names:
        if name not in ROLES:
            raise UsageError(f"there is no role {name!r}; {nearest_word(name, ROLES)}")
