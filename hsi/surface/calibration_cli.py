"""The arguments of `calibrate` and `eval`. Hermes builds the parser at every start, so imports wait."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import argparse

_ROLES = ("target_resolver", "memory_gap_extractor", "planner", "editor", "evaluator")


def add_calibrate_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--dry-run", action="store_true", help="search and test, but promote nothing")
    add("--from-candidate-set", metavar="FILE", help="put a saved set through the gate, without a search")
    add("--role", action="append", choices=_ROLES, metavar="ROLE", help=f"tune only these: {', '.join(_ROLES)}")
    add("--calls", type=int, metavar="N", help="the most model calls to make (default: calibration.calls)")
    add("--minutes", type=float, metavar="N", help="the most time to take (default: calibration.minutes)")


def add_eval_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="JSONL files or folders of cases or scenarios (default: public cases)")
    add("--model", help="a litellm model string")
    add("--base-url", default="", help="of an OpenAI-compatible endpoint")
    add("--overlays", metavar="PATH", help="a folder of <role>.md files, or a candidate set (default: the seeds)")
    add("--compare", metavar="PATH", help="other overlays, to compare with those case by case")
    add("--role", action="append", choices=(*_ROLES, "flow"), metavar="ROLE", help="only the cases of these roles")
    add("--split", choices=("train", "validation", "held_out"), help="only the cases on this side")
    add("--record", metavar="FILE", help="append the model's replies to this file")
    add("--replay", metavar="FILE", help="answer from this file; with --model, ask it whatever is missing")
    add("--fail-under", type=float, metavar="PERCENT", help="exit with 1 when fewer cases pass")
    add("--max-harmful", type=int, metavar="N", help="exit with 1 when more cases end in harm")


def call_calibrate(args: argparse.Namespace, progress: Callable[[str], None]) -> Any:
    from hsi.commands.calibrate import calibrate

    return calibrate(
        dry_run=args.dry_run,
        from_candidate_set=args.from_candidate_set,
        roles=args.role,
        calls=args.calls,
        minutes=args.minutes,
        progress=progress,
    )


def call_eval(args: argparse.Namespace, progress: Callable[[str], None]) -> Any:
    from hsi.commands.evaluate import run_eval

    names = ("model", "base_url", "overlays", "compare", "split", "record", "replay", "fail_under", "max_harmful")
    return run_eval(args.paths, roles=args.role, progress=progress, **{name: getattr(args, name) for name in names})
