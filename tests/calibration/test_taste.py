"""From the user's feedback, night after night, to a promotion and back. The model is scripted."""

import itertools
import json
from pathlib import Path

import pytest
from samples import entries, said, shown
from scripted import Scripted

import hsi
from hsi.calibration.cases import Case
from hsi.calibration.private import harvested
from hsi.commands.digest import digest
from hsi.host.sample import add_chat, build_home
from hsi.reporting.views.html import html
from hsi.reporting.views.markdown import markdown
from hsi.store.contests import read_contests
from hsi.store.overlays import read_overlays, seed_overlays
from hsi.surface import slash, tool_calls

pytestmark = pytest.mark.hermes
RULE = "Leave out what is about animals."
WORK = "Always use the 24-hour clock."
PETS = ["otter", "heron", "gecko", "llama", "finch", "stoat", "koala", "tapir", "lemur", "bison", "dingo", "egret"]


def model(rule=RULE):
    """Stores pets unless its overlay has the rule, which its reflection adds."""

    def reflect(question):
        return {"new_instruction": f"{seed_overlays()['memory_gap_extractor'].split('##')[1][12:].strip()}\n{rule}"}

    def find(question):
        lessons = [
            {"text": t, "scope": "user", "sure": "stated", "quotes": [{"turn": n, "words": t}]}
            for turns in question.turns()
            for n, _, t in turns
            if "clock" in t or ("My pet" in t and RULE not in question.system)
        ]
        return {"lessons": [] if "Learn nothing" in question.system else lessons}

    return Scripted(FindLessons=find, other=reflect)


@pytest.fixture
def week(home, monkeypatch):
    """Chats about pets, each answered with `verb`. A search may see them, unless they are `held_out`."""
    build_home(home, {}, settings={"review": "always"})
    guard = {
        "id": "clock",
        "role": "flow",
        "evidence": {"said": [WORK]},
        "expect": {"checks": [{"in": "user", "has": ["clock"]}]},
    }
    monkeypatch.setattr("hsi.commands.calibrate.public_cases", lambda: [Case.model_validate(guard)])
    monkeypatch.setattr("hsi.calibration.search.PATIENCE", 1)
    names = {
        side: iter([f"c{n}" for n in range(99) if (hsi.side(f"c{n}") == "held_out") == side]) for side in (True, False)
    }
    pets = (f"My pet {a} is a {b}." for a, b in zip(itertools.cycle(PETS), itertools.count(100)))

    def week(count, verb="reject", held_out=False):
        texts = list(itertools.islice(pets, count))
        for text in texts:
            add_chat(home, [said(text)], session_id=next(names[held_out]))
        hsi.improve(chat=model())
        waiting = {item.lesson: item for item in hsi.inbox()}
        for text in texts:
            item = waiting.get(text) or hsi.why(text)[0]
            assert hsi.feedback(verb, item.id, "not my private life" * (verb == "reject")).done

    return week


def night(**options):
    result = hsi.calibrate(chat=options.pop("chat", None) or model(), **options)
    assert not result.error
    return result.components.prompt_overlay_set.status, result


def test_a_challenger_stands_gathers_evidence_is_promoted_and_goes_back(home, week):
    week(2)
    status, result = night()
    assert (status, result.usage.calls) == ("insufficient_evidence", 0)
    week(2)
    reflecting = model()
    status, result = night(chat=reflecting)
    assert (status, result.challenger.chats, result.challenger.changes) == (
        "insufficient_evidence",
        0,
        (f"When reading chats, add: {RULE}",),
    )
    assert "not my private life" in reflecting.of("other")[0].user
    assert (night()[0], night()[1].usage.calls) == ("unchanged", 0)
    week(4)
    status, result = night()
    assert (status, result.challenger.wins, "reflection" in result.usage.tokens_by_role) == (
        "insufficient_evidence",
        4,
        False,
    )
    assert 0 < result.challenger.progress < 1
    report = hsi.report()
    for view in (shown(hsi.status()), shown(report), markdown(report), html(report)):
        assert all(words in view for words in (RULE, "67% of the way", "better in 4 and worse in 0", "2 more in its"))
    for command in ("status", "report"):
        answer = tool_calls.answer(command, {})
        assert RULE not in answer + Path(json.loads(answer)["full_payload"]["path"]).read_text()
    week(2)
    assert (night(dry_run=True)[0], RULE in read_overlays(home).texts["memory_gap_extractor"]) == ("previewed", False)
    status, result = night()
    assert (status, result.usage.calls, result.prompts["memory_gap_extractor"].source) == ("promoted", 0, "calibrated")
    week(6, "keep")
    status, result = night()
    assert (status, read_overlays(home).texts, result.prompts["memory_gap_extractor"].source) == (
        "restored",
        seed_overlays(),
        "seed",
    )
    assert read_contests(home).previous is None


def test_chats_that_were_held_out_count_at_once(week):
    week(1, held_out=True)
    week(3)
    assert night()[1].challenger.wins == 1


def test_a_hopeless_challenger_is_dropped_and_only_then_is_there_a_new_search(home, week):
    week(3)
    night()
    week(4, "accept")
    assert (night()[0], read_contests(home).challenger, night()[0]) == ("rejected", None, "unchanged")


def test_a_challenger_that_learns_nothing_is_vetoed(home, week):
    week(3)
    status, result = night(chat=model("Learn nothing."))
    assert (status, "misses 1 of 1 lessons" in result.components.prompt_overlay_set.reason) == ("rejected", True)


def test_a_rule_that_copies_from_a_chat_or_a_reason_is_refused(week):
    week(3)
    for rule in ("Skip 101 and the like.", "It is not my private life."):
        assert night(chat=model(f"{RULE} {rule}"), calls=800 + len(rule))[0] == "unchanged"


def test_an_edit_by_hand_ends_the_test(home, week):
    week(3)
    night()
    hsi.setup()
    (home / "self-improvement/evaluator/overlays/planner.md").write_text("Be wary.")
    assert hsi.status().challengers == ()
    assert "given up" in night()[1].notices[0]


def labelled(home):
    hsi.calibrate(chat=Scripted())
    return {
        (case.kind, case.label, case.role, case.at_fault, bool(case.expect.wording or case.expect.lesson.written)): case
        for case in harvested(home).values()
    }


def test_each_kind_of_feedback_becomes_a_case_on_the_chat_as_it_was_read(home):
    words = ["accepted", "edited", "rejected", "undone", "deleted", "hinted", "unseen", "silent"]
    chats = [
        [said("Hello there."), {"role": "assistant", "content": "Hi."}, said(f"{word.title()}!")] for word in words
    ]
    build_home(home, {"sessions": chats, "user": ["Likes tea."]}, settings={"review": "always"})
    hsi.improve(
        chat=Scripted({word.title(): "user hint" if word == "hinted" else "user" for word in words if word != "unseen"})
    )
    id = {word: hsi.why(word)[0].id for word in words}
    hsi.feedback("accept", id["accepted"])
    hsi.feedback("accept", id["edited"], text="Edited by me.")
    hsi.feedback("reject", id["rejected"], "too personal")
    hsi.feedback("undo", hsi.feedback("accept", id["undone"]).change)
    hsi.feedback("accept", id["deleted"])
    (home / "memories/USER.md").write_text("\n§\n".join(entries(home, "user")[:-1]))
    hsi.feedback("keep", id["hinted"])
    hsi.feedback("keep", id["unseen"])
    cases = labelled(home)
    assert set(cases) == {
        ("accept", "feedback", "flow", None, True),
        ("edit", "feedback", "editor", "editor", True),
        ("reject", "feedback", "flow", None, False),
        ("undo", "feedback", "flow", None, False),
        ("deleted", "feedback", "flow", None, False),
        ("keep", "feedback", "flow", "memory_gap_extractor", True),
    }
    flows = [case for case in harvested(home).values() if case.role == "flow"]
    assert (len(flows), {(len(case.evidence.turns), case.knowledge.user) for case in flows}) == (
        7,
        {(3, ("Likes tea.",))},
    )
    assert "too personal" in cases["reject", "feedback", "flow", None, False].why


def test_what_the_agent_removed_or_nobody_commented_on_is_no_proof(home):
    build_home(home, {"sessions": [[said(WORK)]]})
    hsi.improve(chat=Scripted({"clock": "user"}))
    (home / "memories/USER.md").write_text("")
    add_chat(
        home,
        [
            {
                "role": "tool",
                "name": "memory",
                "args": {"action": "remove", "old_text": "24-hour"},
                "result": {"success": True},
            }
        ],
    )
    assert [case.label for case in labelled(home).values()] == ["uncommented"]


@pytest.mark.parametrize(
    ("first", "verb", "label"),
    [({}, "accept", {"feedback"}), ({"clock": "user hint"}, "reject", set())],
    ids=["no lesson", "a hint"],
)
def test_a_miss_that_a_model_saw_is_proof_once_the_user_confirms_it(home, first, verb, label):
    build_home(home, {"sessions": [[said("24-hour clock please.")]]})
    hsi.improve(chat=Scripted(first))
    add_chat(home, [said(WORK)])
    hsi.improve(chat=Scripted({"clock": "user"}, same_as=["e1"]))
    miss = labelled(home)["said_again", "suspected", "flow", None, True]
    assert ([turn.text for turn in miss.evidence.turns], miss.knowledge.user) == (["24-hour clock please."], ())
    report = hsi.report()
    assert report.repeats[-1].repeats == 1
    for view in (slash.handle("inbox"), shown(hsi.status()), shown(digest(report)), shown(report)):
        assert all(words in view for words in ("say this twice?", "first: “24-hour clock please.”", f"later: {WORK}"))
    [question] = hsi.inbox()
    assert (question.status, hsi.feedback(verb, question.id).done, hsi.inbox()) == ("question", True, [])
    assert {case.label for case in labelled(home).values() if case.kind == "said_again"} == label


def test_what_the_planner_skips_after_a_refusal_is_put_to_the_user_and_then_counts(home):
    build_home(home, {"sessions": [[said("I keep bees.")], [said("I knit.")]]}, settings={"review": "always"})
    hsi.improve(chat=Scripted({"I ": "user"}, option=lambda question: "skip" if "knit" in str(question.item) else None))
    [bees] = hsi.inbox()
    hsi.feedback("reject", bees.id, "no hobbies")
    add_chat(home, [said("I row.")])
    hsi.improve(chat=Scripted({"I ": "user"}, option="skip"))
    [question] = hsi.inbox()
    assert (question.status, question.lesson, hsi.status().inbox[0].what) == (
        "question",
        "I row.",
        "Was it right to leave this out?",
    )
    assert (hsi.feedback("reject", question.id).done, hsi.inbox()) == (True, [])
    labelled(home)
    assert {(case.expect.lesson.text, case.label) for case in harvested(home).values()} == {
        ("I keep bees.", "feedback"),
        ("I row.", "feedback"),
    }
