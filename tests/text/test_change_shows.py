"""Whether a change is in the texts already, or has been taken out of them."""

import pytest

from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision
from hsi.domain.episode import Episode
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge, Skill
from hsi.sources.watcher import undone


def library(text):
    return Knowledge(skills=(Skill(name="a", description="A.", text=text.replace("|", "\n")),))


def episode(*edits, compaction=0):
    change = Change(kind="patch", target=edits[-1].target, edits=edits, compaction=compaction)
    evidence = Evidence(kind="conversation")
    return Episode(id="e", at=1, run="r", change=change, decision=Decision(action="skip"), evidence=evidence)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# A|- back up|# B|", "# A|- back up|# B|- back up|"),
        ("- push|- test|", "- test|- push|"),
        ("a:|b: 1|", "a:|  b: 1|"),
        ("# A|- back up|# B|- back up|", "# A|- back up|# B|"),
    ],
    ids=["a line that stands elsewhere", "order", "indentation", "one of two like lines"],
)
@pytest.mark.parametrize("later", ["", "|more|"])
def test_a_patch_shows_only_once_it_is_made(before, after, later):
    made = episode(Edit(place="skill", skill="a", before=before.replace("|", "\n"), after=after.replace("|", "\n")))
    assert [made.change.shows_in(library(text + later)) for text in (before, after)] == [False, True]
    assert not undone(made, library(after + later))


def test_removing_a_copy_is_not_undone_by_the_entry_in_the_other_store():
    removal = episode(Edit(place="memory", before="Likes tea."))
    assert not undone(removal, Knowledge(user=("Likes tea.",)))
    assert undone(removal, Knowledge(memory=("Likes tea.",), user=("Likes tea.",)))


def test_a_change_that_made_room_stands_or_falls_with_its_own_entry():
    room = Edit(place="user", before="Is very fond of tea.", after="Likes tea.")
    made = episode(room, Edit(place="user", after="Rides a bike."), compaction=1)
    assert [undone(made, Knowledge(user=(left,))) for left in ("Likes tea.", "Rides a bike.")] == [True, False]
