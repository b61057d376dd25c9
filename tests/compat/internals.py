"""What these tests need from behind the public names. When one of them moves, only this file changes."""

import hsi
from hsi.compat import lesson_of, message_id
from hsi.domain.episode import Episode
from hsi.domain.finding import Finding
from hsi.domain.knowledge import Note
from hsi.domain.overlay import overlay_hash
from hsi.domain.session import Event
from hsi.domain.settings import Settings
from hsi.host.sample import add_chat, build_home
from hsi.observe.journal import read_events
from hsi.sources.failures import signature as failure_signature
from hsi.store.ledger import Ledger
from hsi.surface.agent_tools import TOOLS
from hsi.surface.cli import add_arguments, main

__all__ = [
    "TOOLS",
    "Episode",
    "Ledger",
    "Settings",
    "add_arguments",
    "add_chat",
    "build_home",
    "main",
    "read_events",
]

FORMATS = {
    "evaluator/active-prompts.json": "hsi.store.overlays:ActiveSet",
    "evaluator/prompt-candidate-sets/*.json": "hsi.store.candidates:CandidateSet",
    "evidence/reviewed.json": "hsi.store.reviewed:Reviewed",
    "ledgers/calibrations.jsonl": "hsi.store.candidates:CalibrationLine",
    "ledgers/episodes.jsonl": "hsi.domain.episode:Episode",
    "ledgers/health-dates.json": "hsi.store.health:Dates",
    "ledgers/health.json": "hsi.store.health:Health",
    "ledgers/intent.json": "hsi.domain.episode:Episode",
    "ledgers/notes.json": "hsi.store.notes:_Notes",
    "ledgers/outcomes.json": "hsi.store.outcomes:Outcomes",
    "ledgers/runs*.jsonl": "hsi.store.runs:RunLine",
    "ledgers/verdicts.json": "hsi.reporting.changes:_Verdicts",
    "runs/*-calibrate.json": "hsi.commands.calibrate_results:CalibrateArtifact",
    "runs/*-improve.json": "hsi.commands.results:ImproveArtifact",
}


def _call(tool, args, output="", failed=True):
    return Event("tool", output, tool=tool, args=args, failed=failed)


def _lesson(evidence, decision):
    return lesson_of(hsi.Evidence.model_validate(evidence), hsi.Decision.model_validate(decision))


# Each takes the plain arguments that `frozen/hashes.jsonl` holds.
HASHES = {
    "message_id": message_id,
    "note_id": lambda fields: Note(**fields).id,
    "failure_signature": lambda *call: failure_signature(_call(*call)),
    "lesson_of": _lesson,
    "finding_id": lambda fields: Finding(**fields).id,
    "overlay_hash": overlay_hash,
    "side": hsi.side,
}


def is_untouched(script):
    from hsi.host.cron import schedule  # here, as 0.1.0 has it elsewhere and `freeze.py` imports this file

    return schedule.is_untouched(script)


def results_of_hsi_alone():
    from hsi.commands.evaluate import EvalResult
    from hsi.surface.demo import DemoResult

    return {"eval": EvalResult, "demo": DemoResult}
