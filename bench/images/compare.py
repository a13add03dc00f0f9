"""Time the image examples against Halide's autoschedulers, OpenCV, and Heddle without fusion.

Every contender is a shared library with the examples' `filter`, or a call of OpenCV. Each result is
checked against the example as the plain compiler builds it.
"""

import argparse
import ctypes
import hashlib
import importlib.metadata
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import cv2
import halide
import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "examples" / "image"
WIDTH, HEIGHT = 4032, 3024
THREADS = int(os.environ.get("OMP_NUM_THREADS", len(os.sched_getaffinity(0))))
SCHEDULERS = ["Adams2019", "Mullapudi2016", "Li2018"]
PEERS = ["halide", "opencv", "unfused"]
SHARED = ["-O2", "-shared", "-fPIC"]
ROUNDS, MOST_REPEATS, ENOUGH_SECONDS = 3, 15, 0.06

Image: TypeAlias = NDArray[np.uint8]
Filter = Callable[[Image, Image], None]


@dataclass(frozen=True)
class Example:
    name: str
    channels: int = 1
    has_stages: bool = True  # That could be fused

    @property
    def source(self) -> Path:
        return EXAMPLES / f"{self.name}.c"


@dataclass(frozen=True)
class Contender:
    peer: str
    label: str
    run: Filter
    tolerance: int = 0  # In grey levels


ALL_EXAMPLES = [
    Example("bilateral", has_stages=False),
    Example("colour_curves", channels=3),
    Example("equalise", has_stages=False),
    Example("gaussian"),
    Example("harris"),
    Example("laplacian_pyramid"),
    Example("median"),
    Example("sobel"),
    Example("unsharp_mask", channels=3),
]


def load_filter(library: Path) -> Filter:
    function = ctypes.CDLL(str(library)).filter
    function.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p]
    function.restype = None
    return lambda image, out: function(WIDTH, HEIGHT, image.ctypes.data, out.ctypes.data)


def build_example(compiler: list[str], example: Example, library: Path) -> Filter:
    subprocess.run([*compiler, *SHARED, example.source, "-lm", "-o", library], check=True)
    return load_filter(library)


def schedule_halide(example: Example, settings: list[str], cache: Path) -> Path:
    """The folder with the compiled pipeline. It is kept, since scheduling can take minutes."""
    script = HERE / "pipelines.py"
    inputs = [script.read_text(), importlib.metadata.version("halide"), halide.get_host_target()]
    key = hashlib.sha256("".join(map(str, inputs)).encode()).hexdigest()
    folder = cache / key[:12] / "-".join([example.name, *settings])
    if not (folder / "done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([sys.executable, script, example.name, *settings, folder], check=True)
        (folder / "done").touch()
    return folder


def build_halide(example: Example, settings: list[str], cache: Path) -> Filter:
    folder = schedule_halide(example, settings, cache)
    flags = [f'-DORDER="{settings[1]}"', f"-I{halide.install_dir()}/include", "-Wl,-Bsymbolic"]
    files = [HERE / "halide_filter.c", folder / "pipeline.o"]
    subprocess.run(["cc", *SHARED, *flags, *files, "-lm", "-o", folder / "filter.so"], check=True)
    return load_filter(folder / "filter.so")


def halide_contenders(example: Example, cache: Path) -> list[Contender]:
    """Halide fuses multiply-adds and regroups sums, so a pixel may round the other way."""
    contenders = []
    for scheduler in SCHEDULERS:
        for order in ["xyc", "cxy"] if example.channels == 3 else ["xy"]:
            settings = [scheduler, order, str(WIDTH), str(HEIGHT), str(THREADS)]
            run = build_halide(example, settings, cache)
            contenders.append(Contender("halide", scheduler, run, tolerance=1))
    return contenders


def opencv_contenders(example: Example) -> list[Contender]:
    border = cv2.BORDER_REPLICATE
    across, down = (np.empty((HEIGHT, WIDTH), np.int16) for _ in range(2))
    magnitude = np.empty((HEIGHT, WIDTH), np.uint8)

    def gaussian(image: Image, out: Image) -> None:
        cv2.GaussianBlur(image, (5, 5), 0, out, borderType=border)

    def add_magnitudes(out: Image) -> None:
        cv2.add(cv2.convertScaleAbs(across, out), cv2.convertScaleAbs(down, magnitude), out)

    def sobel(image: Image, out: Image) -> None:
        cv2.Sobel(image, cv2.CV_16S, 1, 0, across, borderType=border)
        cv2.Sobel(image, cv2.CV_16S, 0, 1, down, borderType=border)
        add_magnitudes(out)

    def both_gradients(image: Image, out: Image) -> None:
        cv2.spatialGradient(image, across, down, borderType=border)
        add_magnitudes(out)

    ways: dict[str, list[Filter]] = {"gaussian": [gaussian], "sobel": [sobel, both_gradients]}
    return [Contender("opencv", way.__name__, way) for way in ways.get(example.name, [])]


def find_contenders(example: Example, arguments: argparse.Namespace) -> list[Contender]:
    def with_heddle(peer: str, flags: list[str]) -> Contender:
        library = arguments.folder / f"{example.name}-{peer}.so"
        return Contender(
            peer, peer, build_example([arguments.heddle, "cc", *flags], example, library)
        )

    contenders = [with_heddle("heddle", [])]
    if "halide" in arguments.peers:
        contenders += halide_contenders(example, arguments.folder / "halide")
    if "opencv" in arguments.peers:
        contenders += opencv_contenders(example)
    if "unfused" in arguments.peers and example.has_stages:
        contenders.append(with_heddle("unfused", ["--disable=fuse"]))
    return contenders


def test_image(channels: int) -> Image:
    """Slow waves, blocks with sharp edges, and noise."""
    y, x, channel = np.ogrid[:HEIGHT, :WIDTH, :channels]
    waves = 60 * np.sin(x / 211 + channel) + 35 * np.cos(y / 97) + 30 * ((x // 83 + y // 61) % 2)
    noise = np.random.default_rng(1).integers(0, 24, (HEIGHT, WIDTH, channels), np.uint8)
    image: Image = (100 + waves).astype(np.uint8) + noise
    return image.squeeze()


def time_runs(run: Filter, image: Image, out: Image) -> list[float]:
    time.sleep(0.03)  # Until the threads of the last contender stop spinning
    seconds: list[float] = []
    while len(seconds) < MOST_REPEATS and sum(seconds) < ENOUGH_SECONDS:
        start = time.perf_counter()
        run(image, out)
        seconds.append(time.perf_counter() - start)
    return seconds


def measure(
    example: Example, contenders: list[Contender], plain: Filter
) -> dict[str, tuple[float, str]]:
    """The seconds and the label of each peer's best contender."""
    image = test_image(example.channels)
    expected, out = np.empty_like(image), np.empty_like(image)
    plain(image, expected)
    for contender in contenders:
        np.invert(expected, out)
        contender.run(image, out)
        if cv2.norm(out, expected, cv2.NORM_INF) > contender.tolerance:
            sys.exit(f"{example.name}: {contender.label} gave a wrong result")
    seconds: dict[Contender, list[float]] = {contender: [] for contender in contenders}
    for _ in range(ROUNDS):
        for contender, runs in seconds.items():
            runs += time_runs(contender.run, image, out)
    ranked = sorted((statistics.median(runs), c.label, c.peer) for c, runs in seconds.items())
    return {peer: (median, label) for median, label, peer in reversed(ranked)}


def keep_freed_memory() -> None:
    """So that no contender pays for page faults in the buffers that it allocates for each run."""
    trim_threshold, most_mappings = -1, -4
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(trim_threshold, 2**31 - 1)
    mallopt(most_mappings, 0)


def compare(examples: list[Example], arguments: argparse.Namespace) -> None:
    print(f"{'example':20}{'ms':>8}" + "".join(f"{peer:>10}" for peer in PEERS) + "  scheduler")
    ratios: dict[str, dict[str, float]] = {peer: {} for peer in PEERS}
    for example in examples:
        plain = build_example(["cc"], example, arguments.folder / f"{example.name}-plain.so")
        best = measure(example, find_contenders(example, arguments), plain)
        own, _ = best.pop("heddle")
        for peer, (seconds, _) in best.items():
            ratios[peer][example.name] = seconds / own
        cells = [f"{ratios[peer][example.name]:.2f}x" if peer in best else "" for peer in PEERS]
        row = f"{example.name:20}{own * 1e3:8.2f}" + "".join(f"{cell:>10}" for cell in cells)
        print(f"{row}  {best['halide'][1]}" if "halide" in best else row, flush=True)
    for peer, gains in ratios.items():
        if gains:
            mean, least = statistics.geometric_mean(gains.values()), min(gains.values())
            print(f"Over {peer}: geometric mean {mean:.2f}x of {len(gains)}, least {least:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only these examples")
    parser.add_argument("--heddle", default="heddle", help="the program to measure")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument(
        "--folder", type=Path, default="build/bench-images", help="where builds are kept"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {example.name for example in ALL_EXAMPLES}:
        parser.error(f"unknown example: {', '.join(sorted(unknown))}")
    arguments.folder = arguments.folder.resolve()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    os.environ["HL_NUM_THREADS"] = str(THREADS)
    cv2.setNumThreads(THREADS)
    keep_freed_memory()
    compare(
        [e for e in ALL_EXAMPLES if not arguments.names or e.name in arguments.names], arguments
    )


if __name__ == "__main__":
    main()
