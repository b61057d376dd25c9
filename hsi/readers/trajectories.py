"""Hermes's ShareGPT trajectories, turned back into the messages that they were made from."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from hsi.domain.errors import UsageError, nearest_word
from hsi.domain.value import digest
from hsi.readers.messages import result_text, text_of

_ROLES = {"human": "user", "gpt": "assistant"} | {role: role for role in ("user", "assistant", "tool", "system")}
_THOUGHT = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)
_TAG = re.compile(r"<(tool_call|tool_response)>\s*(?=\{)")
_decode = json.JSONDecoder().raw_decode
_CHATS_RECALLED = 1000


class Trajectories:
    """Of one file, in order.

    Hermes saves a chat anew after each prompt, with that prompt in the place of the first one, too. Only the line
    saved before has the true one.
    """

    def __init__(self) -> None:
        self._first_prompts: dict[str, dict[str, Any]] = {}  # by all that followed it

    def messages(self, turns: Any) -> list[dict[str, Any]]:
        if not isinstance(turns, list):
            raise UsageError("`conversations` must be a list")
        messages = [message for number, turn in enumerate(turns, 1) for message in _messages(number, turn)]
        if not messages or messages[0]["role"] != "user":
            return messages
        first: dict[str, Any] | None = messages[0]
        rest, marks = messages[1:], [""]
        for message in rest:
            marks.append(digest(marks[-1], repr(message)))
        if repeats := [index for index, message in enumerate(rest) if message == first]:
            first = self._first_prompts.get(marks[repeats[-1]])
        if not first:
            return rest
        self._first_prompts[marks[-1]] = first
        if len(self._first_prompts) > _CHATS_RECALLED:
            del self._first_prompts[next(iter(self._first_prompts))]
        return [first, *rest]


def _messages(number: int, turn: Any) -> Iterator[dict[str, Any]]:
    if not isinstance(turn, Mapping) or not {"from", "value"} <= turn.keys():
        raise UsageError(f"turn {number} must have `from` and `value`")
    if not (role := _ROLES.get(name := str(turn["from"]))):
        raise UsageError(f"turn {number} cannot be from {name!r:.40}; {nearest_word(name, _ROLES)}")
    text = text_of(turn["value"])
    if role == "user":
        yield {"role": role, "content": text}
    elif role == "assistant":
        text, calls = _untagged(text, "tool_call")
        yield {"role": role, "content": text, "tool_calls": calls}
    elif role == "tool":
        for result in _untagged(text, "tool_response")[1] or [{"content": text}]:
            # A call has no id here, so results go by their order.
            yield {"role": role, "name": result.get("name"), "content": result_text(result.get("content", result))}


def _untagged(text: str, tag: str) -> tuple[str, list[dict[str, Any]]]:
    """The words, without thoughts, and the JSON in each tag. That may itself hold tags, so JSON says where it ends."""
    words, found, at = "", [], 0
    while opening := _TAG.search(text, at):
        thought = _THOUGHT.search(text, at) if tag == "tool_call" else None
        if thought and thought.start() < opening.start():
            words, at = words + text[at : thought.start()], thought.end()
            continue
        try:
            value, end = _decode(text, opening.end())
        except ValueError:
            words, at = words + text[at : opening.end()], opening.end()
            continue
        found += [value] * (opening[1] == tag)
        words, at = words + text[at : opening.start()], end
    return (words + _THOUGHT.sub("", text[at:])).replace(f"</{tag}>", "").strip(), found
