"""A `dspy.LM` that forwards to any `Chat`."""

import contextlib
import contextvars
import dataclasses
import math
import threading
from collections.abc import Mapping
from typing import Any, get_args

import dspy
from dspy.lm15 import Message, Response, Usage

from hsi.domain.chat import Chat, ChatReply, ChatRequest
from hsi.domain.errors import ModelError, UsageError
from hsi.domain.roles import RouteKey
from hsi.domain.value import digest
from hsi.lm.dspy_chat import dspy_chat
from hsi.lm.meter import Meter, Outage, Refused
from hsi.lm.patience import Patient, status_of, too_long
from hsi.observe.redact import clip

Model = Chat | Mapping[RouteKey, Chat]  # a `dspy.LM` will do as a `Chat`

caller: contextvars.ContextVar[tuple[str, RouteKey]] = contextvars.ContextVar("caller", default=("other", "evaluator"))
"""Who is asking, and by which route. One LM serves every role, so DSPy's own tools need know of only one."""


class Engine:
    supports_response_schema = True  # without both of these DSPy sends no json_schema
    supported_params = frozenset({"response_format", "temperature", "max_tokens"})

    def __init__(self, chat: Model, meter: Meter | None, remember: bool = False, counted_as: str = "") -> None:
        self.chat, self.meter, self._counted_as = by_route(chat), meter or Meter(), counted_as
        self._halts = meter is not None
        self._replies: dict[str, ChatReply] | None = {} if remember else None
        self._asking: dict[str, threading.Lock] = {}  # so that two threads do not pay for one answer
        self._first = threading.Lock()
        self._context = contextvars.copy_context()  # DSPy's worker threads lose Hermes's profile otherwise

    def __deepcopy__(self, memo: object) -> "Engine":
        return self  # GEPA copies the program for each evaluation, and the meter must stay one

    def complete(self, request: Any) -> Response:
        role, route = caller.get()
        messages = [{"role": "system", "content": request.system}] if request.system else []
        messages += [{"role": message.role, "content": message.text or ""} for message in request.messages]
        wanted = dict(request.config.response_format or {})
        if wanted.get("type") == "json_schema":  # DSPy's form is flat, the wire's is nested
            wanted = {"type": wanted.pop("type"), "json_schema": wanted}
        left = self.meter.seconds_left
        asked = ChatRequest(messages, wanted or None, request.config.temperature, None if left == math.inf else left)
        reply = self._reply(role, route, asked)
        # Truncated JSON can still parse, and half an edit must never count as an answer.
        text = "(the reply was cut off)" if reply.truncated else reply.text or "(the reply was empty)"
        usage = Usage(input_tokens=reply.input_tokens, output_tokens=reply.output_tokens)
        return Response(
            id=None, model=request.model, message=Message.assistant(text), finish_reason="stop", usage=usage
        )

    def _reply(self, role: str, route: RouteKey, request: ChatRequest) -> ChatReply:
        replies = {} if self._replies is None or request.temperature else self._replies  # a sample is drawn anew
        key = digest(route, repr(request.messages), repr(request.response_format))
        with self._asking.setdefault(key, threading.Lock()) if replies is self._replies else contextlib.nullcontext():
            if key in replies:
                return dataclasses.replace(replies[key], input_tokens=0, output_tokens=0)
            # The very first call goes alone: clients build their reply models then, which is not safe in threads.
            with self._first:
                if self._replies is not None and not self.meter.usage.calls:
                    return replies.setdefault(key, self._paid(role, route, request))
            return replies.setdefault(key, self._paid(role, route, request))

    def _paid(self, role: str, route: RouteKey, request: ChatRequest) -> ChatReply:
        with self.meter.calling():
            reply = self._ask(route, request)
            self.meter.count(self._counted_as or role, reply)
        return reply

    def _ask(self, route: RouteKey, request: ChatRequest) -> ChatReply:
        try:
            return self._context.copy().run(self.chat[route], request)
        except Exception as error:
            if too_long(error):
                return ChatReply("(the request did not fit the model's context; lower context_tokens)")
            self.meter.check()  # a call cut short by the run's deadline is not an outage
            cause = " ".join(clip(str(error) or type(error).__name__, 300).split())
            kind = ModelError if not self._halts else Refused if status_of(error) in (400, 422) else Outage
            raise kind(f"the model on route '{route}' failed: {cause}") from error


def by_route(chat: Model) -> dict[RouteKey, Chat]:
    """Routes that share a model also share what is learned about it."""
    if isinstance(chat, dspy.BaseLM):
        engine = getattr(chat, "engine", None)
        chat = engine.chat if isinstance(engine, Engine) else dspy_chat(chat)
    chats = chat if isinstance(chat, Mapping) else dict.fromkeys(get_args(RouteKey), chat)
    if not all(map(callable, chats.values())):
        raise UsageError(
            f"a model is a dspy.LM or a function, as in dspy.LM('openai/gpt-5-mini'), and not {type(chat).__name__}"
        )
    patient = {id(one): Patient.of(one) for one in chats.values()}
    return {route: patient[id(one)] for route, one in chats.items()}


def chat_lm(chat: Model, meter: Meter | None = None, remember: bool = False, counted_as: str = "") -> dspy.LM:
    """No DSPy cache, which would pickle private answers into the home folder, whichever model gave them.

    A failed call halts a run that has a `meter`. Without one it is an ordinary exception, as DSPy's tools expect.
    With `remember`, this LM answers a repeated request from memory, at no cost. `counted_as` takes the place
    of the roles' names in the usage.
    """
    engine = Engine(chat, meter, remember, counted_as)
    return dspy.LM("hsi/routed", engine=engine, cache=False, num_retries=0, temperature=0.0)
