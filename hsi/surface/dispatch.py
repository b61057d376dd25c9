"""From parsed arguments to the command's function, importing only that one."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from hsi.surface.calibration_cli import call_calibrate, call_eval


def call(args: Namespace, progress: Callable[[str], None]) -> Any:
    match args.hsi_command:
        case "setup":
            from hsi.commands.setup import setup

            return setup(
                check=args.check,
                schedule=args.schedule,
                deliver=args.deliver,
                install=args.install,
                unschedule=args.unschedule,
                progress=progress,
            )
        case "status":
            from hsi.commands.status import status

            return status()
        case "report":
            from hsi.commands.digest import digest
            from hsi.commands.report import report
            from hsi.reporting.views.files import published

            result = published(report(since_hours=args.since_hours), args.html)
            return digest(result) if args.digest else result
        case "improve":
            from hsi.commands.improve import improve

            return improve(
                dry_run=args.dry_run,
                since_hours=args.since_hours,
                from_run=args.from_run,
                history=args.history,
                own_prompts=args.own_prompts,
                progress=progress,
            )
        case "calibrate":
            if args.scheduled:
                from hsi.host.cron.schedule import script_minutes
                from hsi.host.settings import load_settings

                wanted = load_settings().calibration.minutes if args.minutes is None else args.minutes
                args.minutes = min(wanted, script_minutes())
            return call_calibrate(args, progress)
        case "eval":
            return call_eval(args, progress)
        case _:
            from hsi.surface.demo import demo

            return demo(args.model, args.base_url, args.record, progress, html=args.html, keep=args.home)
