"""The names and the hashes of release 0.1.0, which users' code and files hold."""

import json
from pathlib import Path

import pytest
from internals import HASHES
from public_surface import surface

FROZEN = Path(__file__).with_name("frozen")
SURFACE = json.loads((FROZEN / "surface.json").read_bytes())
PINNED = [json.loads(line) for line in (FROZEN / "hashes.jsonl").read_bytes().splitlines()]


@pytest.mark.parametrize("part", SURFACE)
def test_the_public_surface_only_grows(part):
    assert sorted(set(SURFACE[part]) - set(surface()[part])) == []


@pytest.mark.parametrize("name", sorted({pin["hash"] for pin in PINNED} - {"cluster_id"}))  # no longer computed
def test_a_hash_that_is_stored_keeps_its_formula(name):
    """Otherwise reviewed chats are paid for again, undone lessons return, or held-out cases move into training."""
    for pin in PINNED:
        if pin["hash"] == name:
            assert HASHES[name](*pin["of"]) == pin["is"], pin["of"]
