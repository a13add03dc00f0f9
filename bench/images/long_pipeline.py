"""Time the compilation of a pipeline of many stages, no two of which are alike."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

STAGES = [
    "@[clamp(y - 1, h) * w + x] + @[clamp(y + 1, h) * w + x] + @[y * w + clamp(x - 1, w)]"
    " + @[y * w + clamp(x + 1, w)]",
    "@[y * w + clamp(x - 2, w)] + @[y * w + x] + @[y * w + clamp(x + 2, w)]",
    "@[clamp(y - 1, h) * w + x] - @[clamp(y + 1, h) * w + x]",
    "@[y * w + x] * @[y * w + x] + 1",
]


def source(count: int) -> str:
    between = range(1, count)
    lines = [
        "#include <stdlib.h>",
        "static int clamp(int v, int n) { return v < 0 ? 0 : v >= n ? n - 1 : v; }",
        f"void pipeline(int w, int h, const float *image0, float *image{count}) {{",
        *(f"float *image{stage} = malloc(sizeof(float) * w * h);" for stage in between),
    ]
    for stage in range(count):
        value = STAGES[stage % len(STAGES)].replace("@", f"image{stage}")
        lines.append("for (int y = 0; y < h; y++) for (int x = 0; x < w; x++)")
        lines.append(f"    image{stage + 1}[y * w + x] = {0.2 + stage / 1000:.3f}f * ({value});")
    return "\n".join([*lines, *(f"free(image{stage});" for stage in between), "}\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heddle", default="heddle", help="the program to measure")
    parser.add_argument("--stages", type=int, default=50)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "pipeline.c"
        path.write_text(source(arguments.stages))
        command = [arguments.heddle, "cc", "-O2", "--remarks", "-c", path, "-o", f"{path}.o"]
        start = time.perf_counter()
        remarks = subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True).stderr
        seconds = time.perf_counter() - start
    accelerated = remarks.count("remark: accelerated")
    print(f"{arguments.stages} stages, {accelerated} accelerated, compile in {seconds:.1f} s")


if __name__ == "__main__":
    main()
