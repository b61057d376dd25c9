"""`/self-improvement status|report` in a chat. It changes no skill or memory."""


def handle(raw: str) -> str:
    from hsi.commands.report import report
    from hsi.commands.status import status
    from hsi.domain.errors import HsiError
    from hsi.surface.text import lines_of

    wanted = raw.strip().lower() or "status"
    if wanted not in ("status", "report"):
        return "Usage: /self-improvement status|report"
    try:
        return "\n".join(map(str, lines_of(status() if wanted == "status" else report())))
    except (HsiError, OSError) as error:
        return f"error: {error}"
