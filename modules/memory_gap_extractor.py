from typing import Any, get_args

import dspy
import pydantic

from hsi.domain.decision import HOME_OF, Fact, FactType
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge, Note
from hsi.domain.text import names_a_place, normal, occurs, script, sentences, terms, values, words
from hsi.evidence.notes import gives_other_values, may_supersede, nearest, same_subject, says_it_all
from hsi.evidence.options import has_steps
from hsi.modules.predict import RolePredict, one_of
from hsi.observe.redact import redact
from hsi.signatures.memory_gap_extractor import FindMemoryGaps, NotAFact
from hsi.text.shell import commands_in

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
        if evidence.note:
            fact = self._placed(evidence.note)
            return dspy.Prediction(facts=[fact], labels=[fact.type])
        labels = self._labels([said.text for said in evidence.said])
        facts = []
        for position, said in enumerate(evidence.said):
            label = labels[position] = self._second_look(said.text, labels[position], knowledge)
            if label == "retraction":
                facts += self._retraction(Fact(text=said.text, type="user_pref", source=said.id), knowledge)
            elif label in get_args(FactType):
                where = label == "user_pref" and names_a_place(said.text)  # where things are is no matter of taste
                fact = Fact(text=said.text, type="environment_fact" if where else label, source=said.id)
                if fact.home != "nowhere" and self._withdrawn(evidence, position, labels, knowledge):
                    facts.append(fact.model_copy(update={"withdrawn": True}))
                else:
                    facts.append(self._related(fact, knowledge))
        return dspy.Prediction(facts=facts, labels=labels)

    def _placed(self, note: Note) -> Fact:
        fact = Fact(text=note.text, type=self._ask({"note": note.shown}, type=FactType).type, source=note.id)
        if fact.home == "memory" and len(list(commands_in(note.text))) > 1 and has_steps(note.text):
            return fact.model_copy(update={"type": "procedure"})
        if fact.store and fact.store != note.store:  # a move must be clear, so it is asked for in a second way
            return fact.model_copy(update={"unsure": HOME_OF.get(self._labels([note.shown])[0]) == note.store})
        return fact

    def _labels(self, texts: list[str]) -> list[Any]:
        messages = {f"m{number}": text for number, text in enumerate(texts, 1)}
        fields: dict[str, Any] = {key: (one_of(_labels_for(text)), ...) for key, text in messages.items()}
        answer = self._ask({"messages": messages}, types=pydantic.create_model("Types", **fields))
        return list(answer.types.model_dump().values())

    def _second_look(self, text: str, label: Any, knowledge: Knowledge) -> Any:
        """A request can hide a fact: a place, or a new value on a stored subject. Then each sentence is asked."""
        parts = sentences(text)
        if label not in ("request", "task_snapshot", "one_off") or not 1 < len(parts) <= 6:
            return label
        place = label != "one_off" and names_a_place(text)
        if not place and not any(may_supersede(text, note.text) for note in knowledge.notes()):
            return label
        labels = self._labels(parts)
        if label == "one_off" and label in labels:  # one sentence may set the time for all the others
            return label
        return next((found for found in labels if found in ("environment_fact", "user_pref")), label)

    def _withdrawn(self, evidence: Evidence, position: int, labels: list[Any], knowledge: Knowledge) -> bool:
        """A retraction takes back the message before it and what it names, or else the last lasting statement."""
        said = evidence.said[position]
        subject = terms(said.text)
        for index in range(position + 1, len(labels)):
            if labels[index] != "retraction":
                continue
            text = evidence.said[index].text
            if index == position + 1 or subject & terms(text):
                return True
            names_another = any(terms(text) & terms(earlier.text) for earlier in evidence.said[:index]) or any(
                same_subject(text, note.shown) for note in knowledge.notes()
            )
            if not names_another and all(label not in HOME_OF for label in labels[position + 1 : index]):
                return True
        later = [other.text for other in evidence.later if subject & terms(other.text)]
        return bool(later) and "retraction" in self._labels([said.text, *later])[1:]

    def _ask(self, inputs: dict[str, Any], **outputs: Any) -> dspy.Prediction:
        return self.predict(**_NO_INPUT | inputs, narrow=_NO_OUTPUT | outputs)

    def _retraction(self, fact: Fact, knowledge: Knowledge) -> list[Fact]:
        notes = [note for note in nearest(fact.text, knowledge, None) if same_subject(fact.text, note.shown)]
        # "Scrap X, it is still Y": what is named first goes, and a note that holds only what follows stands.
        named = sorted(values(fact.text), key=normal(fact.text).find)
        fact = self._compare(fact, [note for note in notes if not named or occurs(named[0], note.text)])
        if fact.relation != "contradicts" or not fact.related:
            return []
        kind = "user_pref" if fact.related.store == "user" else "environment_fact"
        return [fact.model_copy(update={"type": kind, "retracts": True})]

    def _related(self, fact: Fact, knowledge: Knowledge) -> Fact:
        if not fact.store:
            return fact
        notes = nearest(fact.text, knowledge, fact.store)
        if same := next((note for note in notes if words(note.shown) == words(fact.text)), None):
            return fact.model_copy(update={"relation": "repeats", "related": same})
        if held := next((text for text in knowledge.recalled if says_it_all(text, fact.text)), None):
            return fact.model_copy(update={"relation": "repeats", "related": Note(store=fact.store, text=held)})
        # Fewer notes make an easier question, so those that the statement could supersede are asked about alone.
        likely = [note for note in notes if may_supersede(fact.text, note.shown)]
        recalled = [Note(store=fact.store, text=redact(text)) for text in knowledge.recalled[:2]]
        fact = self._compare(fact, likely or notes + recalled)
        elsewhere = fact.relation == "contradicts" and fact.related in recalled and fact.related not in notes
        return fact.model_copy(update={"relation": "new", "related": None}) if elsewhere else fact

    def _compare(self, fact: Fact, notes: list[Note]) -> Fact:
        """Small models see a contradiction anywhere, so one between texts with no subject in common counts as new."""
        stored = {f"e{number}": note for number, note in enumerate(notes, 1)}
        options, worth_asking = [], False
        for key, note in stored.items():
            related = same_subject(fact.text, note.shown)
            restated = related and not gives_other_values(note.text, fact.text)
            if restated or not gives_other_values(fact.text, note.shown):
                options.append(f"repeats {key}")
            options.append(f"contradicts {key}")
            worth_asking |= related or f"repeats {key}" in options
        if not worth_asking:
            return fact
        asked = {"stored": {key: note.shown for key, note in stored.items()}, "statement": fact.text}
        relation, _, key = self._ask(asked, relation=one_of(["new", *options])).relation.partition(" ")
        if relation == "new" or (relation == "contradicts" and not same_subject(fact.text, stored[key].shown)):
            return fact
        return fact.model_copy(update={"relation": relation, "related": stored[key]})


def _labels_for(text: str) -> list[str]:
    """A long message is not small talk, and small models take a casual tone for it."""
    long = len(terms(text)) > (7 if script(text) in ("Latin", "Cyrillic") else 14)
    return [label for label in (*get_args(NotAFact), *get_args(FactType)) if not (long and label == "small_talk")]
