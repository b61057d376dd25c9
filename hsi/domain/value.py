"""The base of every stored value, and the hash that names one."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, ValidationError

from hsi.domain.mistakes import named


class Value(BaseModel):
    """Immutable and strict about unknown keys. Built on first use, which keeps `status` quick to start."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    if not TYPE_CHECKING:  # which would lose each value's own arguments

        def __init__(self, /, **fields: Any) -> None:
            try:
                super().__init__(**fields)
            except ValidationError as error:
                raise named(error, type(self)) from None

        __init__.__pydantic_base_init__ = True  # or pydantic would call it for every nested value too

        @classmethod
        def model_validate(cls, obj: Any, **options: Any) -> Any:
            try:
                return super().model_validate(obj, **options)
            except ValidationError as error:
                raise named(error, cls) from None

    def __repr_args__(self) -> Iterable[tuple[str | None, Any]]:
        """Without the fields that stand at their defaults."""
        fields = type(self).model_fields
        return [(name, value) for name, value in self if value != fields[name].get_default(call_default_factory=True)]


class Shown:
    """Prints briefly, and displays in Jupyter. That wording is for people: no hash or prompt may use it."""

    def __str__(self) -> str:
        from hsi.surface.display import text

        return text(self)

    def _repr_html_(self) -> str:
        from hsi.surface.display import page

        return page(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def listed(given: Any) -> list[Any]:
    """Where a list is wanted, one item alone will do. A text, a dict or a value would otherwise come apart."""
    alone = isinstance(given, str | bytes | Mapping | BaseModel) or not isinstance(given, Iterable)
    return [] if given is None else [given] if alone else list(given)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]
