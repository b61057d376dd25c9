"""A predictor whose kernel is always sent, whatever an optimiser does to its instructions."""

import asyncio
import contextlib
import copy
from collections.abc import Iterable, Iterator
from typing import Any

import dspy

from hsi.domain.errors import HsiError
from hsi.domain.roles import ROUTE_OF, Role, RouteKey
from hsi.lm.engine import Engine, caller
from hsi.modules.adapter import CompactAdapter, inert
from hsi.observe.redact import redact
from hsi.text.words import shorten


class Unparsed(HsiError):
    """A role's reply was cut off or did not fit its signature."""


@contextlib.contextmanager
def asking(who: str, route: RouteKey) -> Iterator[None]:
    """Around a model call: names who makes it, and uses our adapter unless the user has configured one."""
    token = caller.set((who, route))
    try:
        with dspy.context(adapter=dspy.settings.adapter or CompactAdapter()):
            yield
    except dspy.AdapterParseError as error:
        reply = shorten(" ".join(redact(str(error.lm_response)).split()), 90)
        raise Unparsed(f"the {who}'s reply could not be used: {reply}") from error
    finally:
        caller.reset(token)


class RolePredict(dspy.Predict):
    """`signature.instructions` holds the overlay alone, as that is the one text that optimisers rewrite."""

    def __init__(self, role: Role, kernel: type[dspy.Signature], overlay: str) -> None:
        super().__init__(kernel.with_instructions(overlay))
        self._role, self._kernel = role, kernel

    @classmethod
    def adopt(cls, predict: dspy.Predict, role: Role, kernel: type[dspy.Signature], overlay: str) -> None:
        """Makes one of a plain `Predict`, in place, since it may lie deep in a module such as `ChainOfThought`."""
        own = predict.signature.instructions.removeprefix(kernel.instructions).strip()
        predict.signature = predict.signature.with_instructions(own or overlay)
        predict.__class__, predict._role, predict._kernel = cls, role, kernel

    @property
    def kernel(self) -> type[dspy.Signature]:
        return self._kernel

    def load_state(self, state: dict[str, Any], **options: Any) -> Any:
        # DSPy sets every key of the file as an attribute, which would let a file replace the kernel.
        state = {key: value for key, value in state.items() if not key.startswith("_")}
        # It also matches fields by position, and those of another release are not ours.
        signature = self.signature.dump_state() | {"instructions": state["signature"]["instructions"]}
        demos = self._answered(state.get("demos", ()))
        return super().load_state(state | {"signature": signature, "demos": demos}, **options)

    def dump_state(self, json_mode: bool = True) -> dict[str, Any]:
        saved = copy.copy(self)
        saved.demos = self._answered(self.demos)
        if isinstance(getattr(self.lm, "engine", None), Engine):  # it stands for a function, which no file can hold
            saved.lm = None
        state = super(RolePredict, saved).dump_state(json_mode)
        return {key: value for key, value in state.items() if not key.startswith("_")}

    def _answered(self, demos: Iterable[Any]) -> list[Any]:
        """Optimisers also hand out whole cases as demos. Those are never sent, and may be private."""
        return [demo for demo in demos if set(self._kernel.output_fields) <= set(demo.keys())]

    def forward(self, **inputs: Any) -> dspy.Prediction:
        signature = self.signature.with_instructions(f"{self._kernel.instructions}\n\n{self.signature.instructions}")
        inputs = redacted(inputs)
        with asking(self._role, ROUTE_OF[self._role]):
            try:
                return super().forward(**inputs, signature=signature)
            except dspy.AdapterParseError as error:
                if dspy.settings.trace is not None:  # or GEPA never sees the example
                    dspy.settings.trace.append((self, inputs, dspy.Prediction(unparsed=error.lm_response)))
                raise

    async def aforward(self, **inputs: Any) -> dspy.Prediction:
        return await asyncio.to_thread(self.forward, **inputs)


def redacted(value: Any) -> Any:
    """Without secrets, and without the markers that DSPy's adapters would obey."""
    if isinstance(value, dict):
        return {key: redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [redacted(item) for item in value]
    return inert(redact(value)) if isinstance(value, str) else value
