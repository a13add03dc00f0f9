"""Stencils repeated in time, and image pipelines."""

from collections.abc import Sequence
from contextlib import ExitStack

from loopfuzz.draw import Draw
from loopfuzz.forms.reductions import fold
from loopfuzz.loops import loop, nest, some_sizes
from loopfuzz.program import Array, Index, Layout, Program, Role, below, constant, size
from loopfuzz.values import (
    Expressions,
    Leaf,
    Value,
    combine,
    either,
    fixed,
    key,
    load,
    of_type,
    storable,
)

BORDER_HELPERS = {
    "clamp": "return x < 0 ? 0 : x >= length ? length - 1 : x;",
    "limit": "if (x < 0) x = 0;\n    if (x > length - 1) x = length - 1;\n    return x;",
    "repeat": "return (x % length + length) % length;",
    "mirror": "while (x < 0 || x >= length) x = x < 0 ? -x - 1 : 2 * length - 1 - x;\n"
    "    return x;",
}


def weighted_sum(program: Program, draw: Draw, taps: Leaf, counters: Sequence[Index]) -> Value:
    expressions = Expressions(program, counters, [taps])
    value = taps(draw.fork())
    for own in draw.extras(6, 0.55):
        value = combine(program, value, "+", expressions.make(own, own.weighted({0: 3, 1: 1})))
    return value


def sweep(
    program: Program,
    draw: Draw,
    arrays: tuple[Array, Array],
    bounds: list[Index],
    planes: tuple[list[Index], list[Index]] = ([], []),
) -> None:
    """One pass over the interior, from the first array to the second."""
    own = draw.fork()
    source, target = arrays
    radius = own.weighted({1: 4, 2: 1})
    with nest(program, own, bounds, radius) as counters:

        def tap(choice: Draw) -> Value:
            offsets = [choice.one_of([0, 1, -1, radius, -radius]) for _ in counters]
            moved = [counter + offset for counter, offset in zip(counters, offsets, strict=True)]
            return load(source, *planes[0], *moved)

        value = storable(program, weighted_sum(program, own, tap, counters))
        written = target.at(*planes[1], *counters)
        program.say(f"{written} = {value};")
        if own.chance(0.1):
            total = program.result("residual", program.type, "0")
            fold(program, own, total, own.one_of(["+", "max"]), of_type(program.type, written))


def swap(program: Program, first: Array, second: Array) -> None:
    second.twin = first
    with program.block(""):
        program.say(f"{program.type.name} *held = {first.name};")
        program.say(f"{first.name} = {second.name};")
        program.say(f"{second.name} = held;")


def time_steps(program: Program, draw: Draw) -> None:
    bounds = some_sizes(draw, draw.weighted({1: 2, 2: 5, 3: 1}))
    scheme = draw.one_of(["both ways", "copy back", "swap", "in place", "planes", "history"])
    rank = len(bounds) + (scheme in ("planes", "history"))
    first, second = (
        program.new_array(draw, rank, Role.OUTPUT, is_plain=scheme == "swap") for _ in range(2)
    )
    if scheme == "swap":
        second.reaches = first.reaches
    with loop(program, draw, size("steps")) as time:
        edge = draw.fork()
        if edge.chance(0.2) and rank == len(bounds) > 1:
            with nest(program, edge, bounds[1:]) as rest:
                program.say(f"{first.at(constant(0), *rest)} = {first.at(constant(1), *rest)};")
        if scheme in ("planes", "history"):
            planes = [time, time + 1]
            if scheme == "planes":
                planes = [below(f"{each.factor} % 2", constant(2), time.is_int) for each in planes]
            sweep(program, draw, (first, first), bounds, (planes[:1], planes[1:]))
            return
        sweep(program, draw, (first, first if scheme == "in place" else second), bounds)
        if scheme == "both ways":
            sweep(program, draw, (second, first), bounds)
        elif scheme == "copy back":
            with nest(program, draw, bounds, draw.between(0, 1)) as counters:
                program.say(f"{first.at(*counters)} = {second.at(*counters)};")
        elif scheme == "swap":
            swap(program, first, second)
        if draw.chance(0.15):
            probe = first.at(*[constant(1)] * rank)
            report = f"fuzz_report_{'real' if program.type.is_real else 'integer'}"
            program.say(f'if ({time.text} % 3 == 1) {report}("probe", {probe});')


def bordered(
    program: Program, image: Array, mode: str, places: list[str], bounds: list[Index]
) -> Value:
    """A pixel at places that may lie outside the image."""
    pairs = list(zip(places, bounds, strict=True))
    if mode == "constant":
        inside = " && ".join(f"{place} >= 0 && {place} < {bound.text}" for place, bound in pairs)
        pixel = load(image, *(below(place, bound) for place, bound in pairs))
        return either(inside, pixel, Value("1", 1))
    if mode == "macro":
        texts = [f"MIN(MAX({place}, 0), {bound.text} - 1)" for place, bound in pairs]
    else:
        program.helpers[mode] = (
            f"static int own_{mode}(int x, int length)\n{{\n    {BORDER_HELPERS[mode]}\n}}\n"
        )
        texts = [f"own_{mode}({place}, {bound.text})" for place, bound in pairs]
    return load(image, *map(below, texts, bounds))


def stage(
    program: Program, draw: Draw, images: list[Array], target: Array, bounds: list[Index]
) -> None:
    kind = draw.weighted({"point": 3, "taps": 3, "window": 3, "resample": 1})
    mode = draw.one_of([*BORDER_HELPERS, "clamp", "constant", "macro"])
    radius = draw.weighted({1: 3, 2: 1})
    with nest(program, draw, bounds, is_plain=True) as counters:

        def moved(choice: Draw, offsets: Sequence[str]) -> Value:
            places = [f"{c.signed}{offset}" for c, offset in zip(counters, offsets, strict=True)]
            return bordered(program, choice.one_of(images[::-1]), mode, places, bounds)

        def point(choice: Draw) -> Value:
            return load(choice.one_of(images[::-1]), *counters)

        def tap(choice: Draw) -> Value:
            options = ["", " + 1", " - 1", f" + {radius}", f" - {radius}"]
            return moved(choice, [choice.one_of(options) for _ in counters])

        if kind == "point":
            value = Expressions(program, counters, [point]).make(draw)
        elif kind == "taps":
            value = weighted_sum(program, draw, tap, counters)
        elif kind == "resample":
            value = moved(draw, [draw.one_of([" / 2", " * 2", " * 2 + 1"]) for _ in counters])
        else:
            total = program.name("sum")
            program.say(f"{program.type.name} {total} = 0;")
            axes = draw.one_of([range(len(bounds)), [0], [len(bounds) - 1]])
            with ExitStack() as stack:
                offsets, weights = [""] * len(bounds), []
                for axis in axes:
                    name, length = program.name("d"), constant(2 * radius + 1)
                    heading = f"for (int {name} = -{radius}; {name} <= {radius}; {name}++)"
                    stack.enter_context(program.repeated(heading, length.most))
                    offsets[axis] = f" + {name}"
                    weights.append(below(f"{name} + {radius}", length))
                term = moved(draw, offsets)
                if draw.chance(0.6):
                    term = combine(program, key(program, draw, weights), "*", term)
                fold(program, draw, total, draw.weighted({"+": 4, "max": 1}), term)
            whole = of_type(program.type, total)
            value = Expressions(program, counters, [fixed(whole), point]).make(draw, 1)
            value = combine(program, whole, "+", value)
        program.say(f"{target.at(*counters)} = {storable(program, value)};")


def pipeline(program: Program, draw: Draw) -> None:
    bounds = [size("n"), size("m")][: draw.one_of([2, 2, 2, 2, 1])]
    images = [program.array(draw, len(bounds), Role.INPUT)]
    for own in draw.extras(4, 0.5):
        target = program.new_array(own, len(bounds), Role.OUTPUT, is_plain=True)
        if not own.chance(0.25):
            target.layout = Layout.TEMPORARY
        stage(program, own, images, target, bounds)
        images.append(target)
    for own in draw.several(2, 0.3):
        stage(program, own, images, program.new_array(own, len(bounds), Role.OUTPUT), bounds)
