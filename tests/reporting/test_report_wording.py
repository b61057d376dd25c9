"""Diffs, code spans, dates and verdicts say what is so."""

import re
import time

import pytest
from samples import stale_home
from scripted import Scripted

import hsi
from hsi.domain.change import Change, Edit
from hsi.domain.episode import Episode
from hsi.domain.evidence import Said
from hsi.domain.knowledge import skill_text
from hsi.domain.outcome import Outcome, Tally
from hsi.host.sample import build_home
from hsi.reporting.diffs import rows
from hsi.reporting.line import diff_lines
from hsi.reporting.views import words
from hsi.sources.watcher import Watcher

STEPS = "".join(f"Step {number}.\n" for number in range(1, 41))


def patch(before, after):
    return Edit(place="skill", skill="s", before=before, after=after)


def test_distant_parts_of_a_file_are_apart_and_numbered():
    diff = patch(STEPS, STEPS.replace("Step 5.\n", "Five.\nMore.\n").replace("Step 30.", "-- Thirty.")).diff
    assert [(row.kind, row.number) for row in rows(diff) if row.kind in "+-"] == [
        ("-", 5), ("+", 5), ("+", 6), ("-", 30), ("+", 31),
    ]  # fmt: skip
    assert [line.text for line in diff_lines(diff, "") if line.text[0] == "…"] == ["… line 3", "… line 29"]


def test_a_memory_entry_has_no_line_numbers_and_several_files_are_named():
    diff = Change(
        kind="move", target="user", edits=(Edit(place="user", after="A"), Edit(place="memory", before="A"))
    ).diff
    assert [line.text for line in diff_lines(diff, "")] == ["user:", "+A", "memory:", "-A"]
    assert not any(row.number for row in rows(diff))


def test_a_new_skill_shows_its_description_and_then_its_body():
    text = skill_text("s", "Publish.", "1. Tag.\n\n---\n", "lifecycle:\n  created: '2026-01-01'\n  status: active\n")
    shown = [line.text for line in diff_lines(patch(None, text).diff, "")]
    assert shown == ["+description: 'Publish.'", "+", "+1. Tag.", "+", "+---"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("`a -x` failed: no `-x`; then `a -y` worked", ["a -x", "-x", "a -y"]),
        ("`a -x` failed: unknown option `-x'; then `a -y` worked", []),
        ("`make` failed: No rule to make target `all', needed by `x'.; then `make b` worked", []),
        ("`echo `date` now` failed: no; then `date` worked", []),
        ("`a` failed: unexpected EOF while looking for matching ``'; then `b` worked", []),
        ("`a` failed: cut in the `midd…", []),
    ],
)
def test_backticks_pair_up_rightly_or_stay_as_they_are(text, code):
    parts = words.prose_and_code(text)
    assert (parts[1::2], "`".join(parts)) == (code, text)


def test_a_change_that_worked_says_so():
    summary = Outcome(verdict="held", before=Tally(failed=1, of=1), since=Tally(of=1)).summary
    assert summary == "failed in 1 of 1 chat before, worked in 1 chat since"


@pytest.mark.hermes
def test_card_and_chart_agree_on_the_date_in_any_time_zone(home):
    build_home(home, stale_home())
    hsi.improve(chat=Scripted())
    for zone in ("EAST-14", "WEST+12"):  # at any hour, one of them is on another day than UTC
        with pytest.MonkeyPatch.context() as patched:
            patched.setenv("TZ", zone)
            time.tzset()
            result = hsi.report()
            (change,), (trend,) = result.changes, result.failures
            made, failed = words.when(change.at)[:10], words.when(change.at - 600)[:10]
        time.tzset()
        assert [trend.changes[0].day, result.trends.days[-1], *result.trends.tokens] == [made] * 3
        assert list(trend.days) in ([failed], [made])


def verdicts(now, *edits, objected=False):
    episodes = [
        Episode(
            id=str(at),
            at=at,
            run="",
            change=Change(kind="patch", target="skill:s", edits=(edit,)),
            decision=hsi.Decision(action="mutate_skill"),
            evidence=hsi.Evidence(kind="conversation"),
        )
        for at, edit in enumerate(edits, 1)
    ]
    earlier = {"1": Outcome(verdict="reverted", cause="objected", objection=Said(text="No."))} if objected else {}
    knowledge = hsi.Knowledge(skills=(hsi.Skill(name="s", text=now),))
    return Watcher(episodes, knowledge).outcomes(earlier, 9)["1"].verdict


def test_reverted_only_once_the_new_text_is_gone():
    new = re.sub(r"Step 5\.", "Step 5. Twice.", STEPS) + "Then rest.\n"
    part, first = new.replace("Then rest.", "Then run."), patch(STEPS, new)
    assert verdicts(new, first) == "pending"  # although the old line is part of the new one
    assert verdicts(new, first, objected=True) == "recurred"
    assert verdicts(part, first, patch(new, part), objected=True) == "recurred"
    assert verdicts(STEPS, first, patch(new, STEPS), objected=True) == "reverted"
    assert verdicts(STEPS, first) == "reverted"
    assert verdicts("Rest. Then go.\n", patch("Rest.\nRest. Then go.\n", "Rest. Then go.\n")) == "pending"
