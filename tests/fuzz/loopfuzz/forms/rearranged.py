"""Nests that are parallel only once Heddle has copied, delayed or renumbered something."""

from contextlib import ExitStack, nullcontext

from loopfuzz.draw import Draw
from loopfuzz.forms.reductions import fold
from loopfuzz.loops import loop, mirrored, nest, some_sizes
from loopfuzz.program import INT, UNSIGNED, Index, Program, Role, below, constant, size
from loopfuzz.values import combine, condition, load, over_inputs, storable


def in_place(program: Program, draw: Draw) -> None:
    """Each element takes in some that lie ahead of it, or at a distance set at run time."""
    bounds = some_sizes(draw, draw.weighted({1: 3, 2: 2}))
    array = program.new_array(draw, len(bounds), Role.OUTPUT)
    distances = [constant(0), constant(1), constant(1), constant(17), size("step")]
    with nest(program, draw, bounds) as counters:
        value = over_inputs(program, counters).make(draw, 1)
        for own in draw.several(3, 0.5):
            ahead = load(array, *(counter + own.one_of(distances) for counter in counters))
            value = combine(program, value, "+", ahead)
        last = counters[-1] + draw.one_of([constant(0), constant(0), size("steps")])
        test = condition(program, draw, counters) if draw.chance(0.3) else None
        with program.block(f"if ({test})") if test else nullcontext():
            program.say(f"{array.at(*counters[:-1], last)} = {storable(program, value)};")


def spread(program: Program, draw: Draw) -> None:
    """Each input is added to a window of outputs."""
    rank = draw.weighted({1: 1, 2: 1})
    widths = [draw.one_of([constant(3), size("step"), size("p")]) for _ in range(rank)]
    output = program.new_array(draw, rank, Role.OUTPUT)
    with nest(program, draw, [*some_sizes(draw, rank), *widths]) as counters:
        places, taps = counters[:rank], counters[rank:]
        if draw.chance(0.3):
            taps = list(map(mirrored, taps, widths))
        target = output.at(*(place + tap for place, tap in zip(places, taps, strict=True)))
        weight = over_inputs(program, counters[rank:]).make(draw, 0)
        pixel = over_inputs(program, places).make(draw, 0)
        fold(program, draw, target, "+", combine(program, weight, "*", pixel))


def scratch_line(program: Program, draw: Draw) -> None:
    """Rows share a line of scratch, and each fills all of it, or a growing or shrinking part."""
    rows, columns = some_sizes(draw, 2)
    line = program.new_array(draw, 1, Role.OUTPUT)
    with loop(program, draw, rows) as i:
        zero = constant(0)
        ends = draw.one_of([(columns, zero), (i + 1, zero), (columns, i)])
        with loop(program, draw, *ends) as j:
            program.say(f"{line.at(j)} = {over_inputs(program, [i, j]).stored(draw, 1)};")
        with ExitStack() as stack:
            outer = [i]
            if draw.chance(0.5):
                outer.append(stack.enter_context(loop(program, draw, size("p"))))
            total = program.name("sum")
            program.say(f"{program.type.name} {total} = 0;")
            with loop(program, draw, *ends) as j:
                factor = over_inputs(program, [j, outer[-1]]).make(draw, 0)
                fold(program, draw, total, "+", combine(program, load(line, j), "*", factor))
            program.say(f"{program.new_array(draw, len(outer), Role.OUTPUT).at(*outer)} = {total};")


def best_splits(program: Program, draw: Draw) -> None:
    """A recurrence over intervals that keeps its first or last best split."""
    n = size("n")
    table = program.new_array(draw, 2, Role.OUTPUT, UNSIGNED)
    splits = program.new_array(draw, 2, Role.OUTPUT, INT)
    with (
        loop(program, draw, n, constant(1), is_plain=True) as length,
        loop(program, draw, Index(f"n - {length.signed}", n.most)) as i,
    ):
        j = below(f"{i.signed} + {length.signed}", n)
        with loop(program, draw, j, i) as k:
            cost = program.name("cost")
            program.say(f"unsigned {cost} = ({table.at(i, k)} + {table.at(k + 1, j)}) % 1000;")
            with program.block(f"if ({cost} {draw.one_of(['<', '<='])} {table.at(i, j)})"):
                program.say(f"{table.at(i, j)} = {cost};")
                program.say(f"{splits.at(i, j)} = {k.signed};")
