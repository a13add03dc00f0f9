"""Sums and their kin: to a scalar, along rows or columns, and into bins."""

from contextlib import ExitStack, nullcontext
from dataclasses import replace

from loopfuzz.draw import Draw
from loopfuzz.loops import loop, nest, some_sizes
from loopfuzz.program import FLOAT, INT, UNSIGNED, Index, Program, Role, below, constant
from loopfuzz.values import (
    Value,
    condition,
    extreme,
    key,
    literal,
    of_type,
    over_inputs,
    storable,
)


def some_operator(program: Program, draw: Draw) -> str:
    weights = {"+": 8.0, "min": 1, "max": 2}
    if program.type.is_real or program.type.bound is None:
        weights["*"] = 0.7
    if not program.type.is_real:
        weights |= {"-": 1, "^": 1, "|": 0.3, "&": 0.3}
    return draw.weighted(weights)


def fold(program: Program, draw: Draw, total: str, operator: str, term: Value) -> None:
    own = draw.fork()
    value = f"({storable(program, term)})"
    if operator == "*" and program.type.is_real:
        value = f"({literal(program, 1)} + {value} / (65536 + {value}))"
    elif operator == "*":
        value = f"({value} | 1)"
    if operator not in ("min", "max"):
        spellings = [f"{total} {operator}= {value};", f"{total} = {total} {operator} {value};"]
        if operator != "-":
            spellings.append(f"{total} = {value} {operator} {total};")
        program.say(own.one_of([spellings[0], *spellings]))
        return
    name = program.name("candidate")
    program.say(f"{program.type.name} {name} = {value};")
    if own.chance(0.5):
        program.say(f"if ({name} {'<' if operator == 'min' else '>'} {total}) {total} = {name};")
    else:
        both = of_type(program.type, total), of_type(program.type, name)
        program.say(f"{total} = {extreme(program, own, operator, *both).text};")


def fold_inputs(program: Program, draw: Draw, total: str, counters: list[Index]) -> None:
    own = draw.fork()
    operator, is_guarded = some_operator(program, own), own.chance(0.2)
    with (
        program.block(f"if ({condition(program, own, counters)})") if is_guarded else nullcontext()
    ):
        fold(program, own, total, operator, over_inputs(program, counters).make(own))


def track_place(program: Program, draw: Draw, counters: list[Index], best: str, place: str) -> None:
    """An argmin or argmax, whose ties must go to the same iteration as in the source."""
    element = key(program, draw, counters).text
    with program.block(f"if ({element} {draw.one_of(['<', '>', '<=', '>='])} {best})"):
        program.say(f"{best} = {element};")
        program.say(f"{place} = {counters[-1].text};")


def to_scalars(program: Program, draw: Draw) -> None:
    with nest(program, draw, some_sizes(draw, draw.weighted({1: 3, 2: 2, 3: 0.5}))) as counters:
        for own in draw.several(3, 0.4):
            kinds = {"fold": 8, "place": 2, "count": 1, "flag": 0.5, "store": 1, "logic": 0.7}
            kind = own.weighted(kinds)
            if kind == "fold":
                fold_inputs(program, own, program.result("total", program.type, "1"), counters)
            elif kind == "place":
                best = program.result("best", program.type, "1")
                track_place(program, own, counters, best, program.result("where", INT, "-1"))
            elif kind == "logic":
                first, operator = own.one_of([("1", "&&"), ("0", "||"), ("2", "&&")])
                name = program.result("truth", INT, first)
                program.say(f"{name} = {name} {operator} ({condition(program, own, counters)});")
            elif kind == "store":
                target = program.array(own, len(counters), Role.OUTPUT).at(*counters)
                program.say(f"{target} = {over_inputs(program, counters).stored(own)};")
            else:
                name = program.result(kind, INT, "0")
                action = f"{name}++" if kind == "count" else f"{name} = 1"
                program.say(f"if ({condition(program, own, counters)}) {action};")


def into_arrays(program: Program, draw: Draw) -> None:
    """Totals that live in memory, each subscripted by some of the counters."""
    with nest(program, draw, some_sizes(draw, draw.weighted({2: 4, 3: 1}))) as counters:
        for own in draw.several(2, 0.5):
            kept = own.shuffled(counters)[: own.between(1, len(counters) - 1)]
            if own.chance(0.1):
                kept = [constant(0)]
            fold_inputs(
                program, own, program.array(own, len(kept), Role.OUTPUT).at(*kept), counters
            )


def along_rows(program: Program, draw: Draw) -> None:
    """Row totals in scalars, which later loops over the row may use, as a softmax does."""
    *outer, length = some_sizes(draw, draw.weighted({2: 4, 3: 1}))
    with nest(program, draw, outer) as rows:
        known: list[Value] = []
        for own in draw.several(2, 0.5):
            total = program.name("total")
            program.say(f"{program.type.name} {total} = {own.one_of(['0', '1', 'alpha'])};")
            upper = rows[-1] + 1 if own.chance(0.15) else length
            with loop(program, own, upper) as column:
                term = over_inputs(program, [*rows, column], *known).make(own)
                fold(program, own, total, some_operator(program, own), term)
            known.append(of_type(program.type, total))
        with ExitStack() as stack:
            if draw.chance(0.4):
                rows = [*rows, stack.enter_context(loop(program, draw, length))]
            for total_value in known:
                value = over_inputs(program, rows, total_value, total_value).stored(draw, 1)
                program.say(f"{program.array(draw, len(rows), Role.OUTPUT).at(*rows)} = {value};")


def nearest(program: Program, draw: Draw) -> None:
    points, choices = some_sizes(draw, 2)
    with loop(program, draw, points) as point:
        best, place = program.name("best"), program.name("where")
        program.say(f"{program.type.name} {best} = 1;")
        program.say(f"int {place} = -1;")
        with loop(program, draw, choices) as choice:
            track_place(program, draw, [point, choice], best, place)
        labels = program.new_array(draw, 1, Role.OUTPUT, replace(INT, low=0))
        program.say(f"{labels.at(point)} = {place};")


def some_bin(program: Program, draw: Draw, counters: list[Index]) -> Index:
    own = draw.fork()
    count = own.one_of([4, 1, 16, 256, 5000])
    kind = own.one_of(["stored", "masked", "scaled", "sum"])
    if kind == "sum":
        return counters[0] + counters[-1]
    keys = {"stored": replace(INT, low=0, high=count - 1), "masked": UNSIGNED, "scaled": FLOAT}
    element = program.new_array(own, len(counters), Role.KEY, keys[kind]).at(*counters)
    if kind == "scaled":
        return below(f"(int)({element} * {count * 0.55:.2f}f + 0.01f)", constant(count + 1))
    return below(element if kind == "stored" else f"{element} % {count}", constant(count), False)


def into_bins(program: Program, draw: Draw) -> None:
    with nest(program, draw, some_sizes(draw, draw.between(1, 2))) as counters:
        place = [some_bin(program, draw, counters)]
        if draw.chance(0.2):
            place.insert(draw.between(0, 1), counters[0])
        for own in draw.several(2, 0.5):
            kind = own.weighted({"fold": 4, "count": 2, "overwrite": 0.5})
            target = program.new_array(own, len(place), Role.OUTPUT).at(*place)
            if kind == "fold":
                fold_inputs(program, own, target, counters)
            elif kind == "count":
                program.say(f"{target}++;")
            else:
                program.say(f"{target} = {over_inputs(program, counters).stored(own)};")
