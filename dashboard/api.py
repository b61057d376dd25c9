"""The tab's routes, which Hermes mounts behind its token. It has loaded the plugin, and so `hsi`, by then.

None is `async`, so FastAPI runs each in a thread, off the event loop.
"""

from typing import Any

from fastapi import APIRouter, Response

from hsi.surface.dashboard import ask, preview_progress
from hsi.surface.dashboard.replies import Reply

router = APIRouter()


def _sent(reply: Reply) -> Response:
    return Response(reply.body, reply.status, {"Cache-Control": "no-store"}, "application/json")


@router.get("/report")
def report(profile: str = "", since_hours: float = 24) -> Response:
    return _sent(ask(profile, "report", {"since_hours": since_hours}))


@router.get("/overview")
def overview(profile: str = "") -> Response:
    return _sent(ask(profile, "overview"))


@router.post("/feedback")
def feedback(body: dict[str, Any], profile: str = "") -> Response:
    return _sent(ask(profile, "feedback", body))


@router.post("/why")  # so that the user's words are in no URL, and so in no log
def why(body: dict[str, Any], profile: str = "") -> Response:
    return _sent(ask(profile, "why", body))


@router.post("/preview")
def start_preview(profile: str = "") -> Response:
    return _sent(ask(profile, "preview"))


@router.get("/preview")
def preview(profile: str = "") -> Response:
    return _sent(preview_progress(profile))
