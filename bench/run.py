"""Build each benchmark with Heddle and its peers, check the results, and print the ratios.

A program in bench/programs lists its cases in comments: `// case: NAME FLAGS...`.
"""

import argparse
import fnmatch
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
NATIVE = ["-O3", "-march=native"]
POLLY = ["-mllvm", "-polly", "-mllvm", "-polly-parallel", "-mllvm", "-polly-vectorizer=stripmine"]
PEERS = ["gcc", "polly", "blas", "bandwidth"]
RUN_SECONDS = 120


@dataclass(frozen=True)
class Case:
    name: str
    source: Path
    flags: list[str]

    @property
    def has_blas(self) -> bool:
        return "#ifdef BLAS" in self.source.read_text()


@dataclass(frozen=True)
class Timing:
    seconds: float
    moved_bytes: float


class BenchmarkError(Exception):
    """A program did not build, did not finish, or gave a wrong result."""


def find_cases(patterns: list[str]) -> list[Case]:
    cases = []
    for source in sorted((BENCH / "programs").glob("*.c")):
        for line in re.findall(r"^// case: (.*)$", source.read_text(), re.MULTILINE):
            name, *flags = line.split()
            cases.append(Case(name, source, flags))
    return [
        case
        for case in cases
        if not patterns or any(fnmatch.fnmatch(case.name, pattern) for pattern in patterns)
    ]


def execute(command: list[str], variables: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(
            command,
            env=os.environ | (variables or {}),
            capture_output=True,
            text=True,
            timeout=RUN_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BenchmarkError(str(error)) from error
    if done.returncode != 0:
        reason = done.stderr.strip() or f"exit status {done.returncode}"
        raise BenchmarkError(f"{Path(command[0]).name}: {reason}")
    return done.stdout


def blas_variables() -> dict[str, str]:
    """OpenBLAS falls back to old kernels on a processor model that it does not know."""
    features = Path("/proc/cpuinfo").read_text().split()
    if "avx512bw" in features:
        return {"OPENBLAS_CORETYPE": "SkylakeX"}
    return {"OPENBLAS_CORETYPE": "Haswell"} if "avx2" in features else {}


class Runner:
    def __init__(self, heddle: list[str], peers: list[str], folder: Path) -> None:
        self.peers = peers
        self.folder = folder
        self.harness = folder / "bench.o"
        self.compilers = {
            "heddle": heddle,
            "gcc": ["gcc", *NATIVE],
            "polly": ["clang-19", *NATIVE, *POLLY],
            "blas": ["gcc", *NATIVE, "-DBLAS"],
            "bandwidth": ["gcc", *NATIVE, "-fopenmp"],
        }
        execute(["gcc", "-O2", "-c", str(BENCH / "bench.c"), "-o", str(self.harness)])

    def time(self, tool: str, case: Case, variables: dict[str, str]) -> Timing:
        program = self.folder / tool
        libraries = {"polly": ["-lgomp"], "blas": ["-lopenblas"]}.get(tool, [])
        inputs = [f"-I{BENCH}", *case.flags, str(case.source), str(self.harness)]
        execute([*self.compilers[tool], *inputs, *libraries, "-lm", "-o", str(program)])
        if tool == "blas":
            variables = variables | blas_variables()
        record = json.loads(execute([str(program)], variables))
        return Timing(record["seconds"], record["bytes"])

    def measure(self, case: Case) -> dict[str, float]:
        """The seconds of each tool. The first peer's results are what the others must give."""
        tools = [tool for tool in ("gcc", "polly", "blas") if tool in self.peers]
        tools = [tool for tool in tools if tool != "blas" or case.has_blas] or ["gcc"]
        results = str(self.folder / "results")
        timings: dict[str, Timing] = {tools[0]: self.time(tools[0], case, {"BENCH_SAVE": results})}
        for tool in [*tools[1:], "heddle"]:
            timings[tool] = self.time(tool, case, {"BENCH_EXPECT": results})
        moved = timings["heddle"].moved_bytes
        if moved > 0 and "bandwidth" in self.peers:
            stream = Case("bandwidth", BENCH / "bandwidth.c", [f"-DSIZE={moved:.0f}"])
            timings["bandwidth"] = self.time("bandwidth", stream, {})
        return {tool: timing.seconds for tool, timing in timings.items()}


def format_row(name: str, seconds: dict[str, float]) -> str:
    own = seconds["heddle"]
    cells = [
        f"{seconds[tool] / own:{form}}{unit}" if tool in seconds else ""
        for tool, form, unit in zip(
            PEERS, [".2f", ".2f", ".0%", ".0%"], ["x", "x", "", ""], strict=True
        )
    ]
    return f"{name:24}{own * 1e3:10.2f}" + "".join(f"{cell:>11}" for cell in cells)


def run_cases(runner: Runner, cases: list[Case]) -> bool:
    print(f"{'case':24}{'ms':>10}" + "".join(f"{tool:>11}" for tool in PEERS))
    gains: dict[str, float] = {}
    all_right = True
    for case in cases:
        try:
            seconds = runner.measure(case)
        except BenchmarkError as error:
            print(f"{case.name:24}FAILED: {error}", flush=True)
            all_right = False
            continue
        print(format_row(case.name, seconds), flush=True)
        compilers = [seconds[tool] for tool in ("gcc", "polly") if tool in seconds]
        if compilers:
            gains[case.name] = min(compilers) / seconds["heddle"]
    if gains:
        worst = min(gains, key=lambda name: gains[name])
        mean = statistics.geometric_mean(gains.values())
        print(
            f"\nOver the better compiler: geometric mean {mean:.2f}x of {len(gains)} cases,", end=""
        )
        print(f" least {gains[worst]:.2f}x ({worst})")
    return all_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="run only these cases, such as 'gemm-*'")
    parser.add_argument("--heddle", default="heddle", help="the program to measure")
    parser.add_argument("--flags", default="-O2", help="its options (default: %(default)s)")
    parser.add_argument("--peers", default=",".join(PEERS), help="default: %(default)s")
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
    with tempfile.TemporaryDirectory() as folder:
        heddle = [arguments.heddle, "cc", *arguments.flags.split()]
        return 0 if run_cases(Runner(heddle, peers, Path(folder)), cases) else 1


if __name__ == "__main__":
    sys.exit(main())
