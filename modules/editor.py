import dspy

from hsi.domain.change import Change
from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge, Store
from hsi.domain.upkeep import exact_change
from hsi.modules.adapter import render_inputs
from hsi.modules.brief import brief
from hsi.modules.predict import RolePredict
from hsi.modules.tasks import library, memory
from hsi.modules.tasks.patch import describe_task, patch_task
from hsi.modules.tasks.task import Task
from hsi.signatures.editor import WriteChange

_TIGHT = 400  # with more room than a note may take, the figure would only distract


class Editor(dspy.Module):
    """Turns a decision into a `Change`. The model writes the new words; code finds and keeps the old ones."""

    def __init__(self, overlay: str, context_chars: int = 4000) -> None:
        super().__init__()
        self.predict = RolePredict("editor", WriteChange, overlay)
        self.context_chars = context_chars

    def forward(
        self, evidence: Evidence, knowledge: Knowledge, decision: Decision, feedback: str = ""
    ) -> dspy.Prediction:
        """Returns `change` and `prompt_chars`, which is 0 when the change needs no new words and so no model."""
        task = self._task(evidence, knowledge, decision)
        if isinstance(task, Change):
            return dspy.Prediction(change=task, prompt_chars=0)
        return self._ask(task, brief(evidence, decision.fact), feedback)

    def make_room(self, change: Change, store: Store, knowledge: Knowledge) -> Change:
        return self._ask(memory.compaction_task(change, store, knowledge), {}, "").change

    def _ask(self, task: Task, evidence: dict[str, str], feedback: str) -> dspy.Prediction:
        inputs = {
            "current": task.current,
            "evidence": evidence,
            "room": f"{task.room} characters" if task.room is not None and 0 < task.room < _TIGHT else "",
            "task": task.instruction,
            "feedback": feedback,
        }
        answer = self.predict(**inputs, narrow=dict.fromkeys(WriteChange.output_fields) | task.outputs)
        return dspy.Prediction(change=task.build(answer), prompt_chars=len(render_inputs(inputs)))

    def _task(self, evidence: Evidence, knowledge: Knowledge, decision: Decision) -> Task | Change:
        fact, skill = decision.fact, knowledge.skill(decision.skill)
        if exact := exact_change(decision, evidence, knowledge):
            return exact
        if skill and decision.operation == "describe":
            return describe_task(skill, evidence)
        if decision.action == "create_skill":
            return library.create_task(evidence)
        if skill:
            if decision.action == "archive_skill":
                return library.archive(skill)
            if source := knowledge.skill(decision.source):
                return library.merge(skill, source, knowledge)
            if decision.operation in ("memory_to_skill", "steps"):
                return library.adopt_steps(evidence, skill)
            return patch_task(decision, evidence, skill, self.context_chars)
        if decision.operation == "move" and evidence.note and fact and fact.store:
            return memory.move(evidence.note, fact.store, knowledge)
        if decision.operation == "deduplicate" and fact and fact.related:
            return memory.remove(fact.related)
        return memory.memory_task(fact, evidence, knowledge)
