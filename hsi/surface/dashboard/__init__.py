"""What the routes of the dashboard tab do. The routes and the page are in the top-level `dashboard/`.

Each request is served by a child process that knows only the selected profile. Hermes's dashboard points its skill
tools at a profile by swapping module globals, so a write made in its process could land in another request's profile.
"""

import json
import subprocess
import threading
from contextlib import suppress
from typing import Any

from hsi.domain.errors import HsiError
from hsi.host.profiles import profile_home
from hsi.surface import child
from hsi.surface.dashboard.preview import preview_state
from hsi.surface.dashboard.replies import Reply, failure


def ask(profile: str, operation: str, arguments: dict[str, Any] | None = None) -> Reply:
    """Blocks until the child has answered. A preview goes on after that."""
    try:
        home = profile_home(profile)
        worker = child.start(f"{__name__}.worker", [operation], home, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except (HsiError, OSError) as error:
        return failure(error)
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError), worker.stdin:  # not as an argument, which other users of the machine can read
        worker.stdin.write(json.dumps(arguments or {}).encode())
    with worker.stdout:
        line = worker.stdout.readline()
    threading.Thread(target=worker.wait, daemon=True).start()
    if not line.endswith(b"\n"):
        return failure(HsiError("the request died; `hermes self-improvement report` may show why"))
    status, _, body = line.decode().partition(" ")
    return Reply(int(status), body)


def preview_progress(profile: str) -> Reply:
    """Asked every second, and reads one file of ours, so it needs no child."""
    try:
        return Reply(200, preview_state(profile_home(profile)).model_dump_json())
    except (HsiError, OSError) as error:
        return failure(error)
