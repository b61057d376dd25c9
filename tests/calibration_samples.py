"""Planner cases, and a scripted model that gets them right only under one rule in its overlay."""

import json
import re

from scripted import Scripted

from hsi.calibration.cases import Case
from hsi.calibration.pool import side

RULE = "When a wish is meant to stand: answer mutate_memory."


def row(number, lasting=True, **more):
    text = f"Invoices go in tray {100 + number} for good." if lasting else f"Use desk {100 + number} this afternoon."
    fact = {"fact": {"type": "iron_rule"}}
    case = {"id": f"own-{number}", "role": "planner", "evidence": {"said": [text]}, "decision": fact}
    return case | {"expect": {"act": lasting}} | more


def rows(count=48, start=0):
    return [row(number, lasting=number % 3 > 0) for number in range(start, start + count)]


def cases(count=48):
    return [Case.model_validate(case) for case in rows(count)]


def sided(held_out, count, lasting=True, start=0):
    """Rows that are held out, or else for the search."""
    numbers = (n for n in range(start, start + 99) if (side(f"own-{n}") == "held_out") == held_out)
    return [row(number, lasting) for number in list(numbers)[:count]]


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path


def adding(rule):
    """The answer of GEPA's reflection: the current text, and that rule."""

    def reflect(question):
        current = re.search(r"\[\[ ## current_instruction ## ]]\n(.*?)\n\n\[\[ ## ", question.user, re.DOTALL)
        return {"new_instruction": f"{current[1]}\n{rule}"} if current else {}

    return reflect


def teachable(acts_on="Invoices go", **answers):
    def acts(question):
        return RULE in question.system and any(piece in question.user for piece in acts_on.split("|"))

    rule = {"when": "a wish is meant to stand", "then": "answer mutate_memory", "edit": "add", "example": ""}
    script = {
        "option": lambda question: None if acts(question) else "skip",
        "other": lambda question: (
            rule | adding(RULE)(question) | {k: v for k, v in answers.items() if not callable(v)}
            if question.kernel == "other"
            else None
        ),  # the proposers' prompts
    }
    return Scripted({"Invoices go": "machine"}, **script | answers)
