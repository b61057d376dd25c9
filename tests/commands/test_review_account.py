"""The account of what Hermes's own review wrote, from the journal as its tools and our hooks leave it."""

import time

import pytest
from samples import ago, entries, said, skill_file, viewed
from scripted import Scripted

import hsi
from hsi.domain.knowledge import skill_text
from hsi.host.runtime import hermes_home, hermes_redact, write_origin
from hsi.host.sample import add_chat, build_home
from hsi.observe.hooks import Observer

pytestmark = pytest.mark.hermes
NAS, TWICE = (
    "The NAS is called attic.",
    "The user's NAS goes by the name attic. " + "That is what they call it. " * 50 + "Yes.",
)
LONG = skill_text("fold-maps", "Fold a map.", "# Maps\n\n" + "Fold along the crease, and press it flat.\n" * 200)


@pytest.fixture
def review(monkeypatch):
    from tools import skill_provenance
    from tools.memory_tool import load_on_disk_store, memory_tool
    from tools.skill_manager_tool import skill_manage
    from tools.skills_tool import skill_view

    def review(tool, days_ago=0, origin="background_review", **args):
        token, at = skill_provenance.set_current_write_origin(origin), ago(days_ago)
        try:
            if args["action"] == "patch":  # the review may patch only what it has read
                skill_view(args["name"])
            result = memory_tool(**args, store=load_on_disk_store()) if tool == "memory" else skill_manage(**args)
            with monkeypatch.context() as clock:
                clock.setattr(time, "time", lambda: at)
                Observer(hermes_home, write_origin, hermes_redact).post_tool_call(
                    tool_name=tool, args=args, result=result, status="ok", session_id="chat-1", tool_call_id=str(at)
                )
        finally:
            skill_provenance.reset_current_write_origin(token)

    return review


@pytest.fixture(autouse=True)
def chatted(home):
    build_home(home, {"memory": [NAS], "sessions": [[said("Hello.")]]})


def test_sizes_are_those_of_the_whole_texts(review):
    review("skill_manage", action="create", name="fold-maps", content=LONG)
    review("skill_manage", action="create", name="fold-maps", content=LONG)  # refused, as it exists
    adds = [{"action": "add", "content": text} for text in (TWICE, "Has a cat.")]
    review("memory", action=None, target="memory", operations=adds)
    review("memory", origin="assistant_tool", action="add", target="user", content="Likes tea.")
    account = hsi.report().review[::-1]
    assert [(one.target, one.chars, one.created) for one in account] == [
        ("skill:fold-maps", len(LONG), True),
        ("memory", len(TWICE), False),
        ("memory", len("Has a cat."), False),
    ]
    assert account[0].text.startswith("# Maps")


def test_a_patch_counts_only_what_it_added(review):
    review("skill_manage", action="create", name="fold-maps", content=LONG)
    more = "\n\nStart in the north." * 100
    review("skill_manage", action="patch", name="fold-maps", old_string="# Maps", new_string="# Maps" + more)
    assert [one.chars for one in hsi.report().review] == [len(more), len(LONG)]


def test_the_account_outlasts_the_journal(home, review):
    review("memory", action="add", target="user", content="Has a cat.")
    hsi.improve(chat=Scripted())
    for file in (home / "self-improvement/state").glob("*.jsonl"):
        file.unlink()
    assert [one.text for one in hsi.report().review] == ["Has a cat."]


@pytest.mark.parametrize("verb", ["accept", "reject"])
def test_a_skill_that_no_chat_loaded_is_offered_for_the_archive(home, review, verb):
    for name, days in (("fold-maps", 20), ("tie-knots", 20), ("wax-skis", 2)):
        review("skill_manage", days, action="create", name=name, content=skill_text(name, name, f"Just {name}.\n"))
    add_chat(home, [said("Knots, please."), viewed("tie-knots")], at=ago(18))
    assert hsi.improve(chat=Scripted()).changed_skills == ()
    [item] = hsi.inbox()
    assert {one.target: (one.loaded, one.tidy) for one in hsi.report().review} == {
        "skill:fold-maps": (False, item.id),
        "skill:tie-knots": (True, ""),
        "skill:wax-skis": (False, ""),
    }
    assert hsi.feedback(verb, item.id).done
    for _ in range(2):
        add_chat(home, [said("Hello.")])
        hsi.improve(chat=Scripted())
    assert (skill_file(home, "fold-maps").exists(), hsi.inbox()) == (verb == "reject", [])


@pytest.mark.parametrize("named", ["m2", "m1"])
def test_an_entry_that_repeats_another_is_offered_whichever_the_model_names(home, review, named):
    review("memory", action="add", target="memory", content=TWICE)
    model = Scripted(problem=lambda q: "repeats" if q.key == named else None, other="m1" if named == "m2" else "m2")
    assert hsi.improve(chat=model).changed_memories == ()
    [item], [write] = hsi.inbox(), hsi.report().review
    assert "Hermes's own review" in item.reason
    assert (write.repeats, write.tidy) == ((True, item.id) if named == "m2" else (False, ""))
    assert (hsi.feedback("accept", item.id).done, entries(home)) == (True, [NAS if named == "m2" else TWICE])
