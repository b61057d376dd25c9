"""What one run leaves for the next: hints, the latest word, what was deleted, and unfinished work."""

import pytest
from samples import ago, entries, said, stale_home
from scripted import Scripted, bearing, replacing

from hsi.commands.improve import improve
from hsi.host.sample import add_chat, build_home
from hsi.store.lessons import read_lessons

pytestmark = pytest.mark.hermes
METRIC = "Use metric units."


def hints(home):
    return [proposal.decision.lesson.text for proposal in read_lessons(home).ended if proposal.hint]


def test_a_hint_is_written_only_when_another_chat_bears_it_out(home):
    build_home(home, {})
    model = Scripted({"metric": "user hint", "tabs": "user hint"})
    first = add_chat(home, [said(METRIC)], at=ago(3))
    assert (improve(chat=model).decisions[0].hint, hints(home)) == (True, [METRIC])
    add_chat(home, [said(METRIC)], at=ago(2.5), session_id=first)
    add_chat(home, [said("Indent with tabs.")], at=ago(2))
    improve(chat=model)
    assert (entries(home, "user"), sorted(hints(home))) == ([], ["Indent with tabs.", METRIC])
    add_chat(home, [said(METRIC)], at=ago(1))
    improve(chat=model)
    assert (entries(home, "user"), hints(home)) == ([METRIC], ["Indent with tabs."])
    assert improve(chat=model).usage.calls == 0


def test_a_hint_is_borne_out_by_an_older_chat_that_is_read_later(home):
    build_home(home, {})
    for days in (1, 5):
        add_chat(home, [said(METRIC)], at=ago(days))
        improve(chat=Scripted({"metric": "user hint"}))
    assert entries(home, "user") == [METRIC]


def lives_in(town):
    return f"I live in {town}."


def movers_model():
    """An editor that replaces the entry whatever its age, so that only code keeps the order."""

    def write(question):
        stored = question["lesson"]["text"] in question["entries"].values()
        return {"edits": []} if stored else replacing("I live in")(question)

    def said_again(question):
        return [one for text in question["stored"].values() for one in bearing("said_again", text, text)(question)]

    return Scripted({"I live in": "user"}, WriteEntry=write, bearings=said_again)


@pytest.mark.parametrize(
    ("towns", "runs"),
    [
        *((["Leeds", "York"], runs) for runs in ("01", "0 1", "1 0")),
        *((["Leeds", "York", "Leeds"], runs) for runs in ("012", "0 1 2", "0 12", "0 2 1", "1 0 2", "1 2 0", "2 0 1", "2 1 0", "02 1")),
    ],
)  # fmt: skip
def test_the_latest_word_wins_in_whatever_order_the_chats_are_read(home, towns, runs):
    build_home(home, {})
    for run in runs.split():
        for number in map(int, run):
            add_chat(home, [said(lives_in(towns[number]))], at=ago(9 - number))
        assert improve(chat=movers_model()).status == "ok"
    assert entries(home, "user") == [lives_in(towns[-1])]


def like_the_deleted(question):
    return [key for key, one in question["earlier"].items() if {"deleted", "refused"} & one.keys()]


def memory_call(**args):
    return {"role": "tool", "name": "memory", "args": {"target": "user", **args}, "result": {"success": True}}


def we_wrote_it(home):
    add_chat(home, [said(METRIC)], at=ago(5))
    assert improve(chat=Scripted({"metric": "user"})).changed_memories


def the_user_wrote_it(home):
    build_home(home, {"user": [METRIC]})
    improve(chat=Scripted())


def the_agent_wrote_it(home):
    add_chat(home, [said("Note that."), memory_call(action="add", content=METRIC)], at=ago(5))


def the_agent_removed_it(home):
    add_chat(home, [said("Tidy up."), memory_call(action="remove", old_text="metric")], at=ago(5))


@pytest.mark.parametrize("history", [we_wrote_it, the_user_wrote_it, the_agent_wrote_it, the_agent_removed_it])
def test_what_was_deleted_is_not_written_back_until_the_user_says_it_again(home, history):
    build_home(home, {})
    history(home)
    (home / "memories" / "USER.md").unlink(missing_ok=True)
    model = Scripted({"metric": "user"}, same_as=like_the_deleted)
    add_chat(home, [said("I think in metric.")], at=ago(8))
    assert any("deleted" in decision.reason for decision in improve(chat=model).decisions)
    assert entries(home, "user") == []
    add_chat(home, [said("Go back to metric.")])
    improve(chat=model)
    assert entries(home, "user") == ["Go back to metric."]


def test_a_run_with_nothing_new_costs_nothing_even_when_the_history_has_grown(home):
    chats = [[said("Hello.")], [said(METRIC)], [said("Indent with tabs.")], [said("You are Pip.")]]
    build_home(home, stale_home(memory=["The NAS is at /srv/nas."], sessions=[*stale_home()["sessions"], *chats]))
    improve(chat=Scripted({"metric": "user", "tabs": "user hint", "Pip": "persona"}))
    model = Scripted()
    assert improve(chat=model).status == "nothing_new"
    add_chat(home, [said("Check the disks.")], source="cron")
    assert (improve(chat=model).status, model.asked) == ("nothing_new", [])


@pytest.mark.parametrize("budget", [{"calls": 5}, {"tokens": 550}, {"changes": 1}])
def test_a_spent_budget_loses_nothing_and_no_chat_is_read_twice(home, configure, budget):
    wishes = [f"Put {thing} first." for thing in ("dates", "names", "totals")]
    build_home(home, {"sessions": [[said(wish)] for wish in wishes]})
    configure({"budget": budget})
    model = Scripted({"first": "user"})
    backlogs = [improve(chat=model).backlog for _ in range(4)]
    assert (backlogs[0] > 0, backlogs[-1], entries(home, "user")) == (True, 0, wishes)
    read = [text for question in model.of("FindLessons") for turns in question.turns() for *_, text in turns]
    assert read == wishes


def test_what_a_preview_read_is_not_paid_for_again(home):
    build_home(home, {"sessions": [[said(METRIC)], [said("Indent with tabs.")], [said("Hello.")]]})
    preview = improve(dry_run=True, chat=Scripted({"metric": "user", "tabs": "user hint"}))
    assert hints(home) == []
    improve(from_run=preview.artifact_path)
    assert (entries(home, "user"), hints(home)) == ([METRIC], ["Indent with tabs."])
    assert improve(chat=Scripted()).usage.calls == 0


@pytest.mark.parametrize(
    ("window", "settings", "whole"),
    [(128_000, {}, True), (8000, {}, False), (128_000, {"context_tokens": 8000}, False)],
)
def test_how_much_one_call_reads_follows_the_models_window_unless_it_is_set(home, server, window, settings, whole):
    chat = [said(f"Part {number}. " + "Some words. " * 150) for number in range(10)]
    build_home(home, {"sessions": [chat]}, server.base_url, "fake", context_length=window, settings=settings)
    server.respond = model = Scripted()
    assert improve().backlog == 0
    assert (len(model.of("FindLessons")) == 1) == whole
    assert sum(len(turns) for question in model.of("FindLessons") for turns in question.turns()) == len(chat)
