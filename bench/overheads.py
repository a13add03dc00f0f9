"""Measure the runtime: the cost of a small call, of a launch on 16 devices, and two MPI ranks."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from cases import BENCH
from measure import BenchmarkError, execute

REPEATS = 5
# A program, its flags and its settings.
RANK_CASES: dict[str, tuple[str, list[str], dict[str, str]]] = {
    "matrix product": (
        "matrix_product.c",
        [],
        {"ROWS": "3000", "COLUMNS": "3000", "DEPTH": "3000"},
    ),
    "n-body": ("n_body.c", ["-DSINGLE", "-DSTRUCTS"], {"BODIES": "20000"}),
    "stencil, 300": ("stencil_2d.c", [], {"KERNEL": "swap", "SIZE": "300", "STEPS": "4000"}),
    "stencil, 360": ("stencil_2d.c", [], {"KERNEL": "swap", "SIZE": "360", "STEPS": "4000"}),
    "stencil, 512": ("stencil_2d.c", [], {"KERNEL": "swap", "SIZE": "512", "STEPS": "4000"}),
    "stencil, 1000": ("stencil_2d.c", [], {"KERNEL": "swap", "SIZE": "1000", "STEPS": "1000"}),
}
# Shared memory and loopback only, with one thread for each rank.
RANK_VARIABLES = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMP_NUM_THREADS": "1",
    "HEDDLE_DEVICE": "cpu",
}


def step_seconds(program: Path, size: int, steps: int, variables: dict[str, str]) -> float:
    command = [str(program), str(size), str(steps)]
    return min(float(execute(command, variables)) for _ in range(REPEATS))


def measure_calls(heddle: str, folder: Path) -> None:
    source = str(BENCH / "runtime" / "repeat.c")
    own, plain = folder / "repeat", folder / "repeat-cc"
    execute([heddle, "cc", "-O2", source, "-o", str(own)], {})
    execute(["cc", "-O2", source, "-o", str(plain)], {})
    extra = step_seconds(own, 4, 1_000_000, {}) - step_seconds(plain, 4, 1_000_000, {})
    print(f"{'a call too small to accelerate':48}{extra * 1e9:8.1f} ns extra")
    driver = str(BENCH / "runtime" / "idle_driver.c")
    execute(["cc", "-O2", "-shared", "-fPIC", driver, "-o", str(folder / "libcuda.so.1")], {})
    for count, size in [(1, 4096), (16, 512), (16, 4096), (16, 32768)]:
        variables = {
            "LD_LIBRARY_PATH": str(folder),
            "HEDDLE_DEVICE": "cuda",
            "HEDDLE_DEVICE_COUNT": str(count),
        }
        title = f"a launch on {count} idle devices, {size} x {size}"
        try:
            print(f"{title:48}{step_seconds(own, size, 10000, variables) * 1e6:8.1f} us")
        except BenchmarkError as error:
            if "without CUDA code" not in str(error):
                raise
            print(f"{title:48} skipped: no CUDA toolkit")


def measure_ranks(heddle: str, folder: Path) -> None:
    if not shutil.which("mpirun"):
        print("two MPI ranks: skipped, as MPI is not installed")
        return
    harness, program, results = (str(folder / name) for name in ("bench.o", "ranks", "results"))
    # Enough repeats that the median is not the first, which also pays for fresh pages.
    execute(["cc", "-O2", "-DENOUGH_SECONDS=3", "-c", str(BENCH / "bench.c"), "-o", harness], {})
    for name, (source, flags, settings) in RANK_CASES.items():
        inputs = [f"-I{BENCH}", *flags, str(BENCH / "programs" / source), harness, "-lm"]
        execute([heddle, "cc", "-O2", "-march=native", "--mpi", *inputs, "-o", program], {})
        alone = execute([program], RANK_VARIABLES | settings | {"BENCH_SAVE": results})
        together = execute(
            ["mpirun", "--oversubscribe", "-np", "2", program],
            RANK_VARIABLES | settings | {"BENCH_EXPECT": results, "HEDDLE_DEVICE_COUNT": "2"},
        )
        gain = json.loads(alone)["seconds"] / json.loads(together)["seconds"]
        print(f"{'two MPI ranks against one, ' + name:48}{gain:8.2f} x")


def main() -> int:
    parts = {"calls": measure_calls, "ranks": measure_ranks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heddle", default="build/heddle")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        try:
            for name, measure in parts.items():
                if options.only in (None, name):
                    measure(options.heddle, Path(folder))
        except BenchmarkError as error:
            print(error, file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
