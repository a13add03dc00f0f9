"""Nests whose iterations depend on each other, so that a wrong schedule shows."""

from contextlib import nullcontext
from dataclasses import replace

from loopfuzz.draw import Draw
from loopfuzz.forms.contractions import triangle
from loopfuzz.forms.reductions import fold, fold_inputs
from loopfuzz.loops import disturbed, loop, nest, some_sizes
from loopfuzz.program import INT, Array, Index, Program, Role, below, constant, size
from loopfuzz.values import (
    Expressions,
    Value,
    combine,
    condition,
    extreme,
    inputs,
    load,
    of_type,
    over_inputs,
    storable,
)


def random_statement(
    program: Program, draw: Draw, pool: list[Array], counters: list[Index]
) -> None:
    def element(choice: Draw) -> Value:
        array = choice.one_of(pool)
        picked = counters[-array.rank :]
        if choice.chance(0.3) or len(picked) < array.rank:
            picked = [choice.one_of(counters) for _ in range(array.rank)]
        return load(array, *disturbed(choice, picked, 0.25))

    own = draw.fork()
    is_guarded = own.chance(0.15)
    with (
        program.block(f"if ({condition(program, own, counters)})") if is_guarded else nullcontext()
    ):
        target = element(own.fork())
        value = Expressions(program, counters, [element, inputs(program, counters)]).make(own)
        if own.chance(0.4):
            value = combine(program, target, "+", value)
        program.say(f"{target.text} = {storable(program, value)};")


def random_loop(program: Program, draw: Draw, pool: list[Array], outer: list[Index]) -> None:
    upper = some_sizes(draw, len(outer) + 1)[-1]
    with loop(program, draw, *triangle(draw, upper, outer)) as counter:
        counters = [*outer, counter]
        for own in draw.several(3, 0.45):
            if own.chance([0.7, 0.3, 0][len(outer)]) and len(outer) < 2:
                random_loop(program, own, pool, counters)
            else:
                random_statement(program, own, pool, counters)


def affine(program: Program, draw: Draw) -> None:
    """Any imperfect nest of affine statements over a few arrays."""
    pool = [program.array(own, own.one_of([2, 2, 1]), Role.OUTPUT) for own in draw.several(4, 0.7)]
    random_loop(program, draw, pool, [])


def update(program: Program, draw: Draw, target: Value, left: Value, right: Value) -> None:
    """An elimination step, in arithmetic that stays bounded."""
    if draw.chance(0.25):
        value = extreme(program, draw, "min", target, combine(program, left, "+", right))
    elif program.type.is_real:
        term = Value(f"{left.text} * {right.text} / (1 + {right.text}) / 64", 0)
        value = combine(program, target, "+", term)
    else:
        value = combine(program, target, "-", combine(program, left, "*", right))
    is_compound = value.text.startswith(f"({target.text} ") and value.bound in (None, 1)
    operator = value.text[len(target.text) + 2]
    if is_compound and operator in "+-" and program.type != INT and draw.chance(0.7):
        program.say(f"{target.text} {operator}= {value.text[len(target.text) + 4 : -1]};")
    else:
        program.say(f"{target.text} = {storable(program, value)};")


def elimination(program: Program, draw: Draw) -> None:
    """Factorisations, triangular solves and shortest paths, all in place."""
    matrix, n = program.new_array(draw, 2, Role.OUTPUT), size("n")
    kind = draw.one_of(["right-looking", "left-looking", "solve", "paths"])

    def step(i: Index, j: Index, k: Index) -> None:
        other = (j, k) if draw.chance(0.2) else (k, j)
        update(program, draw, load(matrix, i, j), load(matrix, i, k), load(matrix, *other))

    def scale(i: Index, k: Index) -> None:
        value = combine(program, load(matrix, i, k), "+", load(matrix, k, k))
        program.say(f"{matrix.at(i, k)} = {storable(program, value)};")

    with loop(program, draw, n) as first:
        if kind == "right-looking":
            with loop(program, draw, n, first + 1) as i:
                scale(i, first)
            with loop(program, draw, n, first + 1) as i, loop(program, draw, n, first + 1) as j:
                step(i, j, first)
        elif kind == "left-looking":
            with loop(program, draw, first) as j:
                with loop(program, draw, j) as k:
                    step(first, j, k)
                scale(first, j)
            with loop(program, draw, n, first) as j, loop(program, draw, first) as k:
                step(first, j, k)
        elif kind == "solve":
            factors = program.array(draw, 2, Role.KEY)
            with loop(program, draw, size("m")) as j, loop(program, draw, first) as k:
                solved = load(matrix, first, j), load(factors, first, k), load(matrix, k, j)
                update(program, draw, *solved)
        else:
            with nest(program, draw, [n, n]) as (i, j):
                step(i, j, first)


def recurrence(program: Program, draw: Draw) -> None:
    """Tables of dynamic programming and running sums."""
    bounds = some_sizes(draw, draw.weighted({2: 4, 1: 1, 3: 1}))
    table = program.new_array(draw, len(bounds), Role.OUTPUT)
    with nest(program, draw, bounds, 1) as counters:
        value = over_inputs(program, counters).make(draw, 1)
        for own in draw.several(3, 0.6):
            earlier = load(table, *(counter + own.one_of([-1, 0, 0, 1]) for counter in counters))
            if own.chance(0.3):
                value = extreme(program, own, "max", value, earlier)
            else:
                value = combine(program, value, "+", earlier)
        program.say(f"{table.at(*counters)} = {storable(program, value)};")


def carried_scalar(program: Program, draw: Draw) -> None:
    """Running counters, compaction, values from the last iteration, and early exits."""
    bounds = some_sizes(draw, draw.between(1, 2))
    kind = draw.one_of(
        ["counter", "counter", "pointer", "compact", "previous", "sometimes", "exit"]
    )
    output = program.new_array(draw, 1, Role.OUTPUT, is_plain=True)
    stride = draw.between(1, 3)
    count = bounds[0] * bounds[-1] * stride if len(bounds) > 1 else bounds[0] * stride
    name = program.result(
        "carried", program.type if kind in ("previous", "sometimes") else INT, "0"
    )
    slot = output.at(below(name, count)) if kind in ("counter", "pointer", "compact") else ""
    if kind == "pointer":
        program.say(f"{program.type.name} *{name}_cursor = {output.pointer};")
    with nest(program, draw, bounds) as counters:
        value = over_inputs(program, counters).stored(draw)
        if kind == "counter":
            program.say(f"{slot} = {value};")
            program.say(f"{name} += {stride};")
        elif kind == "pointer":
            program.say(f"*{name}_cursor++ = {value};")
        elif kind == "compact":
            test = condition(program, draw, counters)
            program.say(f"if ({test}) {slot.replace(f'[{name}]', f'[{name}++]')} = {value};")
        else:
            target = program.array(draw, len(counters), Role.OUTPUT).at(*counters)
            test = "" if kind == "previous" else f"if ({condition(program, draw, counters)}) "
            program.say(f"{test}{'break' if kind == 'exit' else f'{name} = {value}'};")
            if kind == "previous":
                program.lines.insert(-1, "    " * program.depth + f"{target} = {name};")
            else:
                program.say(f"{target} = {value if kind == 'exit' else name};")


def sparse(program: Program, draw: Draw) -> None:
    """Rows whose bounds and columns are data."""
    longest, width = draw.one_of([3, 40]), draw.one_of([5, 300])
    starts = program.new_array(draw, 1, Role.KEY, replace(INT, low=0, high=longest), True)
    starts.is_offsets = True
    columns = program.new_array(draw, 1, Role.KEY, replace(INT, low=0, high=width - 1))
    with loop(program, draw, size("n")) as row:
        total, entry = program.name("sum"), below(program.name("e"), size("n") * longest)
        program.say(f"{program.type.name} {total} = 0;")
        ends = f"{entry.text} = {starts.at(row)}; {entry.text} < {starts.at(row + 1)}"
        with program.repeated(f"for (int {ends}; {entry.text}++)", lambda _: longest):
            column = below(columns.at(entry), constant(width))
            weight = load(program.array(draw, 1, Role.KEY), entry)
            gathered = load(program.array(draw, 1, Role.INPUT), column)
            fold(program, draw, total, "+", combine(program, weight, "*", gathered))
            if draw.chance(0.2):
                fold_inputs(
                    program, draw, program.new_array(draw, 1, Role.OUTPUT).at(column), [row]
                )
        result = storable(program, of_type(program.type, total))
        program.say(f"{program.array(draw, 1, Role.OUTPUT).at(row)} = {result};")
