"""`./run bench overlays`, through a loopback endpoint."""

import pytest
from calibration_samples import RULE, row, sided, teachable
from scripted import Scripted

import hsi
from evals.benchmarks import overlays
from hsi.calibration.cases import Case
from hsi.store.overlays import seed_overlays

TRAIN = [one for one in sided(False, 20) if hsi.side(one["id"]) == "train"][:2]
TRAP = sided(True, 1, False, 300)[0] | {"evidence": row(1)["evidence"]}


@pytest.mark.parametrize(
    ("held_out", "write", "verdict"),
    [
        (sided(True, 5), True, "is written"),
        (sided(True, 5), False, "It wins. `--write`"),
        (sided(True, 2), True, "overlays stand"),
        ([*sided(True, 8), TRAP], True, f"Newly harmful: {TRAP['id']}"),
    ],
    ids=["wins", "not asked to write", "too little", "harm"],
)
def test_only_a_clear_win_with_no_new_harm_is_written(server, tmp_path, monkeypatch, capsys, held_out, write, verdict):
    monkeypatch.setattr(overlays, "invented_cases", lambda: [Case(**one) for one in (*TRAIN, *held_out)])
    monkeypatch.setattr(overlays, "SHIPPED", tmp_path)
    server.respond = teachable()
    assert overlays.run(server.base_url, "m", {"calibration.roles": "planner,editor"}, write)
    shown = capsys.readouterr().out
    assert (f"+{RULE}" in shown, verdict in shown) == (True, True)
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert written == ({"planner.md": f"{seed_overlays()['planner']}\n{RULE}\n"} if verdict == "is written" else {})


def test_a_scenario_is_graded_the_same_as_a_case():
    scenarios = {one.id: one for one in hsi.load_items(overlays.ROOT / "evals/scenarios/dev.jsonl")}
    cases = list({case.kind: case for case in overlays.invented_cases() if case.id in scenarios}.values())
    as_cases, as_scenarios = (
        [row.result for row in hsi.evaluate(hsi.SelfImprovement(), items, hsi.model(Scripted())).rows]
        for items in (cases, [scenarios[case.id] for case in cases])
    )
    assert (as_cases, {"passed", "missed"} <= set(as_cases)) == (as_scenarios, True)
