"""A record that cannot be read stops writing and is named. Only a line torn by a crash is passed over."""

import json
import re

import pytest
from internals import Episode, Ledger, build_home
from samples import stale_home, stores
from scripted import Scripted

import hsi

RECORD = {
    "id": "e1",
    "at": 1.5,
    "run": "r1",
    "change": {"kind": "add", "target": "user", "edits": [{"place": "user", "after": 'Says "谢谢"\n\x1b.'}]},
    "decision": {"action": "mutate_memory"},
    "evidence": {"kind": "conversation"},
}
EPISODE = Episode.model_validate(RECORD)
LINE = EPISODE.model_dump_json().encode()
NEWER = json.dumps(RECORD | {"id": "e2", "v": 99}).encode()


def put(home, name, *lines):
    path = home / "self-improvement" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"\n".join(lines))
    return path


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (NEWER, "v: Input should be"),
        (json.dumps(RECORD | {"mood": "calm"}).encode(), "mood: Extra inputs"),
        (b'{"id": "e2"}', "at: Field required"),
        (b"[]", "Input should be an object"),
        (b"<<<<<<< merge", "Invalid JSON"),
        (LINE.replace(b'"at":', b'"at"'), "Invalid JSON"),
        (LINE + LINE, "Invalid JSON"),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("after", [(), (LINE, b"")], ids=["last", "within"])
def test_an_unreadable_episode_is_named_by_file_line_and_reason(home, line, reason, after):
    path = put(home, "ledgers/episodes.jsonl", LINE, b"", line, *after)
    with pytest.raises(hsi.HsiError, match=f"{re.escape(str(path))}, line 3, .*{reason}"):
        Ledger(home).episodes()


def test_a_line_torn_at_any_byte_is_passed_over_also_once_others_follow(home):
    for length in range(len(LINE)):
        for padding in (b"", b"\0\0\0"):  # which some file systems leave after a power cut
            put(home, "ledgers/episodes.jsonl", LINE[:length] + padding)
            assert Ledger(home).episodes() == []
    Ledger(home).close(EPISODE)
    assert Ledger(home).episodes() == [EPISODE]


def test_a_ledger_saved_by_a_windows_editor_is_read(home):
    put(home, "ledgers/episodes.jsonl", b"\xef\xbb\xbf" + LINE + b"\r", b"\r", b"")
    assert Ledger(home).episodes() == [EPISODE]


@pytest.mark.parametrize("step", [Ledger.intend, Ledger.close])
def test_the_ledger_takes_nothing_while_it_cannot_be_read(home, step):
    path = put(home, "ledgers/episodes.jsonl", NEWER)
    with pytest.raises(hsi.HsiError, match="line 1"):
        step(Ledger(home), EPISODE)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (NEWER, [path])


@pytest.mark.hermes
@pytest.mark.parametrize(
    "name", ["ledgers/episodes.jsonl", "ledgers/intent.json", "ledgers/notes.json", "evidence/reviewed.json"]
)
def test_state_from_a_newer_release_stops_improve_and_shows_in_status_and_report(home, name):
    build_home(home, stale_home())
    path, before, model = put(home, name, b'{"v": 99}'), stores(home), Scripted()
    with pytest.raises(hsi.HsiError, match=path.name):
        hsi.improve(chat=model)
    for shown in (hsi.status().warnings, hsi.report().notices):
        assert sum(str(path) in line for line in shown) == 1
    assert (stores(home), model.asked, path.read_bytes()) == (before, [], b'{"v": 99}')


@pytest.mark.hermes
def test_status_and_report_show_the_episodes_that_can_be_read(home):
    build_home(home, {})
    put(home, "ledgers/episodes.jsonl", NEWER, LINE, NEWER, NEWER)
    status, report = hsi.status(), hsi.report(since_hours=999_999)
    assert (status.status, status.changes, [change.id for change in report.changes]) == ("warning", 1, ["e1"])
    assert "2 more lines" in report.notices[0]


@pytest.mark.hermes
@pytest.mark.parametrize("name", ["outcomes.json", "verdicts.json", "health.json"])
def test_a_derived_file_from_a_newer_release_is_not_overwritten(home, name):
    build_home(home, {})
    put(home, "ledgers/episodes.jsonl", LINE)  # its entry is not there, so it has a verdict to save
    path = put(home, f"ledgers/{name}", b'{\n "v": 99\n}')
    assert any(str(path) in notice for notice in hsi.report().notices)
    assert path.read_bytes() == b'{\n "v": 99\n}'


@pytest.mark.hermes
def test_a_challenger_from_a_newer_release_stops_calibrate_and_is_kept(home):
    build_home(home, {})
    path = put(home, "evaluator/contests.json", b'{"v": 99}')
    with pytest.raises(hsi.HsiError, match=path.name):
        hsi.calibrate(chat=Scripted())
    for shown in (hsi.status().warnings, hsi.report().notices):
        assert sum(str(path) in line for line in shown) == 1
    assert path.read_bytes() == b'{"v": 99}'


@pytest.mark.hermes
def test_an_unreadable_calibration_stops_calibrate(home):
    build_home(home, {})
    path = put(home, "ledgers/calibrations.jsonl", b'{"v": 99}')
    with pytest.raises(hsi.HsiError, match=r"calibrations\.jsonl, line 1"):
        hsi.calibrate(chat=Scripted())
    assert f"{path}, line 1" in hsi.report().notices[0]


@pytest.mark.hermes
def test_an_unreadable_run_is_named_and_stops_nothing_as_no_write_depends_on_it(home):
    build_home(home, {})
    path = put(home, "ledgers/runs.jsonl", b'{"v": 99}')
    assert hsi.improve(chat=Scripted()).status == "nothing_new"
    for shown in (hsi.status().warnings, hsi.report().notices):
        assert sum(f"{path}, line 1" in line for line in shown) == 1
