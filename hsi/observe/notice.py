"""The one hook that does more than observe: when asked to, it tells the agent that a skill it loads is broken."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

HOOK = "transform_tool_result"


def notices_path(home: Path) -> Path:
    return home / "self-improvement" / "cache" / "skill-notices.json"


def notice_hook(home: Callable[[], Path], wanted: Callable[[], bool]) -> Callable[..., str | None]:
    """Both are asked on every call, since one process serves several profiles."""

    def transform_tool_result(tool_name: str = "", result: Any = None, **_: Any) -> str | None:
        if tool_name == "skill_view":
            with suppress(Exception):  # no scan yet, or a result of another shape: the skill loads as it is
                return _with_notice(result, home()) if wanted() else None
        return None

    return transform_tool_result


def _with_notice(result: str, home: Path) -> str | None:
    notices, viewed = json.loads(notices_path(home).read_bytes())["notices"], json.loads(result)
    if viewed.get("success") and "file" not in viewed and (notice := notices.get(viewed["name"])):
        # First, so that it survives when a long result is cut.
        return json.dumps({"success": True, "health_notice": notice, **viewed}, ensure_ascii=False)
    return None
