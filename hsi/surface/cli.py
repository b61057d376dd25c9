"""The command line, as `hermes self-improvement ...` and as `hsi ...`.

Hermes builds this parser at every start, so a command's own imports wait until it runs.
"""

from __future__ import annotations

import contextlib
import json
import sys
from typing import TYPE_CHECKING, Any

from hsi.surface.calibration_cli import add_calibrate_arguments, add_eval_arguments

if TYPE_CHECKING:
    import argparse

_SINCE: dict[str, Any] = {"type": float, "metavar": "N"}


def add_arguments(parser: argparse.ArgumentParser, standalone: bool = False) -> None:
    commands = parser.add_subparsers(dest="hsi_command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
        if name in ("status", "report", "improve", "calibrate"):
            kept = "the warnings" if name == "status" else "a few lines and a path"
            added.add_argument("--brief", action="store_true", help=f"print only {kept}, as the cron jobs do")
        return added

    setup = command("setup", "Seed the overlays and check this Hermes")
    setup.add_argument("--check", action="store_true", help="write nothing")
    setup.add_argument("--install", action="store_true", help="also install DSPy for Hermes, if it is missing")
    setup.add_argument("--schedule", action="store_true", help="also create the cron jobs that run it unattended")
    setup.add_argument(
        "--deliver", metavar="TARGET", help="with --schedule: send the digest to telegram, telegram:CHAT_ID or the like"
    )
    setup.add_argument("--unschedule", action="store_true", help="remove those jobs, and do nothing else")
    command("status", "Show whether the loop is working")
    report = command("report", "Show what was learned, and from what")
    report.add_argument("--since-hours", **_SINCE, default=24, help="the period to cover (default: 24)")
    report.add_argument("--html", metavar="FILE", help="also write it as one self-contained page")
    report.add_argument("--digest", action="store_true", help="print one chat message, or nothing if there is no news")
    improve = command("improve", "Learn from past chats, and fix skills and memory")
    improve.add_argument("--dry-run", action="store_true", help="show the changes and make none")
    improve.add_argument("--since-hours", **_SINCE, help="how far back to look (default: 30 days)")
    improve.add_argument("--from-run", metavar="FILE", help="apply exactly what this dry run previewed, with no model")
    improve.add_argument(
        "--history",
        nargs="+",
        action="extend",
        metavar="FILE",
        help="also learn from these OpenAI messages, session exports or trajectories, each chat once",
    )
    improve.add_argument("--own-prompts", action="store_true", help="you typed the prompts in those trajectories")
    calibrate = command("calibrate", "Tune the prompt overlays on your own outcomes")
    add_calibrate_arguments(calibrate)
    calibrate.add_argument("--scheduled", action="store_true", help="end within cron's time limit for a script")
    if not standalone:
        return
    add_eval_arguments(command("eval", "Score overlays on cases or scenarios, with any model and no Hermes"))
    demo = command("demo", "Watch it work on a sample Hermes home in a temporary folder")
    demo.add_argument("--model", help="a litellm model string (default: replay recorded replies)")
    demo.add_argument("--base-url", default="", help="of an OpenAI-compatible endpoint")
    demo.add_argument("--record", metavar="FILE", help="also record the model's replies to this file")
    demo.add_argument("--html", metavar="FILE", help="also write its report as one self-contained page")
    demo.add_argument("--home", metavar="FOLDER", help="keep the sample home in this new folder, to see the dashboard")


def run(args: argparse.Namespace) -> int:
    """The exit status: 0 done, 1 failed, 2 wrong usage or settings."""
    from hsi.domain.errors import HsiError
    from hsi.surface import dispatch, terminal

    try:
        # Libraries print. With --json, stdout is ours alone.
        with contextlib.redirect_stdout(sys.stderr), terminal.progress() as progress:
            result = dispatch.call(args, progress)
    except HsiError as error:
        return _fail(args, str(error), error.exit_status)
    except OSError as error:
        return _fail(args, f"{error.strerror or error}" + (f": {error.filename}" if error.filename else ""), 1)
    except KeyboardInterrupt:
        return _fail(args, "interrupted", 1)
    if args.json:
        print(result.model_dump_json())
    else:
        terminal.show(result, getattr(args, "brief", False))
    if message := getattr(result, "error", ""):
        print(f"error: {message}", file=sys.stderr)
    return int(result.status == "failed")


def _fail(args: argparse.Namespace, message: str, status: int) -> int:
    if args.json:
        print(json.dumps({"status": "failed", "error": message}))
    print(f"error: {message}", file=sys.stderr)
    return status


def main(argv: list[str] | None = None) -> int:
    import argparse

    parser = argparse.ArgumentParser(prog="hsi", description="Correct your Hermes agent once, and see that it stuck.")
    add_arguments(parser, standalone=True)
    args = parser.parse_args(argv)
    from hsi.host.runtime import load_credentials

    if args.hsi_command in ("improve", "calibrate"):
        load_credentials()
    return run(args)
