"""The changes that release 0.1.0 made can be undone."""

import pytest
from samples import stores
from test_frozen_home import EPISODES, INTENT, state  # noqa: F401

import hsi

pytestmark = pytest.mark.hermes


@pytest.mark.usefixtures("state")
def test_each_is_undone_once_its_store_has_room(home, configure):
    refused = []
    for id in [INTENT["id"], *reversed(EPISODES)]:
        before = stores(home)
        if not (answer := hsi.feedback("undo", id)).done:
            assert stores(home) == before
            assert answer.old_text or "already undone" in answer.message, answer.message
            refused += [id] * ("is full" in answer.message)
    configure(memory={"memory_char_limit": 5000})
    assert {hsi.feedback("undo", id).done for id in refused} == {True}
    changes = hsi.report(since_hours=500_000).changes
    assert {change.outcome.verdict for change in changes if change.id in EPISODES} == {"reverted"}
