"""Matrix products and convolutions, in any loop order and with any pair of operators."""

from contextlib import ExitStack

from loopfuzz.draw import Draw
from loopfuzz.forms.reductions import fold
from loopfuzz.loops import ZERO, disturbed, loop, nest, some_sizes
from loopfuzz.program import Array, Index, Program, Role, constant, size
from loopfuzz.values import (
    Expressions,
    Value,
    combine,
    fixed,
    load,
    of_type,
    over_inputs,
)


def operand(program: Program, draw: Draw, subscripts: list[Index]) -> Value:
    own = draw.fork()
    if own.chance(0.4):
        subscripts = [*subscripts[:-2], *subscripts[-2:][::-1]]
    array = program.array(own, len(subscripts), Role.INPUT)
    element = load(array, *disturbed(own, subscripts, 0.05))
    if own.chance(0.2):
        return Expressions(program, subscripts, [fixed(element)]).make(own, 1)
    return element


def add_term(
    program: Program, draw: Draw, total: str, left: list[Index], right: list[Index]
) -> None:
    own = draw.fork()
    outer, inner = own.weighted({("+", "*"): 10, ("min", "+"): 1, ("max", "*"): 0.5, ("+", "+"): 1})
    term = combine(program, operand(program, own, left), inner, operand(program, own, right))
    if own.chance(0.25):
        term = combine(program, Value("alpha", 1 if program.type.is_real else 3), "*", term)
    if own.chance(0.1):
        second = combine(program, operand(program, own, left), "*", operand(program, own, right))
        term = combine(program, term, "+", second)
    fold(program, own, total, outer, term)


def triangle(draw: Draw, upper: Index, others: list[Index]) -> tuple[Index, Index]:
    """The upper and lower bound of a loop, which may follow an outer counter."""
    own = draw.fork()
    if not own.chance(0.15) or not others:
        return upper, ZERO
    other = own.one_of(others)
    return own.one_of([(other + 1, ZERO), (other, ZERO), (upper, other), (upper, other + 1)])


def summed_in_memory(program: Program, draw: Draw, batch: list[Index], output: Array) -> None:
    bounds = dict(zip("ijk", some_sizes(draw, 3), strict=True))
    if draw.chance(0.5):
        with nest(program, draw, [bounds["i"], bounds["j"]]) as place:
            first = draw.one_of(["= 0", "= alpha", "/= 2"])
            program.say(f"{output.at(*batch, *place)} {first};")
    counters: dict[str, Index] = {}
    with ExitStack() as stack:
        for axis in draw.shuffled("ijk"):
            ends = triangle(draw, bounds[axis], list(counters.values()))
            counters[axis] = stack.enter_context(loop(program, draw, *ends))
        i, j, k = (counters[axis] for axis in "ijk")
        add_term(program, draw, output.at(*batch, i, j), [*batch, i, k], [k, j])


def summed_in_scalar(program: Program, draw: Draw, batch: list[Index], output: Array) -> None:
    rows, columns, depth = some_sizes(draw, 3)
    with (
        loop(program, draw, rows) as i,
        loop(program, draw, *triangle(draw, columns, [i])) as j,
    ):
        total, target = program.name("sum"), output.at(*batch, i, j)
        first = draw.one_of(["0", "0", target, over_inputs(program, [j]).stored(draw, 0)])
        program.say(f"{program.type.name} {total} = {first};")
        with loop(program, draw, *triangle(draw, depth, [i, j])) as k:
            add_term(program, draw, total, [*batch, i, k], [*batch, k, j])
        result = of_type(program.type, total)
        if draw.chance(0.5):
            result = combine(program, result, "+", over_inputs(program, [i, j]).make(draw, 1))
        program.say(f"{target} = {Expressions(program, [i, j], [fixed(result)]).stored(draw, 1)};")


def product(program: Program, draw: Draw) -> None:
    with ExitStack() as stack:
        batch = [
            stack.enter_context(loop(program, own, own.one_of([constant(2), size("step")])))
            for own in draw.extras(1, 0.2)
        ]
        output = program.array(draw, len(batch) + 2, Role.OUTPUT)
        draw.one_of([summed_in_scalar, summed_in_memory])(program, draw.fork(), batch, output)


def convolution(program: Program, draw: Draw) -> None:
    """Filters by channels by a window, as in a neural network."""
    width, stride = draw.between(1, 3), draw.between(1, 2)
    with nest(program, draw, [size("p"), size("n"), size("m")]) as (kind, y, x):
        total = program.name("sum")
        program.say(f"{program.type.name} {total} = 0;")
        with nest(program, draw, [size("step"), constant(width), constant(width)]) as (c, v, u):
            pixel = [c, y * stride + v, x * stride + u]
            add_term(program, draw, total, pixel, [kind, c, v * width + u])
        program.say(f"{program.array(draw, 3, Role.OUTPUT).at(kind, y, x)} = {total};")
