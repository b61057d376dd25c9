"""The public API, DSPy's own tools on the program, and the notebook. None of these needs Hermes."""

import subprocess
import sys

import dspy
import nbclient
import nbformat
import pytest
from calibration_samples import RULE, cases, teachable
from conftest import ROOT

import hsi
from hsi.signatures import KERNELS
from hsi.store.candidates import load_candidate_set


def test_importing_hsi_imports_nothing_else_and_every_name_resolves():
    code = "import hsi, sys; print([m for m in sys.modules if m.startswith(('hsi.', 'dspy', 'pydantic'))])"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "[]"
    assert [getattr(hsi, name).__name__ for name in hsi.__all__] == hsi.__all__


def test_optimise_changes_only_the_role_at_fault_and_prints_nothing(capfd):
    program = hsi.SelfImprovement()
    candidate = hsi.optimise(program, cases(24), hsi.model(teachable()))
    assert candidate.changes == {"planner": f"{program.overlays['planner']}\n{RULE}"}
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("whole", [False, True])
def test_save_load_and_evaluate_work_and_keep_the_kernel(tmp_path, whole):
    path, model = tmp_path / ("program" if whole else "program.json"), teachable()
    hsi.SelfImprovement({"planner": RULE}).save(path, save_program=whole)
    program = dspy.load(str(path), allow_pickle=True) if whole else hsi.SelfImprovement()
    if not whole:
        program.load(path)
    with dspy.context(lm=hsi.model(model)):
        assert dspy.Evaluate(devset=hsi.examples(cases(6)), metric=hsi.metric, num_threads=2)(program).score == 100
    assert {question.system.partition("\n\nAnswer with JSON")[0] for question in model.asked} == {
        f"{KERNELS['planner']['predict'].instructions}\n\n{RULE}"
    }


def test_the_notebook_runs_and_saves_a_candidate_set(tmp_path, monkeypatch):
    monkeypatch.delenv("HSI_MODEL", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(ROOT / "evals" / "overlays.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=600, resources={"metadata": {"path": str(tmp_path)}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("doing nothing" in data.get("text/html", "") for data in shown)
    assert any("+Always give me times on the 24-hour clock." in data.get("text/plain", "") for data in shown)
    assert any("worse in 0" in data.get("text/plain", "") and "100%" in data["text/plain"] for data in shown)
    assert list(load_candidate_set(tmp_path / "candidate.json").changes) == ["memory_gap_extractor"]
