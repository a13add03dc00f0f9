"""Builds a case with Heddle and its peers, checks the results and times them.

All that is built or measured stays in one folder, and is not done again.
"""

import hashlib
import json
import os
import resource
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from cases import BENCH, Case

NATIVE = ["-O3", "-march=native"]
POLLY = ["-mllvm", "-polly", "-mllvm", "-polly-parallel", "-mllvm", "-polly-vectorizer=stripmine"]
BY_HAND = ["gcc", *NATIVE, "-mprefer-vector-width=512", "-fopenmp"]
LIBRARIES = {"polly": ["-lgomp"], "blas": ["-lopenblas"]}
YARDSTICKS = {
    "bandwidth": Case("bandwidth", BENCH / "bandwidth.c"),
    "cache": Case("cache", BENCH / "cached_stencil.c"),
}
RUN_SECONDS = 120
POLLY_BUILD_SECONDS = 30
# Unless it is long, a case is timed again, beside the peers that are not many times slower.
TURNS = 3
LONG_SECONDS = 0.6
CLOSE_RATIO = 2


@dataclass(frozen=True)
class Timing:
    seconds: float
    bytes: float
    work: float
    build_seconds: float


class BenchmarkError(Exception):
    """A program did not build, did not finish, or gave a wrong result."""


def execute(command: list[str], variables: dict[str, str], limit: int | None = None) -> str:
    try:
        done = subprocess.run(
            command,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=limit,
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


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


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
            "bandwidth": BY_HAND,
            "cache": BY_HAND,
        }
        if not self.harness.exists():
            execute(["gcc", "-O2", "-c", str(BENCH / "bench.c"), "-o", str(self.harness)], {})

    def tools(self, case: Case) -> list[str]:
        """The first gives the right results. A case at another size needs no further peer."""
        peers = [tool for tool in ("blas", "gcc", "polly") if tool in self.peers]
        peers = [tool for tool in peers if tool != "blas" or case.has_blas] or ["gcc"]
        peers = peers[:1] if case.base else peers
        peers = [tool for tool in peers if tool != "polly" or self.polly_builds(case)] or ["gcc"]
        return [*peers, "heddle"]

    def polly_builds(self, case: Case) -> bool:
        """On some programs it crashes, or takes minutes."""
        mark = self.folder / f"polly-{case.source.stem}.failed"
        if not mark.exists():
            try:
                self.build("polly", case)
            except BenchmarkError as error:
                print(f"Polly is left out of {case.source.name}: {error}", file=sys.stderr)
                mark.touch()
        return not mark.exists()

    def build(self, tool: str, case: Case) -> Path:
        """Cases that differ only in their settings share a program."""
        inputs = [f"-I{BENCH}", *case.flags, str(case.source), str(self.harness)]
        command = [*self.compilers[tool], *inputs, *LIBRARIES.get(tool, []), "-lm"]
        digest = hashlib.sha256(json.dumps(command).encode()).hexdigest()[:8]
        program = self.folder / f"{tool}-{case.source.stem}-{digest}"
        if not program.with_suffix(".seconds").exists():
            started = children_seconds()
            limit = POLLY_BUILD_SECONDS if tool == "polly" else None
            execute([*command, "-o", str(program)], {}, limit)
            program.with_suffix(".seconds").write_text(str(children_seconds() - started))
        return program

    def build_all(self, case: Case) -> None:
        for tool in self.tools(case):
            self.build(tool, case)

    def time(self, tool: str, case: Case, variables: dict[str, str], turn: int) -> Timing:
        kept = self.folder / f"{tool}-{case.name}-{turn}.json"
        if kept.exists():
            return Timing(**json.loads(kept.read_text()))
        program = self.build(tool, YARDSTICKS.get(tool, case))
        variables = case.settings | variables | (blas_variables() if tool == "blas" else {})
        timing = Timing(
            **json.loads(execute([str(program)], variables, RUN_SECONDS)),
            build_seconds=float(program.with_suffix(".seconds").read_text()),
        )
        kept.write_text(json.dumps(asdict(timing)))
        return timing

    def check(self, case: Case) -> dict[str, list[Timing]]:
        """Runs each tool once, and compares their results."""
        first, *others = self.tools(case)
        results = self.folder / f"{case.name}.arrays"
        timings = {first: [self.time(first, case, {"BENCH_SAVE": str(results)}, 0)]}
        for tool in others:
            timings[tool] = [self.time(tool, case, {"BENCH_EXPECT": str(results)}, 0)]
        results.unlink(missing_ok=True)
        return timings

    def measure(self, case: Case) -> dict[str, Timing]:
        """Close rivals take turns, so that a machine whose speed drifts treats them alike."""
        timings = self.check(case)
        moved = timings["heddle"][0].bytes
        variables = {"DOUBLES": f"{moved / 8:.0f}"}
        if moved > 0 and "bandwidth" in self.peers:
            timings["bandwidth"] = [self.time("bandwidth", case, variables, 0)]
        if "AXES" in case.settings and "cache" in self.peers:
            timings["cache"] = [self.time("cache", case, variables, 0)]
        own = timings["heddle"][0].seconds
        for turn in range(1, TURNS if own < LONG_SECONDS else 1):
            for tool, series in timings.items():
                if series[0].seconds < CLOSE_RATIO * own:
                    series.append(self.time(tool, case, variables, turn))
        return {
            tool: sorted(series, key=lambda timing: timing.seconds)[len(series) // 2]
            for tool, series in timings.items()
        }
