"""Programs and recordings that release 0.1.0 saved."""

import json
import sys
from pathlib import Path

import dspy
import pytest
from scripted import Scripted

import hsi

FROZEN = Path(__file__).with_name("frozen")
SAVED = json.loads((FROZEN / "program.json").read_bytes())
OVERLAYS = {key.removesuffix(".predict"): v["signature"]["instructions"] for key, v in SAVED.items() if "." in key}
RECORDING = FROZEN / "recording.jsonl"


def from_json():
    program = hsi.SelfImprovement()
    program.load(FROZEN / "program.json")
    return program


def from_pickle():
    if sys.version_info[:2] != (3, 11):
        pytest.skip("a pickled program holds bytecode, so only the Python that saved it can load it")
    return dspy.load(str(FROZEN / "program"), allow_pickle=True)


@pytest.mark.parametrize("load", [from_json, from_pickle])
def test_a_saved_program_has_its_overlays_and_runs_like_a_new_one_with_them(load):
    program = load()
    assert (program.overlays, len(OVERLAYS)) == (OVERLAYS, 5)
    evidence = hsi.Evidence(kind="conversation", said=[hsi.Said(text="Always use metric units.")])

    def run(program):
        model = Scripted({"metric": "user"})
        with dspy.context(lm=hsi.model(model)):
            proposals = program(evidence=evidence, knowledge=hsi.Knowledge()).proposals
        return [proposal.bucket for proposal in proposals], model.asked

    buckets, asked = run(program)
    assert buckets == ["apply"]
    assert asked == run(hsi.SelfImprovement(OVERLAYS))[1]


def test_a_recording_opens_and_says_why_it_does_not_fit():
    cases = hsi.load_cases(FROZEN / "home/self-improvement/evaluator/runtime-eval-cases/mine.jsonl")[:3]
    report = hsi.evaluate(hsi.SelfImprovement({"planner": "Other words."}), cases, hsi.model(replay=RECORDING))
    assert "recording.jsonl was recorded for other prompts" in report.error
    assert "record again" in report.error


def test_a_recorded_reply_is_replayed_for_the_same_prompt(tmp_path):
    line, path = json.loads(RECORDING.read_bytes().splitlines()[0]), tmp_path / "replies.jsonl"
    hsi.model(lambda request: hsi.ChatReply("new"), record=path)("Hello")
    path.write_text(json.dumps(line | {"prompt": json.loads(path.read_bytes())["prompt"]}) + "\n")
    assert hsi.model(replay=path)("Hello") == [line["text"]]
