"""Keeps the record of each memory entry in step with the files, and with what a run found out."""

from collections.abc import Iterable, Mapping

from hsi.domain.decision import Proposal
from hsi.domain.knowledge import Knowledge, Note
from hsi.domain.lesson import Bearing
from hsi.domain.note_record import NoteRecord
from hsi.observe.redact import redact
from hsi.text.words import likeness, terms

Records = dict[str, NoteRecord]
_REWORDING = 0.4  # the least share of words that two wordings of one entry have in common


def followed(records: Records, knowledge: Knowledge, now: float) -> Records:
    """A record for each entry as the files stand. A reworded or moved entry keeps its own."""
    notes = {note.id: note for note in knowledge.notes()}
    # A store that cannot be read only looks empty.
    unread = {store for store in knowledge.closed if not knowledge.entries(store)}
    result = {key: record for key, record in records.items() if key in notes or record.store in unread}
    gone = {key: terms(record.text) for key, record in records.items() if key not in result}
    fresh = {key: terms(note.text) for key, note in notes.items() if key not in records}
    pairs = [(likeness(old, new), was, key) for was, old in gone.items() for key, new in fresh.items()]
    for score, was, key in sorted(pairs, reverse=True):
        if score >= _REWORDING and was in gone and key not in result:
            del gone[was]
            update = {"text": redact(notes[key].text), "reworded": now, "last_verified": now, "unsure": True}
            result[key] = records[was].model_copy(update={**update, "contradicts": ()})
    for key, note in notes.items():
        if key not in result:
            result[key] = NoteRecord(store=note.store, text=redact(note.text), created=now, last_verified=now)
        elif result[key].store != note.store:
            _set(result, key, store=note.store)
    return result


def with_authors(records: Records, knowledge: Knowledge, written: Mapping[str, tuple[float, bool]]) -> Records:
    """`written` gives, by id, when the agent saved an entry, and whether it was the background review."""
    result = dict(records)
    for note in knowledge.notes():
        record = result[note.id]
        write = written.get(note.id) or written.get(Note(store=note.store, text=note.entry).id)
        if write and record.writer != "improve":
            at, by_review = write
            # Until now its dates were only those of first sight.
            first = record.writer == "unknown" and record.last_verified in (record.created, record.reworded)
            _set(
                result,
                note.id,
                owner="ai",
                writer="background_review" if by_review else "agent",
                source="auto-extracted" if by_review else "manual",
                created=min(at, record.created),
                reworded=min(at, record.reworded),
                last_verified=at if first else max(at, record.last_verified),
            )
    return result


def with_answers(records: Records, knowledge: Knowledge, proposals: Iterable[Proposal], now: float) -> Records:
    result = dict(records)
    for proposal in proposals:
        evidence, fact = proposal.evidence, proposal.decision.fact
        if proposal.bucket == "apply" and proposal.change:
            _note_our_writes(result, knowledge, proposal, now)
        if not fact:
            continue
        if evidence.note:
            _set(result, evidence.note.id, type=fact.type, unsure=False)
        if evidence.note and evidence.other and not proposal.undecided and (record := result.get(evidence.note.id)):
            # A skip is the planner's word that they do not disagree.
            open_still = fact.relation == "contradicts" and proposal.bucket in ("defer", "block")
            others = [key for key in record.contradicts if key != evidence.other.id and key in result]
            _set(result, evidence.note.id, contradicts=(*others, *[evidence.other.id] * open_still))
    return result


def with_bearings(records: Records, bearings: Iterable[Bearing]) -> Records:
    """An entry that the user said again still holds."""
    result = dict(records)
    for bearing in bearings:
        if bearing.how in ("said_again", "mentioned") and bearing.entry and (record := result.get(bearing.entry.id)):
            _set(result, bearing.entry.id, last_verified=max(record.last_verified, bearing.at))
    return result


def _note_our_writes(records: Records, knowledge: Knowledge, proposal: Proposal, now: float) -> None:
    change, fact = proposal.change, proposal.decision.fact
    if not change or change.kind == "move":  # a move changes neither the words nor whose they are
        return
    for key in change.without_compaction().written_notes(knowledge):
        _set(records, key, owner="ai", source="auto-extracted", writer="improve", last_verified=now)
        if fact and fact.store == change.target:
            _set(records, key, type=fact.type, unsure=False)


def _set(records: Records, key: str, **fields: object) -> None:
    if key in records:
        records[key] = records[key].model_copy(update=fields)
