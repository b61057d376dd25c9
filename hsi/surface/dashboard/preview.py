"""A dry run whose progress is on disk, so that it outlasts the page and the dashboard that started it."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from hsi.domain.errors import HsiError
from hsi.host.runtime import load_credentials
from hsi.store.files import Stored, load, runtime_dir, save
from hsi.store.lock import run_lock

_LOCK = "preview"


class Preview(Stored):
    status: Literal["none", "running", "ok", "nothing_new", "failed"] = "none"
    at: float = 0.0  # of its start
    step: str = ""
    error: str = ""
    changes: int = 0
    backlog: int = 0
    tokens: int = 0
    notices: tuple[str, ...] = ()


def preview_state(home: Path) -> Preview:
    state = _saved(home)
    if state.status == "running":
        with suppress(HsiError), run_lock(home, _LOCK):  # it is free, so the run has just ended, or has died
            state = _saved(home)
            if state.status == "running":
                return Preview(status="failed", at=state.at, error="it was stopped before it ended")
    return state


def run_preview(home: Path, started: Callable[[Preview], None]) -> None:
    if (state := preview_state(home)).status == "running":  # a second click, or a second page
        return started(state)
    with run_lock(home, _LOCK, wait_seconds=2):
        state, saving = Preview(status="running", at=time.time(), step="starting"), threading.Lock()
        save(_path(home), state)
        started(state)

        def note(**news: object) -> None:
            nonlocal state
            with saving:  # steps come from several threads, and a late one must not undo the ending
                if state.status == "running":
                    state = state.model_copy(update=news)
                    save(_path(home), state)

        try:
            note(**_dry_run(lambda step: note(step=step)))
        except (HsiError, OSError) as error:
            note(status="failed", error=str(error))


def _dry_run(progress: Callable[[str], None]) -> dict[str, object]:
    from hsi.commands.improve import improve

    load_credentials()
    result = improve(dry_run=True, progress=progress)
    return {
        "status": result.status,
        "error": result.error,
        "changes": sum(one.bucket == "apply" or one.inbox for one in result.decisions),
        "backlog": result.backlog,
        "tokens": result.usage.tokens,
        "notices": result.notices,
    }


def _path(home: Path) -> Path:
    return runtime_dir(home) / "cache" / "preview.json"


def _saved(home: Path) -> Preview:
    with suppress(HsiError):  # a damaged note of progress must not bar the next preview
        return load(_path(home), Preview) or Preview()
    return Preview()
