"""Record a model's replies to a JSONL file, and replay them without the model."""

import dataclasses
import json
from pathlib import Path

from hsi.domain.chat import Chat, ChatReply, ChatRequest
from hsi.domain.errors import ModelError, UsageError
from hsi.domain.value import digest


def _key(request: ChatRequest) -> str:
    return digest(json.dumps(request.messages, ensure_ascii=False))


def recording(chat: Chat, path: Path) -> Chat:
    """Appends each reply under the hash of its prompt. The prompt itself is not stored."""

    def record(request: ChatRequest) -> ChatReply:
        reply = chat(request)
        with path.open("a", encoding="utf-8") as file:
            print(json.dumps({"prompt": _key(request), **dataclasses.asdict(reply)}, ensure_ascii=False), file=file)
        return reply

    return record


def replaying(path: Path, otherwise: Chat | None = None) -> Chat:
    try:
        rows = [json.loads(line) for line in path.read_text("utf-8-sig").split("\n") if line.strip()]
        replies = {row.pop("prompt"): ChatReply(**row) for row in [dict(row) for row in rows]}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is not a file of recorded replies: {error}") from error

    def replay(request: ChatRequest) -> ChatReply:
        if reply := replies.get(_key(request)):
            return reply
        if otherwise:
            return otherwise(request)
        raise ModelError(
            f"{path.name} was recorded for other prompts, such as those of an earlier release or of other overlays "
            "or cases; record again with --model NAME --record FILE, or with hsi.model(name, record=file)"
        )

    return replay
