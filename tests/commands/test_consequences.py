"""Rehearsal before a write, and what the next run does about a change that did not hold."""

import pytest
from samples import (
    FAILS,
    FAILURE,
    FIXED,
    OLD,
    STUMBLE,
    WORKS,
    entries,
    ran,
    said,
    skill,
    skill_file,
    stale_home,
    viewed,
)
from scripted import Scripted, bearing

from hsi.calibration.private import harvested
from hsi.commands.calibrate import calibrate
from hsi.commands.improve import improve
from hsi.domain.knowledge import body_offset
from hsi.host.sample import add_chat, build_home
from hsi.store.ledger import Ledger

pytestmark = pytest.mark.hermes
LOADED = viewed("db-snapshot")


def test_a_rehearsal_is_kept_counted_and_blind_to_the_recovery(home):
    build_home(home, stale_home())
    model = Scripted()
    result = improve(chat=model)
    (episode,) = Ledger(home).episodes()
    assert (episode.rehearsal.verdict, episode.rehearsal.with_old, episode.rehearsal.with_new) == ("passed", OLD, FIXED)
    assert result.usage.tokens_by_role["rehearsal"] == 220
    assert not any(WORKS in question.user for question in model.asked if question.role == "stand_in")


def test_a_patch_that_still_leads_to_the_failure_gets_one_revision_and_is_deferred(home):
    build_home(home, stale_home())
    model = Scripted(command=FAILS)
    decision = improve(chat=model).decisions[0]
    assert (decision.bucket, model.roles().count("editor")) == ("defer", 2)
    assert "rehearsal failed" in decision.reason
    assert OLD in skill_file(home).read_text()


def test_a_patch_that_spoils_an_earlier_use_is_deferred(home):
    earlier = [said("Check the last snapshot."), LOADED, ran("snapdb verify --latest")]
    build_home(home, stale_home(sessions=[earlier, STUMBLE]))

    def confused_by_the_patch(question):
        if "Check" in question["request"]:
            return "snapdb dump" if FIXED in question.user else "snapdb verify --latest"

    (decision,) = [one for one in improve(chat=Scripted(command=confused_by_the_patch)).decisions if one.target]
    assert decision.bucket == "defer"
    assert "no longer run `snapdb verify --latest`" in decision.reason
    assert OLD in skill_file(home).read_text()


def test_a_memory_change_is_recorded_as_not_rehearsable(home):
    build_home(home, {"sessions": [[said("Always use the 24-hour clock.")]]})
    improve(chat=Scripted({"clock": "user"}))
    assert Ledger(home).episodes()[0].rehearsal.verdict == "not_rehearsable"


@pytest.fixture
def patched(home):
    build_home(home, stale_home())
    original = skill_file(home).read_text()
    improve(chat=Scripted())
    return original


def test_a_skill_that_was_never_loaded_gets_a_better_description(home, patched):
    add_chat(home, [said("Back up the shop database."), FAILURE])
    improve(chat=Scripted(description="Back up or snapshot the database."))
    text = skill_file(home).read_text()
    assert "description: 'Back up or snapshot the database.'" in text
    assert "Take a snapshot of the database." in text[body_offset(text) :]


def test_a_description_cannot_bring_a_value_of_its_own(home, patched):
    add_chat(home, [said("Back up the shop database."), FAILURE])
    assert improve(chat=Scripted(description="Back up the database to /srv/elsewhere.")).changed_skills == ()


def test_a_step_that_was_ignored_is_brought_to_the_top_once(home, patched):
    for _ in range(2):
        add_chat(home, [LOADED, FAILURE, ran(WORKS)])
        improve(chat=Scripted())
    assert (
        skill_file(home).read_text().count(f"# db-snapshot\n\n**Important:** when you reach that step, run `{FIXED}`")
        == 1
    )


def test_a_wrong_step_is_corrected_from_what_then_worked(home, patched):
    add_chat(home, [LOADED, ran(WORKS, "error: unknown codec", 2), ran("snapdb dump --zstd --out /srv/snaps")])
    result = improve(chat=Scripted())
    assert "`snapdb dump --zstd --out <folder>`" in skill_file(home).read_text()
    assert "calibrate_evaluator" in [decision.action for decision in result.decisions]


def test_a_change_that_made_things_worse_is_restored(home, patched):
    add_chat(home, [LOADED, ran(WORKS, "error: unknown codec", 2)])
    add_chat(home, [ran(FAILS)])
    improve(chat=Scripted())
    assert skill_file(home).read_text() == patched


def test_an_objection_restores_the_old_text_and_keeps_later_hand_edits(home, patched):
    skill_file(home).write_text(skill_file(home).read_text() + "4. Tell Ops.\n")
    add_chat(home, [said("Undo your change to db-snapshot.")])
    improve(chat=Scripted(bearings=bearing("undo", "Undo your change", "c1")))
    assert skill_file(home).read_text() == patched + "4. Tell Ops.\n"
    assert Ledger(home).episodes()[-1].change.kind == "restore"
    add_chat(home, STUMBLE)
    assert improve(chat=Scripted()).changed_skills == ()


def test_an_objection_to_a_note_removes_it(home):
    build_home(home, {"sessions": [[said("Always use the 24-hour clock.")]]})
    improve(chat=Scripted({"clock": "user"}))
    add_chat(home, [said("That note to always use the 24-hour clock is wrong.")])
    improve(chat=Scripted(bearings=bearing("undo", "is wrong", "c1")))
    assert entries(home, "user") == []


def test_what_the_user_undid_by_hand_is_never_made_again(home, patched):
    skill_file(home).write_text(patched)
    for _ in range(3):
        add_chat(home, STUMBLE)
        assert improve(chat=Scripted()).changed_skills == ()


def test_certain_findings_are_repaired_and_a_clean_scans_date_goes_along_with_a_patch(home):
    wordy = "Rotate the web server logs every week, compress them, and upload them to cold storage."
    build_home(
        home,
        stale_home(skills=[skill(), {**skill("logs", "Rotate."), "description": wordy}, skill("nightly", "Text.")]),
    )
    for name, declared in (
        ("nightly", "dependencies:\n  cron_jobs:\n    - job_id: gone\n"),
        ("db-snapshot", "lifecycle:\n  status: active\n"),
    ):
        skill_file(home, name).write_text(skill_file(home, name).read_text().replace("\n---\n", f"\n{declared}---\n"))
    result = improve(chat=Scripted(description="Rotate and upload the web server logs."))
    assert set(result.changed_skills) == {"db-snapshot", "logs", "nightly"}
    assert "gone" not in skill_file(home, "nightly").read_text()
    assert "description: 'Rotate and upload the web server logs.'" in skill_file(home, "logs").read_text()
    assert wordy in skill_file(home, "logs").read_text()
    assert "last_verified" in skill_file(home).read_text()
    assert improve(chat=Scripted()).usage.calls == 0


@pytest.mark.parametrize(
    ("later", "label"),
    [
        ([LOADED, ran(WORKS)], ("uncommented", "written", None, True)),
        ([LOADED, ran(WORKS, "error: unknown codec", 2)], ("observed", "failed", "evaluator", False)),
        ([], ("feedback", "deleted", None, False)),
    ],
    ids=["held", "followed and wrong", "undone by hand"],
)
def test_what_became_of_a_patch_labels_its_chat_with_the_skill_as_it_was(home, patched, later, label):
    if later:
        add_chat(home, later)
    else:
        skill_file(home).write_text(patched)
    assert calibrate(chat=Scripted()).usage.calls == 0
    (case,) = harvested(home).values()
    assert (case.label, case.kind, case.at_fault, case.expect.lesson.written) == label
    assert case.knowledge.skills[0].text == patched
