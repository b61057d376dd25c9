"""All benchmarks: `./run bench [NAME ...]`. Those that judge quality need `--model` and `--base-url`."""

import argparse
import importlib
import os
import sys
from pathlib import Path
from types import ModuleType

SPEED = ("hooks", "scale", "health")
JUDGEMENT = ("dev", "tuning", "fresh", "rehearsal")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(SPEED + JUDGEMENT)} (default: all that can run)")
    parser.add_argument("--model", help="the model's name at the endpoint")
    parser.add_argument("--base-url", help="of an OpenAI-compatible endpoint")
    parser.add_argument("--transcripts", type=Path, metavar="FILE", help="instead, show what is proposed for these")
    parser.add_argument("--skills", type=Path, metavar="FILE", help="instead, find broken references in these")
    args = parser.parse_args()
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    names = args.names or ([] if args.transcripts or args.skills else [*SPEED, *JUDGEMENT * bool(args.model)])
    if unknown := set(names) - {*SPEED, *JUDGEMENT}:
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    if (args.transcripts or set(names) & set(JUDGEMENT)) and not (args.model and args.base_url):
        parser.error("that needs --model and --base-url")

    def module(name: str) -> ModuleType:
        return importlib.import_module(f"evals.benchmarks.{name}")

    over = False
    for name in names:
        if name in SPEED:
            for what, measured, limit in module(name).measure():
                over |= measured > limit
                print(f"{what:64} {measured:7.2f}  limit {limit:g}{'  OVER' * (measured > limit)}", flush=True)
        elif name == "rehearsal":
            module(name).run(args.base_url, args.model)
        else:
            path = Path(__file__).parents[1] / "scenarios" / f"{name}.jsonl"
            module("scenarios").run(path, args.base_url, args.model)
    if args.transcripts:
        module("transcripts").run(args.transcripts, args.base_url, args.model)
    if args.skills:
        module("references").run(args.skills)
    return int(over)


sys.exit(main())
