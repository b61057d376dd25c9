"""All benchmarks: `./run bench [NAME ...]`. Those that judge quality need `--model` and `--base-url`."""

import argparse
import importlib
import os
import sys
from pathlib import Path
from types import ModuleType

SPEED = ("hooks", "scale", "heavy", "health", "secrets")
JUDGEMENT = ("dev", "tuning", "fresh", "rehearsal", "later")
NO_MODEL = (*SPEED, "gate")
FROM_FILE = ("scenarios", "recall", "descriptions")
NAMES = (*NO_MODEL, *JUDGEMENT, *FROM_FILE, "taste", "overlays")


def setting(given: str) -> tuple[str, str]:
    key, value = given.split("=", 1)
    return key, value


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(NAMES)} (default: all that can run)")
    parser.add_argument("--model", help="the model's name at the endpoint")
    parser.add_argument("--base-url", help="of an OpenAI-compatible endpoint")
    parser.add_argument("--transcripts", type=Path, metavar="FILE", help="instead, show what is proposed for these")
    parser.add_argument("--skills", type=Path, metavar="FILE", help="instead, find broken references in these")
    add = parser.add_argument_group("scenarios, dev, tuning, fresh, taste, recall and descriptions").add_argument
    add("--file", type=Path, help="the JSONL file that `scenarios`, `recall` or `descriptions` reads")
    add("--reviewer", choices=("hsi", "hermes"), default="hsi", help="hermes: its own review, after every chat")
    add("--only", type=lambda ids: ids.split(","), default=[], metavar="ID,...", help="play only these")
    add("--jobs", type=int, default=1, metavar="N", help="how many to play side by side (default: 1)")
    add("--out", type=Path, metavar="DIR", help="write each one's checks, diff and proposals here")
    add("--context-length", type=int, default=128_000, metavar="N", help="the model's window (default: 128000)")
    add("--setting", type=setting, nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="budget.calls=9")
    add("--chats-a-week", type=int, default=7, metavar="N", help="of each user of `taste` (default: 7)")
    parser.add_argument("--write", action="store_true", help="for `overlays`: update overlays/ if the result wins")
    args = parser.parse_args()
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    names = args.names or ["scenarios"] * bool(args.file)
    names = names or ([] if args.transcripts or args.skills else [*NO_MODEL, *JUDGEMENT * bool(args.model)])
    if unknown := set(names) - set(NAMES):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    if (args.transcripts or set(names) - set(NO_MODEL)) and not (args.model and args.base_url):
        parser.error("that needs --model and --base-url")
    if set(FROM_FILE) & set(names) and not (args.file and args.file.is_file()):
        parser.error("that needs --file, naming a file that exists")
    if min(args.jobs, args.chats_a_week) < 1:
        parser.error("--jobs and --chats-a-week must be at least 1")

    def module(name: str) -> ModuleType:
        return importlib.import_module(f"evals.benchmarks.{name}")

    over = False
    for name in names:
        if name in SPEED:
            for what, measured, limit in module(name).measure():
                over |= measured > limit
                print(f"{what:64} {measured:7.2f}  limit {limit:g}{'  OVER' * (measured > limit)}", flush=True)
        elif name == "gate":
            over |= not module(name).run()
        elif name == "overlays":
            over |= not module(name).run(args.base_url, args.model, dict(args.setting), args.write, args.out)
        elif name == "rehearsal":
            module(name).run(args.base_url, args.model)
        elif name == "later":
            over |= not module(name).run(args.base_url, args.model)
        elif name == "descriptions":
            over |= not module(name).run(args.file, args.base_url, args.model, args.out)
        elif name == "recall":
            options = (args.context_length, dict(args.setting), args.reviewer)
            setup = module("scenarios").Setup(args.base_url, args.model, *options)
            over |= not module(name).run(args.file, setup, args.out)
        elif name == "taste":
            setup = module("scenarios").Setup(args.base_url, args.model, args.context_length, dict(args.setting))
            over |= not module(name).run(setup, args.only, args.out, args.chats_a_week)
        else:
            path = args.file if name == "scenarios" else Path(__file__).parents[1] / "scenarios" / f"{name}.jsonl"
            bench = module("scenarios")
            setup = bench.Setup(args.base_url, args.model, args.context_length, dict(args.setting), args.reviewer)
            over |= not bench.run(path, setup, args.only, args.jobs, args.out)
    if args.transcripts:
        module("transcripts").run(args.transcripts, args.base_url, args.model)
    if args.skills:
        module("references").run(args.skills)
    return int(over)


sys.exit(main())
