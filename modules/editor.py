import dspy

from hsi.domain.decision import Decision
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import Knowledge
from hsi.modules.adapter import render_inputs
from hsi.modules.brief import brief
from hsi.modules.predict import RolePredict
from hsi.modules.tasks.memory import memory_task
from hsi.modules.tasks.patch import patch_task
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
        """Returns `change` and `prompt_chars`."""
        task = self._task(evidence, knowledge, decision)
        inputs = {
            "current": task.current,
            "evidence": brief(evidence, decision.fact),
            "room": f"{task.room} characters" if task.room is not None and 0 < task.room < _TIGHT else "",
            "task": task.instruction,
            "feedback": feedback,
        }
        answer = self.predict(**inputs, narrow=dict.fromkeys(WriteChange.output_fields) | task.outputs)
        return dspy.Prediction(change=task.build(answer), prompt_chars=len(render_inputs(inputs)))

    def _task(self, evidence: Evidence, knowledge: Knowledge, decision: Decision) -> Task:
        if skill := knowledge.skill(decision.skill):
            return patch_task(decision, evidence, skill, self.context_chars)
        return memory_task(decision.fact, decision.fact.text if decision.fact else evidence.summary, knowledge)
