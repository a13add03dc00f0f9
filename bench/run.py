"""Build each benchmark with Heddle and its peers, check the results, and print the ratios."""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from cases import Case, find_cases
from measure import BenchmarkError, Runner, Timing

COMPILERS = ["gcc", "polly"]
PEERS = [*COMPILERS, "blas", "bandwidth", "cache"]
COLUMNS = [*PEERS, "base"]
# A smaller difference between two times does not count as a loss.
NOISE_SECONDS = 1e-3

Results = dict[str, dict[str, Timing]]


def rate(timing: Timing) -> float:
    return (timing.work or timing.bytes) / timing.seconds


def find_ratios(case: Case, results: Results) -> dict[str, float]:
    timings = results[case.name]
    own = timings["heddle"]
    ratios = {tool: timings[tool].seconds / own.seconds for tool in PEERS if tool in timings}
    if "cache" in timings:
        ratios["cache"] = rate(own) / rate(timings["cache"])
    if case.base in results:
        ratios["base"] = rate(own) / rate(results[case.base]["heddle"])
    return ratios


def format_row(name: str, seconds: float, ratios: dict[str, float]) -> str:
    cells = {
        column: f"{ratio:.2f}x" if column in COMPILERS else f"{ratio:.0%}"
        for column, ratio in ratios.items()
    }
    return f"{name:28}{seconds * 1e3:9.2f}" + "".join(f"{cells.get(c, ''):>10}" for c in COLUMNS)


def print_gains(results: Results) -> None:
    gains, losses = {}, []
    for name, timings in results.items():
        own = timings["heddle"].seconds
        times = [timings[tool].seconds for tool in COMPILERS if tool in timings]
        if times and "@" not in name:
            gains[name] = min(times) / own
            if gains[name] < 0.95 and own - min(times) > NOISE_SECONDS:
                losses.append(name)
    if gains:
        worst = min(gains, key=lambda name: gains[name])
        mean = statistics.geometric_mean(gains.values())
        print(
            f"Over the better compiler: geometric mean {mean:.2f}x of {len(gains)} cases,", end=""
        )
        print(f" least {gains[worst]:.2f}x ({worst})")
        print(f"Below 0.95x of it: {', '.join(losses) or 'none'}")


def print_build_times(results: Results) -> None:
    names = {timings["heddle"].build_seconds: name for name, timings in results.items()}
    if names:
        print(
            f"Processor time to build a program: median {statistics.median(names):.1f} s,", end=""
        )
        print(f" most {max(names):.1f} s ({names[max(names)]})")


def run_cases(runner: Runner, cases: list[Case]) -> bool:
    print(f"{'case':28}{'ms':>9}" + "".join(f"{column:>10}" for column in COLUMNS))
    results: Results = {}
    for case in cases:
        try:
            results[case.name] = runner.measure(case)
        except BenchmarkError as error:
            print(f"{case.name:28}FAILED: {error}", flush=True)
            continue
        seconds = results[case.name]["heddle"].seconds
        print(format_row(case.name, seconds, find_ratios(case, results)), flush=True)
    print()
    print_gains(results)
    print_build_times(results)
    records = {
        name: {tool: asdict(timing) for tool, timing in timings.items()}
        for name, timings in results.items()
    }
    (runner.folder / "results.json").write_text(json.dumps(records, indent=1))
    return len(results) == len(cases)


def build_cases(runner: Runner, cases: list[Case]) -> bool:
    try:
        for case in cases:
            runner.build_all(case)
    except BenchmarkError as error:
        print(error, file=sys.stderr)
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="run only these cases, such as 'dgemm-*'")
    parser.add_argument("--heddle", default="heddle", help="the program to measure")
    parser.add_argument("--flags", default="-O2", help="its options (default: %(default)s)")
    parser.add_argument("--peers", default=",".join(PEERS), help="default: %(default)s")
    parser.add_argument("--folder", type=Path, help="keep the work here, and resume what it holds")
    parser.add_argument("--build-only", action="store_true", help="time nothing yet")
    parser.add_argument("--list", action="store_true", help="print the names of the cases")
    arguments = parser.parse_args()
    cases = find_cases(arguments.patterns)
    peers = arguments.peers.split(",")
    if not cases:
        parser.error("no case matches; --list prints their names")
    if unknown := set(peers) - set(PEERS):
        parser.error(f"unknown peer: {', '.join(sorted(unknown))}")
    if arguments.list:
        print("\n".join(case.name for case in cases))
        return 0
    if not shutil.which(arguments.heddle):
        parser.error(f"cannot run {arguments.heddle}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.folder or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        runner = Runner([arguments.heddle, "cc", *arguments.flags.split()], peers, folder)
        return 0 if (build_cases if arguments.build_only else run_cases)(runner, cases) else 1


if __name__ == "__main__":
    sys.exit(main())
