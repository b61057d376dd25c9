"""Feedback once the files have moved on, the inbox is full, a process has died, or Hermes asks for approval."""

import pytest
from samples import FIXED, OLD, api_key, entries, said, skill, skill_file, stale_home, stores
from scripted import Scripted

import hsi
from hsi.commands.items import items
from hsi.host.sample import build_home

pytestmark = pytest.mark.hermes
CLOCK, TEA = "Always use the 24-hour clock.", "I drink green tea."
WAIT = {"review": "always"}


def learned(home, scenario, texts=None, settings=None, **answers):
    build_home(home, scenario, settings=settings)
    return hsi.improve(chat=Scripted(texts, **answers))


def approve(queue):
    from hermes_cli.write_approval_commands import handle_pending_subcommand
    from tools.memory_tool import load_on_disk_store

    handle_pending_subcommand(queue, ["approve", "all"], memory_store=load_on_disk_store())


@pytest.mark.parametrize("verb", ["accept", "undo"])
def test_what_hermes_cannot_stage_says_how_to_go_on(home, configure, verb):
    build_home(home, stale_home(), settings=WAIT if verb == "accept" else {})
    skill_file(home).write_bytes(skill_file(home).read_bytes().replace(b"\n", b"\r\n"))
    hsi.improve(chat=Scripted())
    configure(skills={"write_approval": True})
    before, item = stores(home), items()[0]
    result = hsi.feedback(verb, item)
    assert (result.done, stores(home)) == (False, before)
    assert ("by hand" in result.message, "`/skills approval off`" in result.message) == (True, True)
    configure(skills={"write_approval": False})
    assert hsi.feedback(verb, item).done


@pytest.mark.parametrize("memory", ["Likes tea.", "- Likes tea.\n- The NAS is at /srv/nas."])
def test_an_undo_that_hermes_approves_in_halves_can_be_finished(home, configure, memory):
    learned(home, {"memory": [memory]}, {"tea": "user_pref"} if "NAS" in memory else {})
    configure(memory={"write_approval": True})
    [move] = items()
    for _ in range(2):
        result = hsi.feedback("undo", move)
        assert (result.done, result.message.startswith("Undone")) == (True, False), result.message
        approve("memory")
    assert not hsi.feedback("undo", move).done
    assert (entries(home), entries(home, "user")) == ([memory], [])


def test_an_accept_that_died_before_its_record_is_not_made_twice(home, monkeypatch):
    learned(home, {"sessions": [[said(CLOCK)]]}, {"clock": "user"}, WAIT)
    [item] = hsi.inbox()
    with monkeypatch.context() as patch:
        patch.setattr("hsi.store.feedback.append", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            hsi.feedback("accept", item, text="Times as 14:30.")
    assert "already accepted" in hsi.feedback("accept", item).message
    assert (entries(home, "user"), hsi.inbox()) == (["Times as 14:30."], [])


def test_a_full_inbox_says_so_and_its_oldest_lesson_can_be_kept(home, monkeypatch):
    monkeypatch.setattr("hsi.store.lessons.MAX_INBOX", 1)
    result = learned(home, {"sessions": [[said(CLOCK)], [said(TEA)]]}, {"clock": "user", "tea": "user"}, WAIT)
    [item] = hsi.why("clock")
    assert ("inbox was full" in item.reason, item.actions, len(hsi.inbox())) == (True, ("keep",), 1)
    assert any("inbox is full" in notice for notice in result.notices)


def test_a_kept_message_that_gave_no_lesson_is_not_queued_for_ever(home):
    learned(home, {"sessions": [[said(TEA)]]})
    hsi.feedback("keep", hsi.why("tea")[0])
    hsi.improve(chat=Scripted())
    [item] = hsi.why("tea")
    assert (item.status, [hsi.feedback("keep", item).done for _ in range(2)]) == ("skipped", [True, False])
    hsi.improve(chat=Scripted({"tea": {"text": TEA}}))
    assert (entries(home, "user"), "already kept" in hsi.feedback("keep", item).message) == ([TEA], True)


def test_a_rejected_lesson_can_be_kept_after_all(home, configure):
    learned(home, {"sessions": [[said(TEA)]]}, {"tea": "user"}, WAIT)
    [item] = hsi.inbox()
    assert [hsi.feedback(verb, item).done for verb in ("reject", "keep")] == [True, True]
    configure(settings={})
    hsi.improve(chat=Scripted())
    assert entries(home, "user") == [TEA]


def test_a_previewed_change_that_was_edited_is_not_learned_again(home):
    build_home(home, {"sessions": [[said(CLOCK)]]})
    hsi.improve(dry_run=True, chat=Scripted({"clock": "user"}))
    assert hsi.feedback("accept", hsi.inbox()[0], text="Times as 14:30.").done
    hsi.improve(chat=Scripted({"clock": "user"}))
    assert entries(home, "user") == ["Times as 14:30."]


def test_a_secret_is_neither_stored_nor_repeated(home):
    learned(home, {"sessions": [[said(CLOCK)]]}, {"clock": "user"}, WAIT)
    [item] = hsi.inbox()
    answers = [hsi.feedback("accept", item, text=f"Use {api_key()}"), hsi.feedback("reject", item, api_key())]
    files = [path.read_bytes() for path in (home / "self-improvement").rglob("*") if path.is_file()]
    assert api_key().lower() not in str([files, [one.message for one in answers]]).lower()


def test_an_undo_keeps_a_later_line_the_bom_and_line_ends_given_since(home):
    learned(home, stale_home())
    windows = lambda text: ("\ufeff" + text + "4. Tell Kim.\n").replace("\n", "\r\n")  # noqa: E731
    text = skill_file(home).read_text()
    skill_file(home).write_bytes(windows(text).encode())
    assert hsi.feedback("undo", items()[0]).done
    assert skill_file(home).read_bytes() == windows(text.replace(FIXED, OLD)).encode()


def test_an_undo_in_an_archived_skill_names_the_way_back(home):
    from tools.skill_usage import archive_skill

    learned(home, stale_home(skills=[skill(managed=True)]))
    archive_skill("db-snapshot")
    result = hsi.feedback("undo", items()[0])
    assert ("hermes curator restore db-snapshot" in result.message, OLD in result.old_text) == (True, True)
