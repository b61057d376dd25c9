"""The five roles and the model route that serves each."""

from collections.abc import Iterable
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


def require_roles(names: Iterable[object]) -> None:
    for name in names:
        if name not in ROLES:
            raise UsageError(f"there is no role {name!r}; {nearest_word(name, ROLES)}")
