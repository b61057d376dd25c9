"""What a call of Hermes's `memory` or `skill_manage` tool writes."""

from typing import Any


def operations(args: Any) -> list[dict[str, Any]]:
    """A call is a batch, or is one operation itself."""
    batch = args.get("operations") if isinstance(args, dict) else None
    return [one for one in (batch if isinstance(batch, list) and batch else [args]) if isinstance(one, dict)]


def written(operation: dict[str, Any]) -> str:
    """Without the words that a patch repeats in order to find its place."""
    text = str(operation.get("content") or operation.get("new_string") or operation.get("file_content") or "")
    return text.replace(str(operation.get("old_string") or ""), "", 1)
