#!/usr/bin/env python3
"""Compare Heddle with cc on generated loop programs, and reduce each failure to a small file."""

import argparse
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from loopfuzz.draw import Draw
from loopfuzz.generate import FORMS, generate
from loopfuzz.reduce import reduce_failure
from loopfuzz.source import file_text
from loopfuzz.trial import TARGETS, Trial, is_available


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heddle", type=Path, default=os.environ.get("HEDDLE", "build/heddle"))
    parser.add_argument("--seed", type=int, default=0, help="the first program's seed")
    parser.add_argument("--count", type=int, default=100, help="how many programs")
    parser.add_argument("--batch", type=int, default=10, help="programs in one file")
    parser.add_argument("--targets", default="cpu,standin", help=f"some of {','.join(TARGETS)}")
    parser.add_argument("--form", choices=FORMS, help="only programs of this form")
    parser.add_argument("--flags", default="", help="for Heddle, such as --flags=--fp=strict")
    parser.add_argument("--failures", type=Path, default="fuzz-failures", help="where they go")
    parser.add_argument("--reduce", type=float, default=60, help="seconds to spend on each")
    parser.add_argument("--timeout", type=int, default=100, help="seconds for a build or a run")
    parser.add_argument("--accelerated", type=float, default=0, help="the least share that must be")
    parser.add_argument("--print", action="store_true", help="only print the programs")
    parser.add_argument("--verbose", action="store_true", help="name those left as they were")
    return parser.parse_args()


def run_programs(options: argparse.Namespace, trial: Trial) -> Counter[str]:
    counts: Counter[str] = Counter()
    seeds = range(options.seed, options.seed + options.count)
    for start in range(0, len(seeds), options.batch):
        batch = seeds[start : start + options.batch]
        draws = [Draw.from_seed(seed) for seed in batch]
        outcomes = trial.run([generate(draw, options.form) for draw in draws])
        for seed, draw, outcome in zip(batch, draws, outcomes, strict=True):
            counts["accelerated"] += outcome.is_accelerated
            counts["failed" if outcome.failure else "passed"] += 1
            if outcome.failure:
                program, failure = reduce_failure(
                    trial, draw.made, options.form, outcome.failure, options.reduce
                )
                options.failures.mkdir(parents=True, exist_ok=True)
                path = options.failures / f"seed_{seed}.c"
                summary = f"{failure.target} {' '.join(trial.flags)}: {failure.detail}"
                heading = "".join(f"// {line}\n" for line in summary.splitlines())
                path.write_text(heading + file_text([program])[0])
                print(f"{path}: {summary}", flush=True)
            elif options.verbose and not outcome.is_accelerated:
                print(f"seed {seed} was not accelerated", flush=True)
    return counts


def main() -> int:
    options = parse_arguments()
    if options.print:
        seeds = range(options.seed, options.seed + options.count)
        print(file_text([generate(Draw.from_seed(seed), options.form) for seed in seeds])[0])
        return 0
    heddle = options.heddle.resolve()
    targets = []
    for name in options.targets.split(","):
        if is_available(name, heddle):
            targets.append(name)
        else:
            print(f"{name}: skipped, since this machine cannot run it")
    if not targets:
        return 77
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(heddle, options.flags.split(), targets, Path(folder), options.timeout)
        counts = run_programs(options, trial)
    print(f"{counts['accelerated']} of {options.count} programs were accelerated")
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    is_enough = counts["accelerated"] >= options.accelerated * options.count
    return 0 if is_enough and not counts["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
