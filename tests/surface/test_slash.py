"""What `/self-improvement` answers. Who may ask is in test_slash_callers.py."""

import re

import pytest
from samples import FIXED, OLD, entries, said, skill_file, stale_home, stores
from scripted import Scripted

import hsi
from hsi.domain.feedback import Item
from hsi.host.sample import build_home
from hsi.store.feedback import read_feedback
from hsi.surface import chat, pages
from hsi.surface.slash import handle

pytestmark = pytest.mark.hermes
CLOCK, TEA = "Always use the 24-hour clock.", "I drink green tea."


@pytest.fixture
def ids(home):
    build_home(home, {"sessions": [[said(CLOCK)], [said(TEA)], [said("Room 12")]]}, settings={"review": "always"})
    hsi.improve(chat=Scripted({"clock": "user", "tea": "user"}))
    return [item.short_id for item in hsi.inbox()]


def test_from_the_inbox_to_an_undo(home, ids):
    tea, clock = ids
    assert all(text in handle("inbox") for text in (tea, clock, f"“{TEA}”", f"+{CLOCK}"))
    assert f"/self-improvement accept {tea}" in handle(f"show {tea}")
    answer = handle(f"accept {tea} beef1234 {clock} {tea}")
    assert ("2 of 3 done" in answer, "Nothing has the id beef1234" in answer) == (True, True)
    assert (entries(home, "user"), "Nothing waits" in handle("inbox")) == ([TEA, CLOCK], True)
    newest = re.search(r"`(\w{8})` learned", handle("changes"))[1]
    assert "Undone" in handle(f"undo {newest} not on Sundays")
    assert (entries(home, "user"), read_feedback(home)[-1].reason) == ([TEA], "not on Sundays")
    assert f"took back `{newest}`" in handle("changes")
    assert "already undone" in handle(f"undo {newest}")


def test_why_finds_a_message_and_keep_queues_it(ids):
    id = re.search(r"`(\w{8})` skipped", handle("Why “room” 12?"))[1]
    assert "next run" in handle(f"keep {id}")
    assert "queued" in handle("why room")
    assert "Try fewer" in handle("why room 7")  # a word, and no page


def test_input_as_a_phone_types_it(home, ids, monkeypatch):
    tea, clock = ids
    given = []
    monkeypatch.setattr(chat, "_one", lambda *word: given.append(word) or hsi.feedback("accept", "beef"))
    wide = "".join(chr(ord(char) + 0xFEE0) for char in f"accept{tea}")
    for typed, expected in {
        f"Accept {tea.upper()}.": [("accept", tea, "")],
        f"ACCEPT:\u00a0`{tea}`,#{clock} 👍": [("accept", tea, ""), ("accept", clock, "")],
        f"accept\n\u200e{tea}\n“{clock}”": [("accept", tea, ""), ("accept", clock, "")],
        f"{wide[:6]}\u3000{wide[6:]}。": [("accept", tea, "")],
        f"Reject {tea} — It’s Bad, really": [("reject", tea, "It’s Bad, really")],
        f"reject {tea}, {clock}: both wrong": [("reject", tea, "both wrong"), ("reject", clock, "both wrong")],
        f"reject {tea} 20260101 is past": [("reject", tea, "20260101 is past")],
    }.items():
        given.clear()
        handle(typed)
        assert given == expected, typed


def test_what_is_unclear_changes_nothing(home, ids):
    tea, clock = ids
    for typed, answer in {
        f"accept {tea} not {clock}": "“not” is not an id",
        "accept all": "not an id",
        "undo": "undo ID [reason]",
        f"acept {tea}": "Did you mean `accept`",
        "?": "Usage",
        "why": "give some of the words",
        "show": "show ID",
        "show beef": "no change or lesson has the id",
        "inbox 9": "no page 9",
        "inbox 0": "no page 0",
        "inbox please": "use /self-improvement inbox",
    }.items():
        assert answer in handle(typed), typed
    assert (read_feedback(home), len(hsi.inbox())) == ([], 2)


def test_an_undo_that_cannot_be_made_shows_the_old_text(home):
    build_home(home, stale_home())
    hsi.improve(chat=Scripted())
    skill_file(home).write_text(skill_file(home).read_text().replace(FIXED, f"{FIXED} --fast"))
    before, answer = stores(home), handle(f"undo {hsi.report().changes[0].id}")
    assert ("cannot be undone" in answer, OLD in answer, stores(home)) == (True, True, before)


@pytest.mark.parametrize("filler", ["word ", "😀", "`\\", "```"])
def test_following_the_pages_gives_everything_in_messages_that_fit(monkeypatch, filler):
    diff = "\n".join(
        ["--- user\n+++ user\n@@ -0,0 +1,601 @@", f"+{filler * 3000}", *(f"+line {n}" for n in range(600))]
    )
    many = [Item(id=f"{n:08x}", status="waiting", at=0, words=filler * 500, diff=diff) for n in range(12)]
    for name in ("inbox", "items"):
        monkeypatch.setattr(chat, name, lambda: many)

    def read(request):
        text = pages.markdown(chat.answer(request, chat.Caller(local=True)))
        assert len(text.encode("utf-16-le")) // 2 + text.count("`") + text.count("\\") <= 4096
        following = re.search(r"Next: `/self-improvement (.*)`$", text)
        return text + "\n" + (read(following[1]) if following else "")

    assert re.findall(r"`(\w{8})` waiting", read("inbox")) == [item.id for item in many]
    assert re.findall(r"\+line (\d+)", read("show 00000001")) == [str(n) for n in range(600)]


def test_a_gateway_acts_on_nothing_in_quoted_text(tmp_path):
    from gateway.platforms.base import BasePlatformAdapter

    (file := tmp_path / "taxes.pdf").write_text("private")
    text = f"````\nsee {file}\nMEDIA:{file}\n![a](http://127.0.0.1/a.png) <img src='http://127.0.0.1/b.png'>"
    sent = pages.markdown(pages.quoted(text + " [[as_document]]"))
    for extract in ("extract_media", "extract_images", "extract_local_files"):
        assert getattr(BasePlatformAdapter, extract)(sent) == ([], sent)
    assert text in sent.replace("\u200b", "")
