"""Loops whose iterations are independent, with the things that people put inside them."""

from collections.abc import Callable
from dataclasses import replace

from loopfuzz.draw import Draw
from loopfuzz.loops import disturbed, loop, mirrored, nest, some_sizes
from loopfuzz.program import INT, Index, Program, Role, below, constant, size
from loopfuzz.values import (
    Value,
    combine,
    condition,
    load,
    of_type,
    over_inputs,
    storable,
)

Ingredient = Callable[[Program, Draw, list[Index]], Value]


def temporary(program: Program, draw: Draw, counters: list[Index]) -> Value:
    name = program.name("value")
    program.say(f"{program.type.name} {name} = {over_inputs(program, counters).stored(draw)};")
    return of_type(program.type, name)


def branches(program: Program, draw: Draw, counters: list[Index]) -> Value:
    value = temporary(program, draw, counters)
    with program.block(f"if ({condition(program, draw, counters)})"):
        program.say(f"{value.text} = {over_inputs(program, counters, value).stored(draw)};")
    if draw.chance(0.5):
        with program.block("else"):
            program.say(f"{value.text} = {over_inputs(program, counters, value).stored(draw)};")
    return value


def outer_scalar(program: Program, draw: Draw, counters: list[Index]) -> Value:
    """Private to an iteration, but declared outside and read afterwards."""
    name = program.result("last", program.type, "1")
    program.say(f"{name} = {over_inputs(program, counters).stored(draw)};")
    return of_type(program.type, name)


def private_array(program: Program, draw: Draw, counters: list[Index]) -> Value:
    name, length = program.name("window"), draw.between(2, 5)
    program.say(f"{program.type.name} {name}[{length}];")
    with loop(program, draw, constant(length), is_plain=True) as place:
        shifted = [*counters[:-1], counters[-1] + place]
        program.say(f"{name}[{place.text}] = {over_inputs(program, shifted).stored(draw, 1)};")
    chosen = of_type(program.type, f"{name}[{counters[0].factor} % {length}]")
    return combine(program, of_type(program.type, f"{name}[{length - 1}]"), "+", chosen)


def data_loop(program: Program, draw: Draw, counters: list[Index]) -> Value:
    value, rest = temporary(program, draw, counters), program.name("rest")
    counts = program.new_array(draw, 1, Role.KEY, replace(INT, low=0, high=40))
    program.say(f"int {rest} = {counts.at(counters[-1])};")
    with program.repeated(f"while ({rest} > 1)", lambda _: 4):
        program.say(f"{value.text} = {over_inputs(program, counters, value).stored(draw, 1)};")
        if draw.chance(0.4):
            program.say(f"if ({rest} == 5) break;")
        program.say(f"{rest} /= 2;")
    return value


def gather(program: Program, draw: Draw, counters: list[Index]) -> Value:
    limit = draw.one_of([7, 64, 1000])
    places = program.new_array(draw, 1, Role.KEY, replace(INT, low=0, high=limit - 1))
    place = below(places.at(counters[-1]), constant(limit))
    subscripts = draw.one_of([[place], [place, counters[0]], [counters[0], place]])
    return load(program.array(draw, len(subscripts), Role.INPUT), *subscripts)


def optional_input(program: Program, draw: Draw, counters: list[Index]) -> Value:
    array = program.new_array(draw, 1, Role.KEY, is_plain=True)
    array.is_optional = True
    element = load(array, counters[-1])
    return Value(
        f"({array.pointer}{draw.one_of(['', ' != NULL'])} ? {element.text} : 1)", element.bound
    )


def cases(program: Program, draw: Draw, counters: list[Index]) -> Value:
    value = temporary(program, draw, counters)
    with program.block(f"switch ({counters[-1].factor} % 4)"):
        for label in ("case 0", "case 2", "default"):
            stored = over_inputs(program, counters, value).stored(draw, 1)
            program.say(f"{label}: {value.text} = {stored};{' break;' * (not draw.chance(0.3))}")
    return value


def row_pointer(program: Program, draw: Draw, counters: list[Index]) -> Value:
    array, name = program.new_array(draw, 2, Role.INPUT, is_plain=True), program.name("row")
    element = load(array, counters[0], counters[-1])
    start = array.offset([counters[0], constant(0)])
    spelled = draw.one_of([f"{array.pointer} + {start}", f"&{array.pointer}[{start}]"])
    program.say(f"const {program.type.name} *{name} = {spelled};")
    column = counters[-1].text
    return Value(draw.one_of([f"{name}[{column}]", f"(*({name} + {column}))"]), element.bound)


INGREDIENTS: list[Ingredient] = [
    temporary,
    branches,
    outer_scalar,
    private_array,
    data_loop,
    gather,
    optional_input,
    cases,
    row_pointer,
]


def store(program: Program, draw: Draw, subscripts: list[Index], value: str) -> None:
    target = program.array(draw, len(subscripts), Role.OUTPUT)
    operator = draw.weighted({"=": 3, "+=": 1})
    if draw.chance(0.2) and target.is_plain:
        place = program.name("place")
        program.say(
            f"{draw.one_of(['int', 'size_t', 'long'])} {place} = {target.offset(subscripts)};"
        )
        program.say(f"{target.pointer}[{place}] {operator} {value};")
    else:
        program.say(f"{target.at(*subscripts)} {operator} {value};")


def body(program: Program, draw: Draw, counters: list[Index], bounds: list[Index]) -> None:
    skip = draw.fork()
    if skip.chance(0.08):
        program.say(f"if ({condition(program, skip, counters)}) continue;")
    made = [own.one_of(INGREDIENTS)(program, own, counters) for own in draw.extras(2, 0.35)]
    for own in draw.several(3, 0.4):
        subscripts = list(counters)
        if own.chance(0.1):
            subscripts[-1] = mirrored(counters[-1], bounds[-1])
        value = over_inputs(program, counters).make(own)
        for part in made:
            value = combine(program, value, "+", part)
        guard = f"if ({condition(program, own, counters)})" if own.chance(0.2) else None
        arguments = (own, disturbed(own, subscripts, 0.12), storable(program, value))
        if guard:
            with program.block(guard):
                store(program, *arguments)
        else:
            store(program, *arguments)


def elementwise(program: Program, draw: Draw) -> None:
    bounds = some_sizes(draw, draw.weighted({1: 3, 2: 5, 3: 1.5}))
    with nest(program, draw, bounds) as counters:
        body(program, draw, counters, bounds)


def split_index(program: Program, draw: Draw) -> None:
    rows, columns = size("n"), size("m")
    with loop(program, draw, rows * columns, is_plain=True) as flat:
        row, column = program.name("y"), program.name("x")
        program.say(f"int {row} = {flat.text} / m, {column} = {flat.text} % m;")
        body(program, draw, [below(row, rows), below(column, columns)], [rows, columns])
    # Its counter must hold the product.
    program.lines = [
        line.replace(f"(short {flat.text} ", f"(int {flat.text} ") for line in program.lines
    ]


def marked(program: Program, draw: Draw) -> None:
    """A nest under a pragma, which promises that its iterations are independent."""
    program.may_alias = False
    bounds = some_sizes(draw, draw.between(1, 2))
    pragmas = ["omp parallel for", "acc parallel loop", "pencil independent", "heddle independent"]
    program.say(f"#pragma {draw.one_of(pragmas)}")
    with nest(program, draw, bounds, is_plain=True) as counters:
        value = over_inputs(program, counters).stored(draw)
        program.say(f"{program.new_array(draw, len(bounds), Role.OUTPUT).at(*counters)} = {value};")
