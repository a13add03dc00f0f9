"""The image examples as Halide algorithms, compiled under an autoscheduler.

Each does the arithmetic of its C file, in the narrowest types that hold it. Run as a program, this
writes one pipeline as `pipeline.o` and `pipeline.h`, for halide_filter.c.
"""

import argparse
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import halide as hl

# Halide's bindings have no types.
Expr = Any
Func = Any

x, y, c = hl.Var("x"), hl.Var("y"), hl.Var("c")


def define(value: Expr) -> Func:
    func = hl.Func()
    func[x, y] = value
    return func


class ChannelsFirst:
    """Takes subscripts as x, y, c for an image whose dimensions are c, x, y."""

    def __init__(self, image: Func) -> None:
        self.image = image

    def __getitem__(self, place: tuple[Expr, Expr, Expr]) -> Expr:
        return self.image[place[2], place[0], place[1]]


def clamped(image: Func, width: Expr, height: Expr, *channel: Expr) -> Func:
    """What BoundaryConditions.repeat_edge gives, for any kind of image."""
    column, row = hl.clamp(hl.likely(x), 0, width - 1), hl.clamp(hl.likely(y), 0, height - 1)
    func = hl.Func()
    func[x, y, *channel] = image[column, row, *channel]
    return func


def total(terms: list[Expr]) -> Expr:
    return reduce(lambda left, right: left + right, terms)


def to_byte(value: Expr) -> Expr:
    return hl.u8(hl.clamp(value, hl.f32(0), hl.f32(255)) + hl.f32(0.5))


def gradients(image: Func) -> tuple[Expr, Expr]:
    taps = [(-1, 1), (0, 2), (1, 1)]
    across = [w * (hl.i16(image[x + 1, y + d]) - hl.i16(image[x - 1, y + d])) for d, w in taps]
    down = [w * (hl.i16(image[x + d, y + 1]) - hl.i16(image[x + d, y - 1])) for d, w in taps]
    return total(across), total(down)


def gaussian(source: Func, width: Expr, height: Expr) -> Expr:
    image, taps = clamped(source, width, height), list(enumerate([1, 4, 6, 4, 1], -2))
    across = define(total([w * hl.u16(image[x + d, y]) for d, w in taps]))
    return hl.u8((total([w * across[x, y + d] for d, w in taps]) + 128) >> 8)


def sobel(source: Func, width: Expr, height: Expr) -> Expr:
    across, down = map(define, gradients(clamped(source, width, height)))
    return hl.u8(hl.min(hl.abs(across[x, y]) + hl.abs(down[x, y]), 255))


def median(source: Func, width: Expr, height: Expr) -> Expr:
    def middle(first: Expr, second: Expr, third: Expr) -> Expr:
        return hl.max(hl.min(first, second), hl.min(hl.max(first, second), third))

    def row(func: Func) -> list[Expr]:
        return [func[x + d, y] for d in (-1, 0, 1)]

    image = clamped(source, width, height)
    column = [image[x, y + d] for d in (-1, 0, 1)]
    lows, middles, highs = (define(pick(*column)) for pick in (hl.min, middle, hl.max))
    return middle(hl.max(*row(lows)), middle(*row(middles)), hl.min(*row(highs)))


def bilateral(source: Func, width: Expr, height: Expr) -> Expr:
    image = clamped(source, width, height)
    values, weights = [], []
    for dy in range(-2, 3):
        for dx in range(-2, 3):
            values.append(hl.f32(image[x + dx, y + dy]))
            difference = values[-1] - hl.f32(image[x, y])
            by_distance = hl.f32(-0.5 / 2**2 * (dx * dx + dy * dy))
            weights.append(hl.exp(by_distance + hl.f32(-0.5 / 25**2) * difference * difference))
    return to_byte(total([w * v for w, v in zip(weights, values, strict=True)]) / total(weights))


def harris(source: Func, width: Expr, height: Expr) -> Expr:
    def window_sum(product: Expr) -> Expr:
        image = clamped(define(product), width, height)
        return total([image[x + dx, y + dy] for dy in (-1, 0, 1) for dx in (-1, 0, 1)])

    across, down = (
        define(hl.f32(0.125) * hl.f32(sum_))[x, y]
        for sum_ in gradients(clamped(source, width, height))
    )
    xx, xy, yy = map(window_sum, [across * across, across * down, down * down])
    return to_byte(hl.f32(1e-5) * (xx * yy - xy * xy - hl.f32(0.04) * (xx + yy) * (xx + yy)))


def equalise(source: Func, width: Expr, height: Expr) -> Expr:
    """Each row is counted apart, because no autoscheduler would share out a single histogram."""
    by_row, counts, darker, levels = (hl.Func() for _ in range(4))
    columns, rows, earlier = (hl.RDom([hl.Range(0, end)]) for end in (width, height, 256))
    by_row[x, y] = 0
    by_row[hl.i32(source[columns.x, y]), y] += 1
    counts[x] = 0
    counts[x] += by_row[x, rows.x]
    darker[x] = 0
    darker[earlier.x] = darker[earlier.x - 1] + counts[earlier.x]
    levels[x] = hl.u8(hl.i64(darker[x]) * 255 / hl.i64(width * height))
    return levels[hl.i32(source[x, y])]


def laplacian_pyramid(source: Func, width: Expr, height: Expr) -> Expr:
    taps = list(enumerate([0.125, 0.375, 0.375, 0.125], -1))

    def shrink(fine: Func) -> Expr:
        return total(
            [hl.f32(p * q) * fine[2 * x + u, 2 * y + v] for v, p in taps for u, q in taps],
        )

    def stretched(coarse: Func) -> Expr:
        def weight(place: Expr, side: int) -> Expr:
            return hl.select(place % 2 == side, hl.f32(0.25), hl.f32(0.75))

        left, top = (x + 1) / 2 - 1, (y + 1) / 2 - 1
        return total(
            [
                weight(x, u) * weight(y, v) * coarse[left + u, top + v]
                for v in (0, 1)
                for u in (0, 1)
            ]
        )

    def boost(gains: list[float], image: Func, width: Expr, height: Expr) -> Func:
        if not gains:
            return image
        halves = (width + 1) / 2, (height + 1) / 2
        small = define(shrink(clamped(image, width, height)))
        boosted = boost(gains[1:], small, *halves)
        band = image[x, y] - stretched(clamped(small, *halves))
        return define(stretched(clamped(boosted, *halves)) + hl.f32(gains[0]) * band)

    return to_byte(boost([2.0, 1.5, 1.2], define(hl.f32(source[x, y])), width, height)[x, y])


def brightness(image: Func) -> Func:
    weights = enumerate([0.299, 0.587, 0.114])
    return define(total([hl.f32(w) * hl.f32(image[x, y, channel]) for channel, w in weights]))


def unsharp_mask(source: Func, width: Expr, height: Expr) -> Expr:
    taps = list(enumerate([0.0366, 0.1113, 0.2167, 0.2708, 0.2167, 0.1113, 0.0366], -3))
    grey = brightness(clamped(source, width, height, c))
    across = define(total([hl.f32(w) * grey[x + d, y] for d, w in taps]))
    blurred = define(total([hl.f32(w) * across[x, y + d] for d, w in taps]))
    return to_byte(hl.f32(source[x, y, c]) + hl.f32(1.5) * (grey[x, y] - blurred[x, y]))


def colour_curves(source: Func, _width: Expr, _height: Expr) -> Expr:
    balanced, vivid = hl.Func(), hl.Func()
    gain = hl.mux(c, [hl.f32(gain / 255) for gain in (1.08, 1.0, 0.92)])
    balanced[x, y, c] = gain * hl.f32(source[x, y, c])
    grey = brightness(balanced)[x, y]
    vivid[x, y, c] = grey + hl.f32(1.25) * (balanced[x, y, c] - grey)
    level = hl.clamp(vivid[x, y, c], hl.f32(0), hl.f32(1))
    return to_byte(255 * level * level * (3 - 2 * level))


ALGORITHMS: dict[str, Callable[[Func, Expr, Expr], Expr]] = {
    algorithm.__name__: algorithm
    for algorithm in (
        *(bilateral, colour_curves, equalise, gaussian, harris),
        *(laplacian_pyramid, median, sobel, unsharp_mask),
    )
}


def describe(buffer: Any, order: str, sizes: dict[str, int]) -> None:
    """Tells Halide all that the C code knows of an image's layout."""
    for index, name in enumerate(order):
        buffer.dim(index).set_min(0).set_estimate(0, sizes[name])
    if "c" in order:
        buffer.dim(order.index("c")).set_extent(3).set_stride(1)
        buffer.dim(order.index("x")).set_stride(3)


def compile_pipeline(arguments: argparse.Namespace) -> None:
    order: str = arguments.order
    sizes = {"x": arguments.width, "y": arguments.height, "c": 3}
    place = tuple({"x": x, "y": y, "c": c}[name] for name in order)
    image, result = hl.ImageParam(hl.UInt(8), len(order)), hl.Func()
    source = ChannelsFirst(image) if order == "cxy" else image
    width, height = (image.dim(order.index(name)).extent() for name in "xy")
    result[place] = ALGORITHMS[arguments.example](source, width, height)
    if "c" in order:
        result.bound(c, 0, 3)
    result.set_estimates([hl.Range(0, sizes[name]) for name in order])
    describe(image, order, sizes)
    describe(result.output_buffer(), order, sizes)

    library = f"libautoschedule_{arguments.scheduler.lower()}.so"
    hl.load_plugin(str(next(Path(hl.install_dir()).rglob(library))))
    pipeline, target = hl.Pipeline(result), hl.get_host_target()
    options = {"parallelism": str(arguments.parallelism)}
    pipeline.apply_autoscheduler(target, hl.AutoschedulerParams(arguments.scheduler, options))
    pipeline.compile_to_file(str(arguments.folder / "pipeline"), [image], "pipeline", target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("example", choices=ALGORITHMS)
    parser.add_argument("scheduler")
    parser.add_argument("order", help="of the dimensions: xy, or for colour xyc or cxy")
    for name in ("width", "height", "parallelism"):
        parser.add_argument(name, type=int)
    parser.add_argument("folder", type=Path)
    compile_pipeline(parser.parse_args())


if __name__ == "__main__":
    main()
