"""Gives an episode to each staged write that the user has approved."""

import time
from pathlib import Path

from hsi.domain.settings import Settings
from hsi.domain.staged import approved_edits
from hsi.domain.value import digest
from hsi.host.knowledge.approval import is_waiting
from hsi.host.knowledge.snapshot import read_knowledge
from hsi.host.knowledge.writes import mark_as_the_agents
from hsi.store.ledger import Ledger
from hsi.store.reviewed import read_reviewed, save_reviewed
from hsi.store.staged import read_staged, save_staged


def record_approved(home: Path, settings: Settings) -> None:
    """Hermes keeps no record of the answer: what has left the queue was approved if it stands in the files."""
    changes = read_staged(home)
    answered = {item.id for staged in changes for item in staged.pending if not is_waiting(item)}
    if not answered:
        return
    knowledge, ledger, waiting = read_knowledge(settings), Ledger(home), []
    for staged in changes:
        items, planned = [item for item in staged.pending if item.id in answered], staged.episode
        if left := tuple(item for item in staged.pending if item.id not in answered):
            waiting.append(staged.model_copy(update={"pending": left}))
        if not (edits := approved_edits(items, knowledge)):
            continue
        for edit in edits:
            if edit.place == "skill" and edit.before is None:
                mark_as_the_agents(edit.skill)
        change = planned.change.model_copy(update={"edits": tuple(edits)})
        id = digest(*(item.id for item in items))
        ledger.close(planned.model_copy(update={"id": id, "at": time.time(), "change": change}))
        # As after any write, our own wording needs no review. Half of a move is taken up again, as after a crash.
        reviewed = read_reviewed(home)
        reopened = () if staged.is_whole else planned.evidence.keys
        decided = reviewed.decided | dict.fromkeys(change.written_notes(knowledge), 0.0)
        decided = {key: at for key, at in decided.items() if key not in reopened}
        save_reviewed(home, reviewed.model_copy(update={"decided": decided, "mark": ""}))
    save_staged(home, waiting)
