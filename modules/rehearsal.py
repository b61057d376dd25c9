"""Rehearses a patch before it is written. Nothing is executed."""

from collections.abc import Sequence
from typing import Any

import dspy

from hsi.domain.change import Edit
from hsi.domain.decision import Proposal
from hsi.domain.evidence import Failure
from hsi.domain.rehearsal import Rehearsal, Use
from hsi.modules.predict import asking, redacted
from hsi.text import shell
from hsi.text.markdown import first_body_line, section

SHOWN_CHARS = 4000
MAX_STEPS = 3  # that the stand-in may take to reach the step in question


class NextCommand(dspy.Signature):
    """You are an assistant that does a job in a shell by following a skill's instructions, one step at a time. Give the one command that you run next: the skill's first command that has not been run yet. Copy it from the skill, and fill in its placeholders from the request."""  # noqa: E501

    skill: list[str] = dspy.InputField()
    request: str = dspy.InputField()
    already_run: list[str] = dspy.InputField()
    command: str = dspy.OutputField()


class Rehearser:
    """The stand-in is no part of the program, so no optimiser ever tunes it. It never sees the recovery."""

    def __init__(self, lm: dspy.BaseLM | None = None) -> None:
        self._predict, self._lm = dspy.Predict(NextCommand), lm

    def rehearse(self, proposal: Proposal, uses: Sequence[Use] = ()) -> Rehearsal:
        """`uses` are earlier moments at which the skill worked."""
        failure, change, match = proposal.evidence.failure, proposal.change, proposal.decision.match
        if not (failure and failure.recovery and change and change.kind == "patch" and match and match.states_command):
            return Rehearsal(verdict="not_rehearsable", summary="no failed step of the skill with one that then worked")
        ran = [step for command in proposal.evidence.worked for step in shell.chained(command)]
        if failure.tool != "terminal" or (ran and failure.recovery not in ran):
            return Rehearsal(verdict="not_rehearsable", summary="the step is not a shell command")
        if failure.prerequisite and not any(_states(edit.after or "", failure.recovery) for edit in change.edits):
            return Rehearsal(verdict="not_rehearsable", summary="the skill's command stays as it is")
        edit = next((edit for edit in change.edits if edit.file == match.file), change.edits[0])
        moment = Use(request=failure.request, steps_before=failure.steps_before, worked=failure.recovery)
        old, new = (self._reach(text or "", match.line, moment, failure) for text in (edit.before, edit.after))
        tried: dict[str, Any] = {"with_old": old, "with_new": new}
        if not _leads_to(new, failure.recovery, edit.after or ""):
            if not any(_about(command, failure) for command in (old, new)):
                return Rehearsal(verdict="not_rehearsable", summary="the stand-in never reached that step", **tried)
            summary = f"the agent would run `{new}`, not `{failure.recovery}`"
            return Rehearsal(verdict="failed", summary=summary, **tried)
        uses = [use for use in uses if _states(edit.before or "", use.worked)]
        uses = [use for use in uses if not shell.fits(match.stated, use.worked)]  # that step is meant to change
        if harmed := next((use for use in uses if self._got_worse(edit, use)), None):
            return Rehearsal(verdict="failed", summary=f"the agent would no longer run `{harmed.worked}`", **tried)
        summary = f"with the old skill the agent would run `{old}`; with the new one, `{new}`"
        return Rehearsal(verdict="passed", summary=summary, earlier_uses=len(uses), **tried)

    def _got_worse(self, edit: Edit, use: Use) -> bool:
        def right(text: str) -> bool:
            return _leads_to(self._next(text, 0, use), use.worked, text)

        return not right(edit.after or "") and right(edit.before or "")

    def _reach(self, text: str, line: int, moment: Use, failure: Failure) -> str:
        """A chat may have skipped the skill's earlier steps. The stand-in is allowed to take them first."""
        command = ""
        for _ in range(MAX_STEPS):
            command = self._next(text, line, moment)
            earlier = [stated for at, stated in shell.commands_in(text) if at < line]
            if (
                _about(command, failure)
                or command in moment.steps_before
                or not any(shell.fits(s, command) for s in earlier)
            ):
                break
            moment = moment.model_copy(update={"steps_before": (*moment.steps_before, command)})
        return command

    def _next(self, text: str, line: int, moment: Use) -> str:
        about = " ".join([moment.request, *moment.steps_before[-1:]])
        lines = section(text, first_body_line(text), about, SHOWN_CHARS, line)
        done = list(moment.steps_before) or ["(nothing yet)"]
        inputs = redacted({"skill": list(lines.values()), "request": moment.request, "already_run": done})
        # Out of the trace, where DSPy's optimisers would look for this predictor in the program.
        with asking("rehearsal", "editor"), dspy.context(lm=self._lm or dspy.settings.lm, trace=[]):
            answer = self._predict(**inputs)
        quoted = next(
            (command for _, command in shell.commands_in(answer.command)), None
        )  # in a whole line of the skill
        return " ".join((quoted or answer.command.strip("` \n")).split())


def _about(command: str, failure: Failure) -> bool:
    return shell.shape(command) in (shell.shape(failure.command), shell.shape(failure.recovery))


def _states(skill: str, command: str) -> bool:
    return any(shell.fits(stated, command) for _, stated in shell.commands_in(skill))


def _leads_to(command: str, worked: str, skill: str) -> bool:
    """Placeholders match anything, whether the stand-in left them as they were or filled them in differently."""
    if shell.fits(command, worked) and shell.shape(shell.without_placeholders(command)) == shell.shape(worked):
        return True
    return any(shell.fits(stated, command) and shell.fits(stated, worked) for _, stated in shell.commands_in(skill))
