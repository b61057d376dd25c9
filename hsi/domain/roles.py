"""The five roles and the model route that serves each."""

from typing import Literal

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
