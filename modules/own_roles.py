"""Lets a role of the user's own stand in for ours. It sees no secret, and may leave out what it has no use for."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any

import dspy
import pydantic

from hsi.domain.change import Change
from hsi.domain.decision import Verdict
from hsi.domain.errors import UsageError
from hsi.domain.lesson import Bearing, Lesson
from hsi.domain.roles import ROUTE_OF
from hsi.domain.value import Value
from hsi.modules.inputs import as_lessons, without_secrets
from hsi.modules.planner import Choice
from hsi.modules.predict import asking
from hsi.modules.role import RoleModule
from hsi.modules.target_resolver import Resolved
from hsi.store.files import first_problem


class _Found(Value):
    lessons: tuple[Lesson, ...]
    bearings: tuple[Bearing, ...] = ()


class _Targets(Value):
    targets: dict[str, Resolved]


class _Choices(Value):
    choices: dict[str, Choice]


class _Draft(Value):
    change: Change
    retired: tuple[str, ...] = ()
    problem: str = ""
    prompt_chars: int = 0


class _Review(Value):
    verdict: Verdict
    reason: str = "it should not be saved"
    holds_secret: bool = False


# By role. The first field is the one that an answer must have.
_ANSWERS: dict[str, type[Value]] = {
    "memory_gap_extractor": _Found,
    "target_resolver": _Targets,
    "planner": _Choices,
    "editor": _Draft,
    "evaluator": _Review,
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
        return _checked(role, answer)

    def __getattr__(self, name: str) -> Any:
        """A role's second job, such as reviewing entries, is left to ours unless it does that too."""
        found = getattr(self._module if hasattr(self._module, name) else self._ours, name)
        inherited = getattr(found, "__func__", None) is getattr(self._kind, name, None)
        return found if inherited or not callable(found) else lambda *given: found(*map(_clean, given))


def _checked(role: str, answer: Any) -> dspy.Prediction:
    fields = _ANSWERS[role].model_fields
    needed = next(iter(fields))
    if not isinstance(answer, dspy.Prediction | dict) or needed not in answer:
        raise UsageError(f"the {role} must return a dspy.Prediction with `{needed}`, and returned {answer!r:.80}")
    given = {name: value for name, value in answer.items() if value is not None or name == needed}
    if needed == "lessons":
        given[needed] = as_lessons(given[needed], turns=())  # a text is looked up in the chats
    try:
        typed = _ANSWERS[role].model_validate({name: given[name] for name in fields if name in given})
    except pydantic.ValidationError as error:
        raise UsageError(f"the {role}'s answer cannot be used ({first_problem(error)})") from error
    return dspy.Prediction(**given | dict(typed))


def _clean(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{field.name: _clean(getattr(value, field.name)) for field in fields(value)})
    return list(map(_clean, value)) if isinstance(value, list) else without_secrets(value)
