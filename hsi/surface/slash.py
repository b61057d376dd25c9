"""`/self-improvement` in a chat. Loaded at every start of Hermes, so the rest is imported when it is typed."""

import logging
from collections.abc import Coroutine
from typing import Any

from hsi.host.caller import Caller, in_event_loop, take_caller

ARGUMENTS = "inbox|changes|show|accept|reject|undo|why|keep|status|report"


def handle(raw: str) -> str | Coroutine[Any, Any, str]:
    """A gateway gets an answer to await, so that its other chats go on while this one waits for a lock."""
    import asyncio

    caller = take_caller(raw)
    return asyncio.to_thread(_answer, raw, caller) if in_event_loop() else _answer(raw, caller)


def _answer(raw: str, caller: Caller) -> str:
    """Never raises: a gateway would go on to treat the message as some other command."""
    try:
        from hsi.surface import chat, pages

        return (pages.plain if caller.local else pages.markdown)(chat.answer(raw, caller))
    except Exception:
        logging.getLogger(__name__).exception("/self-improvement failed")
        return "error: that failed. `hermes logs` and `hermes self-improvement status` say more."
