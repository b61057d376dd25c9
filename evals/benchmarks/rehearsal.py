"""How often rehearsal passes good patches and stops bad ones. The patches are invented and model-labelled."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import dspy

import hsi
from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision, Proposal
from hsi.domain.evidence import Evidence, Failure, Match
from hsi.modules.rehearsal import Rehearser


def proposal(case: dict[str, Any], patch: str) -> Proposal:
    known = {key: case[key] for key in ("request", "steps_before")}
    failure = Failure(command=case["failed"], error="", recovery=case["worked"], **known)
    match = Match(skill="job", kind="verbatim", line=case["line"], stated=case["stated"])
    edit = Edit(place="skill", skill="job", before=case["old"], after=case[patch])
    return Proposal(
        evidence=Evidence(kind="failure", failure=failure),
        decision=Decision(action="mutate_skill", skill="job", match=match),
        change=Change(kind="patch", target="skill:job", edits=(edit,)),
        bucket="apply",
        reason="",
    )


def run(base_url: str, model: str) -> None:
    cases = [json.loads(line) for line in Path(__file__).with_name("patches.jsonl").read_text("utf-8").splitlines()]
    verdicts: dict[str, Counter[str]] = {"good": Counter(), "bad": Counter()}
    with dspy.context(lm=hsi.model(model, base_url)):
        for case in cases:
            for patch, counts in verdicts.items():
                result = Rehearser().rehearse(proposal(case, patch))
                counts[result.verdict] += 1
                if result.verdict != ("passed" if patch == "good" else "failed"):
                    print(f"{patch} {case['fault'] * (patch == 'bad')}: {result.verdict}, ran `{result.with_new}`")
    for patch, counts in verdicts.items():
        print(f"{len(cases)} {patch} patches with {model}: {dict(counts)}")
