"""From the history to what the program reads, with no Hermes home."""

import pytest
from samples import FAILS, FAILURE, STUMBLE, WORKS, api_key, ran, said, skill, viewed
from scripted import Scripted
from turns import learn

from hsi.calibration.scenarios import Scenario
from hsi.sources.gather import gather

VERIFY = "snapdb verify --latest"


def scenario(*chats):
    return Scenario(id="t", skills=[skill()], sessions=chats, expect={})


def gathered(*chats, **options):
    given = scenario(*chats)
    return gather(given.chats, given.knowledge, **options)


def test_a_failure_comes_with_its_context_and_the_step_that_worked():
    (proposal,) = learn(Scripted(), *gathered(STUMBLE).chats, skills=scenario().knowledge.skills).proposals
    failure = proposal.evidence.failure
    assert (failure.command, failure.recovery, failure.request) == (FAILS, WORKS, "Snapshot the database.")
    assert proposal.evidence.loaded == ("db-snapshot",)


def test_failures_cluster_whatever_their_paths_and_numbers():
    one, two = ([ran(f"make build -C /src/{n}", f"error: line {n} of /src/{n}/a.c", 2)] for n in (1, 2))
    assert gathered(one, [FAILURE], two).cluster_sizes == [2, 1]


def test_chats_come_in_order_and_none_is_dropped_for_its_wording():
    found = gathered([said("hm")], [said("Never use tables.")])
    assert [chat.turns[0].text for chat in found.chats] == ["hm", "Never use tables."]


def test_a_chat_with_neither_the_owner_nor_a_failure_is_not_read():
    assert [chat.id for chat in gathered([ran(WORKS)], [FAILURE]).chats] == ["chat-2"]


def test_what_was_read_comes_again_only_as_context():
    given = scenario([{"role": "assistant", "content": "Economy or business?"}, said("Always economy.")])
    sessions = given.chats
    first, last = (event.at for event in sessions[0].events)
    (chat,) = gather(sessions, given.knowledge, read={"chat-1": [(first, first)]}).chats
    assert [(turn.speaker, turn.seen) for turn in chat.turns] == [("assistant", True), ("user", False)]
    assert gather(sessions, given.knowledge, read={"chat-1": [(first, last)]}).chats == []


def test_chats_past_the_limit_wait():
    found = gathered([said("First.")], [said("Second.")], tokens=1)
    assert ([chat.id for chat in found.chats], len(found.left_over)) == (["chat-1"], 1)


def test_no_turn_holds_a_secret():
    key = api_key()
    other_tool = {"role": "tool", "name": "fetch", "args": {"url": key}, "result": {"ok": 1}}
    (chat,) = gathered([said(f"Checkouts move to ~/projects. {key}"), ran(f"login {key}", key), other_tool]).chats
    assert len(chat.turns) == 3
    assert "~/projects" in chat.turns[0].text
    assert key not in chat.model_dump_json()


@pytest.mark.parametrize("name", ["db-snapshot", "ops/db-snapshot", "ops:db-snapshot"])
def test_a_use_counts_under_a_qualified_name_too(name):
    (use,) = gathered([said("Check it."), viewed(name), ran("ls"), ran(VERIFY)]).past.uses["db-snapshot"]
    assert (use.request, use.steps_before, use.worked) == ("Check it.", ("ls",), VERIFY)


def test_a_chat_that_stumbled_is_no_use_to_rehearse():
    assert gathered(STUMBLE).past.uses == {}
