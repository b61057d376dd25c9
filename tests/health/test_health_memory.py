"""The ledger of memory entries, and the findings that come from it."""

import time

import pytest

from hsi.commands.health import scan, update_notes
from hsi.commands.outcomes import Outcomes
from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision, Fact, Proposal
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import DELIMITER, Knowledge, Note
from hsi.domain.lesson import Bearing
from hsi.domain.settings import Settings
from hsi.sources.authors import AgentWrites
from hsi.store.files import save
from hsi.store.notes import read_notes

pytestmark = pytest.mark.hermes

DAY = 86_400
NOW = time.time()
PORT, OTHER_PORT = "The build box wren takes SSH on port 2201.", "The build box wren takes SSH on port 2290."


def note(text):
    return Note(store="memory", text=text)


def remember(home, *entries, proposals=(), writes=None, bearings=(), at=NOW):
    (home / "memories").mkdir(exist_ok=True)
    (home / "memories" / "MEMORY.md").write_text(DELIMITER.join(entries), "utf-8")
    update_notes(home, Knowledge(memory=entries), proposals, writes, bearings, at)
    return {record.text: record for record in read_notes(home).values()}


def proposal(kind, fact, bucket="skip", change=None, **evidence):
    decision = Decision(action="skip", fact=fact)
    return Proposal(
        evidence=Evidence(kind=kind, **evidence), bucket=bucket, reason="", decision=decision, change=change
    )


def placed(text, kind):
    return proposal("entry", Fact(text=text, type=kind), note=note(text))


def found(home):
    return [(one.kind, one.line, one.certain) for one in scan(home, Settings()).findings]


def test_hand_edits_are_followed(home):
    remember(home, PORT, "Likes tea.", proposals=[placed(PORT, "environment_fact")], at=NOW - 9 * DAY)
    records = remember(home, OTHER_PORT, "Backups go to the NAS.")
    assert {text: (one.type, one.created, one.last_verified) for text, one in records.items()} == {
        OTHER_PORT: ("environment_fact", NOW - 9 * DAY, NOW),
        "Backups go to the NAS.": (None, NOW, NOW),
    }
    (home / "memories" / "MEMORY.md").write_bytes(b"caf\xe9")
    assert found(home) == []
    assert len(read_notes(home)) == 2  # unreadable is not empty


def test_writers_are_told_apart(home):
    writes = AgentWrites()
    writes.notes = {note("Agent.").id: (NOW - DAY, False), note("Review.").id: (NOW - DAY, True)}
    change = Change(kind="add", target="memory", edits=(Edit(place="memory", after=PORT),))
    ours = proposal("conversation", Fact(text=PORT, type="environment_fact"), "apply", change)
    records = remember(home, "Hand.", "Agent.", "Review.", PORT, proposals=[ours], writes=writes)
    assert {text: (one.owner, one.source, one.writer, one.created) for text, one in records.items()} == {
        "Hand.": ("user", "manual", "unknown", NOW),
        "Agent.": ("ai", "manual", "agent", NOW - DAY),
        "Review.": ("ai", "auto-extracted", "background_review", NOW - DAY),
        PORT: ("ai", "auto-extracted", "improve", NOW),
    }


def test_placement_comes_from_the_saved_review(home):
    types = {PORT: "environment_fact", "Likes tea.": "user_pref", "Import finished.": "task_snapshot", "At row 40.": "task_snapshot"}  # fmt: skip
    remember(home, *types)
    assert found(home) == []
    remember(home, *types, proposals=[placed(*pair) for pair in types.items()])
    assert found(home) == [("task_leftover", 5, True), ("misplaced_entry", 3, False), ("task_leftover", 7, False)]


@pytest.mark.parametrize(("bucket", "expected"), [("defer", [("contradiction", 3, False)]), ("skip", [])])
def test_a_contradiction_stands_until_one_side_goes(home, bucket, expected):
    fact = Fact(text=OTHER_PORT, type="environment_fact", relation="contradicts", related=note(PORT))
    remember(
        home,
        PORT,
        OTHER_PORT,
        proposals=[proposal("entry_pair", fact, bucket, note=note(OTHER_PORT), other=note(PORT))],
    )
    remember(home, PORT, OTHER_PORT)
    assert found(home) == expected
    remember(home, OTHER_PORT)
    assert found(home) == []


def test_an_entry_goes_cold_until_the_user_repeats_it(home):
    remember(home, PORT, at=NOW - 366 * DAY)
    assert found(home) == [("cold_entry", 1, False)]
    remember(home, PORT, bearings=[Bearing(how="said_again", chat="c", at=NOW - DAY, quote=PORT, entry=note(PORT))])
    assert found(home) == []


@pytest.mark.parametrize(
    ("claim", "days_ago", "outdated"),
    [("`rsync` does not work here.", 1, True), ("rsyncは動かない。", 1, True), ("rsync is broken.", 9, False), ("scp does not work with rsync.", 1, False), ("scp is broken; use rsync.", 1, False)],
)  # fmt: skip
def test_a_claim_is_outdated_once_its_tool_has_worked(home, claim, days_ago, outdated):
    remember(home, claim, at=NOW - 5 * DAY)
    save(home / "self-improvement" / "ledgers" / "outcomes.json", Outcomes(last_worked={"rsync": NOW - days_ago * DAY}))
    assert found(home) == [("outdated_claim", 1, False)] * outdated


@pytest.mark.parametrize(("size", "full"), [(1870, False), (1871, True)])
def test_a_store_over_85_percent(home, size, full):
    remember(home, "字" * size)
    assert found(home) == [("store_nearly_full", 1, True)] * full
