from typing import Any, get_origin

import pydantic


class Answer(pydantic.BaseModel):
    """One item of a reply. Strict schemas allow no defaults, so a text or list that was left out is filled in here."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _filled(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        kinds = {name: get_origin(field.annotation) or field.annotation for name, field in cls.model_fields.items()}
        return given | {name: kind() for name, kind in kinds.items() if kind in (str, list) and given.get(name) is None}
