"""What the agent and Hermes's background review wrote to skills and memory."""

from hsi.domain.session import Session
from hsi.domain.value import digest


class AgentWrites:
    """Fed one session at a time."""

    def __init__(self) -> None:
        self.notes: dict[str, tuple[float, bool]] = {}  # by note id: when, and whether the review wrote it
        self.by_review = 0

    def add(self, session: Session) -> None:
        for event in session.events:
            if event.tool not in ("memory", "skill_manage") or event.failed:
                continue
            self.by_review += event.by_review
            operations = event.args.get("operations")
            for operation in operations if isinstance(operations, list) else [event.args]:
                if event.tool == "memory" and isinstance(operation, dict) and operation.get("content"):
                    self.notes[digest(str(operation["content"]).strip())] = (event.at, event.by_review)
