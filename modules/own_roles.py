"""Lets a role of the user's own stand in for ours. It sees no secret, and may leave out what it has no use for."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any

import dspy

from hsi.domain.errors import UsageError
from hsi.domain.roles import ROUTE_OF
from hsi.modules.inputs import without_secrets
from hsi.modules.predict import asking
from hsi.modules.role import RoleModule

# By role: what its answer must have, and what it may have.
_ANSWERS: dict[str, tuple[str, dict[str, Any]]] = {
    "memory_gap_extractor": ("lessons", {"bearings": ()}),
    "target_resolver": ("targets", {}),
    "planner": ("choices", {}),
    "editor": ("change", {"retired": (), "problem": "", "prompt_chars": 0}),
    "evaluator": ("verdict", {"reason": "it should not be saved", "holds_secret": False}),
}


def ours_in(module: object, kind: type[RoleModule]) -> RoleModule | None:
    """The role itself, or the one of ours that it wraps."""
    found = module.named_sub_modules(kind) if isinstance(module, dspy.Module) else ()
    return next((role for _, role in found), None)


class OwnRole:
    def __init__(
        self,
        module: Callable[..., Any],
        kind: type[RoleModule],
        overlay: str,
        context_chars: int,
        lm: dspy.BaseLM | None,
    ) -> None:
        self._module, self._kind = module, kind
        wrapped = ours_in(module, kind)
        self._ours = wrapped or kind(overlay, context_chars)
        if not (wrapped or dspy.settings.lm):
            self._ours.set_lm(lm)

    def __call__(self, *given: Any) -> dspy.Prediction:
        taken = inspect.signature(getattr(self._module, "forward", self._module)).parameters.values()
        if not any(one.kind == one.VAR_POSITIONAL for one in taken):
            given = given[: sum(one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD) for one in taken)]
        role = self._kind.role
        with asking(role, ROUTE_OF[role]):
            answer = self._module(*map(_clean, given))
        needed, optional = _ANSWERS[role]
        if not isinstance(answer, dspy.Prediction | dict) or needed not in answer:
            raise UsageError(f"the {role} must return a dspy.Prediction with `{needed}`, and returned {answer!r:.80}")
        return dspy.Prediction(**optional | dict(answer.items()))

    def __getattr__(self, name: str) -> Any:
        """A role's second job, such as reviewing entries, is left to ours unless it does that too."""
        found = getattr(self._module if hasattr(self._module, name) else self._ours, name)
        inherited = getattr(found, "__func__", None) is getattr(self._kind, name, None)
        return found if inherited or not callable(found) else lambda *given: found(*map(_clean, given))


def _clean(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{field.name: _clean(getattr(value, field.name)) for field in fields(value)})
    return list(map(_clean, value)) if isinstance(value, list) else without_secrets(value)
