"""Builds a batch of programs with cc and with Heddle, runs them on each target, and compares."""

import json
import math
import os
import re
import shutil
import subprocess
from array import array
from dataclasses import dataclass, field, replace
from pathlib import Path

from loopfuzz.source import RUNS, Source, file_text

SUPPORT = Path(__file__).resolve().parent.parent
TIMED_OUT = 124
# With its induction-variable pass, gcc 12 at -O1 miscompiles some of the original loops.
OPTIMISATION = ["-O1", "-fno-ivopts"]
# UBSan vouches for the generator.
PLAIN_REFERENCE = ["-O0", "-fsanitize=undefined"]
# gcc works out a call such as cbrt of a constant more exactly than the C library does, and sees
# more constants when it optimises. The bits of either build are those of cc.
FOLDING_REFERENCE = ["-O2", "-fno-ivopts", "-fno-tree-vectorize"]
SETTINGS = {"HEDDLE_FATAL": "1", "OMP_WAIT_POLICY": "passive"}


@dataclass(frozen=True)
class Target:
    device: str
    runs: int  # Simulators leave out the last and largest
    variables: dict[str, str] = field(default_factory=dict)
    wrapper: tuple[str, ...] = ()


TARGETS = {
    "cpu": Target("cpu", len(RUNS), {"OMP_NUM_THREADS": "3"}),
    "auto": Target("auto", len(RUNS)),
    "opencl": Target("opencl", len(RUNS)),
    "oclgrind": Target("opencl", len(RUNS) - 1, wrapper=("oclgrind", "--data-races")),
    "standin": Target("cuda", len(RUNS) - 1),
    "standin-large": Target("cuda", len(RUNS)),
    "standin-split": Target(
        "cuda", len(RUNS) - 1, {"STANDIN_DEVICES": "3", "HEDDLE_DEVICE_COUNT": "3"}
    ),
    # Devices this slow overlap halos with interiors, and merge parts whose boxes meet.
    "standin-slow": Target(
        "cuda",
        len(RUNS) - 1,
        {"STANDIN_DEVICES": "4", "HEDDLE_DEVICE_COUNT": "4", "STANDIN_SLOWDOWN": "1000000"},
    ),
    "gpu": Target("cuda", len(RUNS)),
}


@dataclass(frozen=True)
class Failure:
    target: str  # Or "compile"
    kind: str
    detail: str


@dataclass
class Outcome:
    failure: Failure | None = None
    is_accelerated: bool = False


@dataclass(frozen=True)
class Record:
    run: int
    name: str
    code: str
    data: bytes


Outputs = dict[int, list[Record]]  # By the number of the program


def standin_folder(heddle: Path) -> Path:
    return heddle.parent / "tests" / "standin"


def is_available(name: str, heddle: Path) -> bool:
    if name.startswith("standin"):
        return (standin_folder(heddle) / "libcuda.so.1").exists()
    if name == "gpu":
        return Path("/dev/nvidiactl").exists()
    return all(shutil.which(tool) for tool in TARGETS[name].wrapper[:1])


def parse(output: bytes) -> Outputs:
    programs: Outputs = {}
    records: list[Record] = []
    place = run = 0
    while (end := output.find(b"\n", place)) >= 0:
        words, place = output[place:end].decode().split(), end + 1
        if len(words) == 3:
            records.append(Record(run, words[0], words[1], output[place : place + int(words[2])]))
            place += int(words[2])
        elif words[0] == "run":
            run = int(words[1])
        else:
            records = programs[int(words[1])] = []
    return programs


def difference(got: Record, want: Record, tolerance: float) -> str | None:
    if got == want:
        return None
    if (got.run, got.name, len(got.data)) != (want.run, want.name, len(want.data)):
        return f"run {want.run}: {got.name} is reported in place of {want.name}"
    pairs = zip(array(got.code, got.data), array(want.code, want.data), strict=True)
    for index, (a, b) in enumerate(pairs):
        if a == b or (a != a and b != b):
            continue
        is_close = math.isclose(a, b, rel_tol=tolerance, abs_tol=1e-30 * tolerance)
        # Near the end of the range, one order of operations may overflow and another not.
        if got.code not in "fd" or not tolerance or not (is_close or min(a, b) > 1e30):
            return f"run {want.run}: {want.name}[{index}] is {a}, expected {b}"
    return None


@dataclass
class Trial:
    heddle: Path
    flags: list[str]
    targets: list[str]
    folder: Path
    seconds: int

    def only(self, target: str) -> "Trial":
        return replace(self, targets=[] if target == "compile" else [target])

    def execute(
        self, command: list[str], variables: dict[str, str] | None = None
    ) -> tuple[bytes, str]:
        """Its output, and what went wrong if anything did. Success is silent."""
        # Unlike Python's own limit, `timeout` also ends the programs that the command started.
        done = subprocess.run(
            ["timeout", str(self.seconds), *command],
            cwd=self.folder,
            env=os.environ | SETTINGS | (variables or {}),
            capture_output=True,
        )
        if done.returncode == TIMED_OUT:
            return done.stdout, f"it took over {self.seconds} s"
        # Oclgrind counts its compiler's warnings even when they are turned off.
        messages = re.sub(r"\d+ warnings? generated.", "", done.stderr.decode(errors="replace"))
        messages = messages.strip()[:700]
        return (
            done.stdout,
            f"exit status {done.returncode}: {messages}" if done.returncode or messages else "",
        )

    def compile(self, compiler: list[str], output: str) -> str:
        if not (self.folder / "support.o").exists():
            subprocess.run(["cc", "-O2", "-c", SUPPORT / "support.c"], cwd=self.folder, check=True)
        files = ["batch.c", "support.o", "-lm", "-o", output]
        return self.execute([*compiler, "-w", f"-I{SUPPORT}", *files])[1]

    def reference(self, count: int, flags: list[str]) -> Outputs:
        problem = self.compile(["cc", "-ffp-contract=off", *flags], "reference")
        if not problem:
            output, problem = self.execute(["./reference", str(len(RUNS)), *map(str, range(count))])
        if problem:
            raise RuntimeError(f"the generator wrote a faulty program: {problem}")
        return parse(output)

    def run_target(self, name: str, numbers: list[int]) -> tuple[Outputs, str]:
        target = TARGETS[name]
        variables = {"HEDDLE_DEVICE": target.device, "HEDDLE_STATS": "statistics.jsonl"}
        if name.startswith("standin"):
            variables["LD_LIBRARY_PATH"] = str(standin_folder(self.heddle))
        command = [*target.wrapper, "./program", str(target.runs), *map(str, numbers)]
        output, problem = self.execute(command, variables | target.variables)
        # A driver that crashes may have written its own words there.
        return {} if problem else parse(output), problem

    def accelerated_lines(self) -> set[int]:
        path = self.folder / "statistics.jsonl"
        records = map(json.loads, path.read_text().splitlines() if path.exists() else [])
        path.unlink(missing_ok=True)
        ran = [record for record in records if record["device"] != "original"]
        return {int(place.rsplit(":")[-1]) for record in ran for place in record["covers"]}

    def compare(
        self, name: str, source: Source, got: list[Record], want: list[Record]
    ) -> Failure | None:
        is_exact = "--fp=strict" in self.flags and (name == "cpu" or not source.uses_maths_library)
        want = [record for record in want if record.run < TARGETS[name].runs]
        for mine, theirs in zip(got, want, strict=False):
            if found := difference(mine, theirs, 0 if is_exact else source.tolerances[theirs.run]):
                return Failure(name, "wrong", f"wrong result: {found}")
        return None if len(got) == len(want) else Failure(name, "wrong", "the output is cut short")

    def judge(
        self, name: str, sources: list[Source], number: int, got: Outputs, want: Outputs
    ) -> Failure | None:
        failure = self.compare(name, sources[number], got[number], want[number])
        if not failure or not sources[number].uses_maths_library:
            return failure
        folded = self.reference(len(sources), FOLDING_REFERENCE)
        return failure if self.compare(name, sources[number], got[number], folded[number]) else None

    def run(self, sources: list[Source]) -> list[Outcome]:
        text, spans = file_text(sources)
        (self.folder / "batch.c").write_text(text)
        if problem := self.compile([str(self.heddle), "cc", *OPTIMISATION, *self.flags], "program"):
            if len(sources) == 1:
                return [Outcome(Failure("compile", "compile", problem))]
            middle = len(sources) // 2
            return self.run(sources[:middle]) + self.run(sources[middle:])
        outcomes = [Outcome() for _ in sources]
        want = self.reference(len(sources), PLAIN_REFERENCE) if self.targets else {}
        for name in self.targets:
            groups = [[number for number, outcome in enumerate(outcomes) if not outcome.failure]]
            for numbers in groups:
                got, problem = self.run_target(name, numbers)
                if problem and len(numbers) > 1:
                    groups += [[number] for number in numbers]
                    continue
                lines = self.accelerated_lines()
                for number in numbers:
                    outcome = outcomes[number]
                    outcome.is_accelerated |= not lines.isdisjoint(spans[number])
                    if problem:
                        outcome.failure = Failure(name, "crash", problem)
                    else:
                        outcome.failure = self.judge(name, sources, number, got, want)
        return outcomes
