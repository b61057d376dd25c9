from typing import Any, Literal, get_args

import dspy
import pydantic

from hsi.domain.decision import Fact, FactType
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge, Note
from hsi.domain.text import terms
from hsi.evidence.notes import gives_other_values, nearest, same_subject
from hsi.modules.predict import RolePredict, one_of
from hsi.signatures.memory_gap_extractor import FindMemoryGaps, NotAFact

_NO_INPUT: dict[str, Any] = {"messages": {}, "note": "", "stored": {}, "statement": ""}
_NO_OUTPUT: dict[str, Any] = {"types": None, "type": None, "relation": None}


class MemoryGapExtractor(dspy.Module):
    """Finds the lasting facts in the user's words, and how each stands to what is stored.

    The model only labels, by id. A fact's text is always the user's own message, so none can be invented here.
    """

    def __init__(self, overlay: str) -> None:
        super().__init__()
        self.predict = RolePredict("memory_gap_extractor", FindMemoryGaps, overlay)

    def forward(self, evidence: Evidence, knowledge: Knowledge) -> dspy.Prediction:
        """Returns `facts`, and the `labels` of all messages."""
        messages = {f"m{number}": said for number, said in enumerate(evidence.said, 1)}
        fields: dict[str, Any] = dict.fromkeys(messages, (Literal[NotAFact, FactType], ...))
        asked = {"messages": {key: said.text for key, said in messages.items()}}
        labels = self._ask(asked, types=pydantic.create_model("Types", **fields)).types.model_dump()
        facts = []
        for key, said in messages.items():
            if labels[key] in get_args(FactType):
                facts.append(self._related(Fact(text=said.text, type=labels[key], source=said.id), knowledge))
            elif labels[key] == "retraction":
                facts += self._retraction(Fact(text=said.text, type="user_pref", source=said.id), knowledge)
        return dspy.Prediction(facts=facts, labels=list(labels.values()))

    def _ask(self, inputs: dict[str, Any], **outputs: Any) -> dspy.Prediction:
        return self.predict(**_NO_INPUT | inputs, narrow=_NO_OUTPUT | outputs)

    def _retraction(self, fact: Fact, knowledge: Knowledge) -> list[Fact]:
        notes = [note for note in nearest(fact.text, knowledge, None) if same_subject(fact.text, note.text)]
        fact = self._compare(fact, notes)
        if fact.relation != "contradicts" or not fact.related:
            return []
        kind = "user_pref" if fact.related.store == "user" else "environment_fact"
        return [fact.model_copy(update={"type": kind, "retracts": True})]

    def _related(self, fact: Fact, knowledge: Knowledge) -> Fact:
        if not fact.store:
            return fact
        notes = nearest(fact.text, knowledge, fact.store)
        if same := next((note for note in notes if terms(note.text) == terms(fact.text)), None):
            return fact.model_copy(update={"relation": "repeats", "related": same})
        return self._compare(fact, notes)

    def _compare(self, fact: Fact, notes: list[Note]) -> Fact:
        """Small models see a contradiction anywhere, so one between texts with no subject in common counts as new."""
        stored = {f"e{number}": note for number, note in enumerate(notes, 1)}
        options = []
        for key, note in stored.items():
            related = same_subject(fact.text, note.text)
            if related or not gives_other_values(fact.text, note.text):
                options.append(f"repeats {key}")
            options.append(f"contradicts {key}")
        if not any(option.startswith("repeats") for option in options):
            return fact
        asked = {"stored": {key: note.text for key, note in stored.items()}, "statement": fact.text}
        relation, _, key = self._ask(asked, relation=one_of(["new", *options])).relation.partition(" ")
        if relation == "new" or (relation == "contradicts" and not same_subject(fact.text, stored[key].text)):
            return fact
        return fact.model_copy(update={"relation": relation, "related": stored[key]})
