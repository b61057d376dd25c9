"""A predictor whose kernel is always sent, whatever an optimiser does to its instructions."""

import asyncio
from typing import Any, Literal

import dspy
import pydantic

from hsi.domain.roles import ROUTE_OF, Role
from hsi.domain.text import shorten
from hsi.lm.engine import caller
from hsi.modules.adapter import CompactAdapter


class Unparsed(Exception):
    """A role's reply was cut off or did not fit its signature."""


class RolePredict(dspy.Predict):
    """`signature.instructions` holds the overlay alone, as that is the one text that optimisers rewrite."""

    def __init__(self, role: Role, kernel: type[dspy.Signature], overlay: str) -> None:
        super().__init__(kernel.with_instructions(overlay))
        self._role, self._kernel = role, kernel

    def load_state(self, state: dict[str, Any], **options: Any) -> Any:
        # DSPy sets every key of the file as an attribute, which would let a file replace the kernel.
        return super().load_state({key: value for key, value in state.items() if not key.startswith("_")}, **options)

    def dump_state(self, json_mode: bool = True) -> dict[str, Any]:
        return {key: value for key, value in super().dump_state(json_mode).items() if not key.startswith("_")}

    def forward(self, *, narrow: dict[str, Any] | None = None, **inputs: Any) -> dspy.Prediction:
        """`narrow` gives output fields this call's own types, such as the ids on offer. None leaves a field out."""
        signature = self._kernel.with_instructions(f"{self._kernel.instructions}\n\n{self.signature.instructions}")
        for name, annotation in (narrow or {}).items():
            signature = signature.with_updated_fields(name, type_=annotation) if annotation else signature.delete(name)
        token = caller.set((self._role, ROUTE_OF[self._role]))
        try:
            with dspy.context(adapter=CompactAdapter()):
                return super().forward(**inputs, signature=signature)
        except dspy.AdapterParseError as error:
            if dspy.settings.trace is not None:  # or GEPA never sees the example
                dspy.settings.trace.append((self, inputs, dspy.Prediction(unparsed=error.lm_response)))
            reply = shorten(" ".join(str(error.lm_response).split()), 90)
            raise Unparsed(f"the {self._role}'s reply could not be used: {reply}") from error
        finally:
            caller.reset(token)

    async def aforward(self, **inputs: Any) -> dspy.Prediction:
        return await asyncio.to_thread(self.forward, **inputs)


def one_of(options: Any) -> Any:
    return Literal[tuple(options)]


def narrowed(model: type[pydantic.BaseModel], **annotations: Any) -> Any:
    """`model` with other types for some fields, and without those given as None."""
    fields: dict[str, Any] = {name: (field.annotation, field) for name, field in model.model_fields.items()}
    fields |= {name: (annotation, ...) for name, annotation in annotations.items()}
    return pydantic.create_model(model.__name__, **{name: field for name, field in fields.items() if field[0]})
