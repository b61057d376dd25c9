"""Brings the private cases up to date with the user's feedback and with what happened. No model."""

import math
from collections.abc import Sequence
from pathlib import Path

from hsi.calibration.cases import Case
from hsi.calibration.harvest import case_id, cases_of
from hsi.calibration.labels import Labelled, deleted_by_hand, labels
from hsi.calibration.private import MAX_LABELLED, MAX_UNCOMMENTED, harvested, update_harvest
from hsi.commands.models import MAX_CONTEXT_CHARS
from hsi.commands.outcomes import refresh_outcomes
from hsi.domain.episode import Episode
from hsi.domain.outcome import Outcome
from hsi.domain.settings import Settings
from hsi.domain.transcript import Transcript
from hsi.host.history.sessions import read_sessions
from hsi.host.knowledge.snapshot import read_knowledge
from hsi.modules import digest
from hsi.observe.writes import operations
from hsi.sources import chats
from hsi.store.feedback import read_feedback
from hsi.store.ledger import Ledger
from hsi.store.lessons import read_lessons
from hsi.store.outcomes import Outcomes

_LONGEST_CHAT = 7 * 86_400  # seconds before a lesson that its chat is looked for


def harvest(home: Path, settings: Settings) -> Outcomes:
    knowledge, episodes, stored = read_knowledge(settings), Ledger(home).episodes(), harvested(home)
    outcomes = refresh_outcomes(home, settings, knowledge)
    gone = [one for one in episodes if deleted_by_hand(one, outcomes.by_episode.get(one.id, Outcome()))]
    found = labels(episodes, outcomes.by_episode, read_feedback(home), _edited_by_the_agent(home, settings, gone))
    found.sort(key=lambda one: -one.lesson.at)
    found = [
        *[one for one in found if one.label != "uncommented"][: MAX_LABELLED // 2],  # an edit makes two cases
        *[one for one in found if one.label == "uncommented"][:MAX_UNCOMMENTED],
    ]
    new = [one for one in found if not _is_stored(one, stored.get(case_id(one)))]
    read = _as_read(home, settings, [one for one in new if one.is_of_a_chat])
    cases = [case for one in new for case in cases_of(one, read.get(one.id), knowledge, episodes)]
    standing = {case_id(one) for one in found}
    withdrawn = {id for id, case in stored.items() if case.label in ("suspected", "uncommented") and id not in standing}
    update_harvest(home, cases, withdrawn | {case_id(one, "editor") for one in new})
    return outcomes


def _is_stored(labelled: Labelled, case: Case | None) -> bool:
    return case is not None and (case.label, case.kind, case.why) == (labelled.label, labelled.kind, labelled.why)


def _as_read(home: Path, settings: Settings, wanted: Sequence[Labelled]) -> dict[str, Transcript]:
    """By label, the stretch of its chat that one call of the extractor was shown."""
    read, found = read_lessons(home).read, dict[str, Transcript]()
    since = min((one.lesson.at for one in wanted if one.lesson.at), default=math.inf) - _LONGEST_CHAT
    for session in read_sessions(home, since, settings.owner_ids) if since < math.inf else ():
        for one in (one for one in wanted if session.id in one.lesson.chats[-1:]):
            at = one.lesson.at
            start, end = next(((a, b) for a, b in read.get(session.id, ()) if a <= at <= b), (0, math.inf))
            for before, stretch in chats.unread(session, [(0, start - 1e-6), (end + 1e-6, math.inf)]):
                calls = digest.calls([chats.transcript(session, before, stretch)], MAX_CONTEXT_CHARS)
                for part in (part for call in calls for part in call if part.at <= at <= part.turns[-1].at + 1e-3):
                    found[one.id] = part
    return found


def _edited_by_the_agent(home: Path, settings: Settings, episodes: Sequence[Episode]) -> set[str]:
    found = set()
    for session in read_sessions(home, min(one.at for one in episodes), settings.owner_ids) if episodes else ():
        for event in (
            event for event in session.events if event.tool in ("memory", "skill_manage") and not event.failed
        ):
            pieces = [str(call["old_text"]) for call in operations(event.args) if call.get("old_text")]
            found |= {
                one.id
                for one in episodes
                if one.at < event.at
                and (event.args.get("name") in one.change.skills or any(piece in one.change.diff for piece in pieces))
            }
    return found
