"""The child process of one request: its arguments on stdin, and `STATUS JSON` as one line on stdout."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import pydantic

from hsi.domain.errors import HsiError, UsageError
from hsi.domain.feedback import Verb
from hsi.domain.value import Value
from hsi.host.profiles import require_enabled
from hsi.host.runtime import hermes_home, load_credentials
from hsi.store.files import first_problem
from hsi.surface.dashboard.preview import run_preview
from hsi.surface.dashboard.replies import Reply, failure

V = TypeVar("V", bound=Value)


class _Word(Value):
    action: Verb
    id: str
    reason: str = ""
    text: str | None = None


class _Question(Value):
    words: str


def main(arguments: list[str]) -> None:
    pipe = os.dup(1)
    os.dup2(2, 1)  # libraries print

    def send(reply: Reply) -> None:
        with suppress(OSError), open(pipe, "wb", closefd=False) as output:  # the dashboard may have stopped
            output.write(f"{reply.status} {reply.body}\n".encode())

    try:
        require_enabled()
        _serve(arguments[0], json.load(sys.stdin), lambda value: send(Reply(200, value.model_dump_json())))
    except (HsiError, OSError) as error:
        send(failure(error))


def _serve(operation: str, given: dict[str, Any], answer: Callable[[Value], None]) -> None:
    match operation:
        case "report":
            from hsi.commands.report import report

            answer(report(**given))
        case "overview":
            from hsi.surface.dashboard.overview import overview

            answer(overview())
        case "why":
            from hsi.surface.dashboard.overview import answers

            answer(answers(_checked(_Question, given).words))
        case "feedback":
            from hsi.commands.feedback import feedback

            word = _checked(_Word, given)
            load_credentials()  # an external memory provider needs its key
            answer(feedback(word.action, word.id, word.reason, text=word.text))
        case "preview":
            run_preview(hermes_home(), answer)


def _checked(kind: type[V], given: dict[str, Any]) -> V:
    try:
        return kind.model_validate_json(json.dumps(given))
    except pydantic.ValidationError as error:
        raise UsageError(first_problem(error)) from None
