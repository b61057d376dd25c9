"""What the five roles share: one overlay, with a section for each predictor."""

import asyncio
import re
from itertools import takewhile
from typing import Any, ClassVar

import dspy

from hsi.domain.errors import UsageError
from hsi.domain.overlay import tidy
from hsi.domain.roles import ROUTE_OF, Role
from hsi.modules.predict import RolePredict, asking, redacted
from hsi.signatures import KERNELS
from hsi.store.overlays import seed_overlays

CONTEXT_CHARS = 60_000
_NO_GUIDANCE = "Use your judgement."  # DSPy would put its own words in place of an empty text


def sections(role: Role, overlay: str) -> dict[str, str]:
    """By predictor: the text before any `## KernelName` heading, and then its own section."""
    titles = {kernel.__name__: name for name, kernel in KERNELS[role].items()}
    shared, *rest = re.split(rf"(?m)^## +({'|'.join(titles)}) *$", tidy(overlay))
    parts = {name: [shared] for name in KERNELS[role]}
    for title, text in zip(rest[::2], rest[1::2], strict=True):
        parts[titles[title]].append(text)
    return {
        name: tidy("\n\n".join(filter(None, map(str.strip, texts)))) or _NO_GUIDANCE for name, texts in parts.items()
    }


def joined(role: Role, texts: dict[str, str]) -> str:
    """The overlay that has these `sections`."""
    paragraphs = {name: [] if text == _NO_GUIDANCE else text.split("\n\n") for name, text in texts.items()}
    shared = [same[0] for same in takewhile(lambda row: len(set(row)) == 1, zip(*paragraphs.values(), strict=False))]
    own = {KERNELS[role][name].__name__: "\n\n".join(found[len(shared) :]) for name, found in paragraphs.items()}
    return "\n\n".join([*shared, *(f"## {title}\n{text}" for title, text in own.items() if text)]) or _NO_GUIDANCE


class RoleModule(dspy.Module):
    """Args:
    overlay: its guidance. Without one, the shipped seed.
    context_chars: how much of a chat or a skill one prompt may hold.
    """

    role: ClassVar[Role]

    def __init__(self, overlay: str | None = None, context_chars: int = CONTEXT_CHARS) -> None:
        super().__init__()
        if not isinstance(overlay, str | None):
            raise UsageError(f"the {self.role}'s overlay is one text, and not {type(overlay).__name__}")
        self._written, self.context_chars = tidy(overlay or seed_overlays()[self.role]), context_chars
        for name, text in sections(self.role, self._written).items():
            setattr(self, name, RolePredict(self.role, KERNELS[self.role][name], text))

    def __setattr__(self, name: str, value: Any) -> None:
        """A module that takes a predictor's place, such as a `ChainOfThought`, takes over its kernel and overlay."""
        if isinstance(value, dspy.Module) and name in self.__dict__ and (kernel := KERNELS[self.role].get(name)):
            for predict in value.predictors():
                if type(predict) is dspy.Predict and kernel.output_fields.keys() <= predict.signature.fields.keys():
                    RolePredict.adopt(predict, self.role, kernel, self._sections()[name])
        super().__setattr__(name, value)

    def ask(self, job: str, **inputs: Any) -> dspy.Prediction:
        """Calls the predictor of that name, or whatever stands in its place."""
        predictor = getattr(self, job)
        with asking(self.role, ROUTE_OF[self.role]):
            return predictor(**(inputs if isinstance(predictor, RolePredict) else redacted(inputs)))

    async def aforward(self, *args: Any, **inputs: Any) -> dspy.Prediction:
        return await asyncio.to_thread(self.forward, *args, **inputs)

    @property
    def overlay(self) -> str:
        texts = self._sections()
        return self._written if texts == sections(self.role, self._written) else joined(self.role, texts)

    @overlay.setter
    def overlay(self, text: str) -> None:
        self._written = tidy(text)
        for job, section in sections(self.role, self._written).items():
            for predict in self._predictors(job):
                predict.signature = predict.signature.with_instructions(section)

    def _predictors(self, job: str) -> list[RolePredict]:
        module = getattr(self, job)
        found = module.named_sub_modules(RolePredict) if isinstance(module, dspy.Module) else ()
        return [predict for _, predict in found]

    def _sections(self) -> dict[str, str]:
        tuned = {job: one.signature.instructions for job in KERNELS[self.role] for one in self._predictors(job)[:1]}
        return sections(self.role, self._written) | tuned

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_written" in state:
            super().__setstate__(state)
        else:  # pickled by release 0.1.0
            overlay = state["predict"].signature.instructions
            RoleModule.__init__(self, overlay, state.get("context_chars", CONTEXT_CHARS))
