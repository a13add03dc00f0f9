"""The ways in which people spell a loop and a subscript."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from loopfuzz.draw import Draw
from loopfuzz.program import INT, SIZE_NAMES, Index, Program, below, constant, size

COUNTER_TYPES = {"int": 20, "long": 2, "size_t": 2, "unsigned": 2, "short": 0.5}
SPELLINGS = {"<": 16, "<=": 2, "down": 2, "step": 1.5, "outside": 2, "while": 1, "!=": 0.5}
ZERO = constant(0)


def some_sizes(draw: Draw, count: int) -> list[Index]:
    """Bounds for nested loops: as a rule different sizes, and now and then a constant."""
    own = draw.fork()
    bounds = []
    for level in range(count):
        kind = own.weighted({"own": 12, "first": 2, "constant": 1.5})
        length = own.one_of([3, 1, 2, 4, 8, 17, 32])
        name = SIZE_NAMES[level % len(SIZE_NAMES) if kind == "own" else 0]
        bounds.append(constant(length) if kind == "constant" else size(name))
    return bounds


def _heading(draw: Draw, name: str, kind: str, spelling: str, ends: tuple[Index, Index]) -> str:
    lower, upper = ends
    is_unsigned = kind in ("size_t", "unsigned")
    first, last = lower.text if lower.is_int else lower.signed, upper.text
    if not upper.is_int or is_unsigned:
        last = upper.signed
    # A bound may be negative, which an unsigned counter would take for a large number.
    counter = f"(long){name}" if is_unsigned and "-" in last else name
    step = draw.one_of([f"{name}++", f"++{name}", f"{name} += 1"])
    if spelling == "down" and not is_unsigned:
        return f"for ({kind} {name} = {last} - 1; {name} >= {first}; {name}--)"
    if spelling == "down" and "-" not in last:
        return f"for ({kind} {name} = {last}; {name}-- > {first};)"
    if spelling == "<=" and not is_unsigned:
        return f"for ({kind} {name} = {first}; {name} <= {last} - 1; {step})"
    if spelling == "!=" and first == "0" and "-" not in last:
        return f"for ({kind} {name} = 0; {name} != {last}; {step})"
    if spelling == "step":
        step = f"{name} += {draw.one_of(['2', '3', '4', 'step'])}"
    return f"for ({kind} {name} = {first}; {counter} < {last}; {step})"


@contextmanager
def loop(
    program: Program, draw: Draw, upper: Index, lower: Index = ZERO, is_plain: bool = False
) -> Iterator[Index]:
    """A loop within [lower, upper). A plain one visits all of it, and owns its counter."""
    own = draw.fork()
    name = program.name("ijkl"[len(program.trips) % 4])
    kind, spelling = own.weighted(COUNTER_TYPES), own.weighted(SPELLINGS)
    if is_plain and spelling not in ("<", "<="):
        spelling = "<"
    if spelling in ("outside", "while"):
        counter = program.result(name + "_last" * own.chance(0.5), INT, "-7")
        if "_last" not in counter:
            program.endings.pop()
        name, kind = counter, "int"
        heading = _heading(own, name, kind, "<", (lower, upper)).replace("(int ", "(", 1)
    else:
        heading = _heading(own, name, kind, spelling, (lower, upper))
    if spelling == "while":
        program.say(f"{name} = {lower.signed};")
        heading = f"while ({name} < {upper.signed})"
    with program.repeated(heading, upper.most):
        if spelling != "while":
            yield below(name, upper, kind in ("int", "short"))
            return
        # The inner loop keeps a `continue` in the body from skipping the step.
        start = len(program.lines)
        yield below(name, upper)
        if any("continue" in line for line in program.lines[start:]):
            indent = "    " * program.depth
            program.lines.insert(start, indent + "do {")
            program.say("} while (0);")
        program.say(f"{name}++;")


@contextmanager
def nest(
    program: Program, draw: Draw, uppers: Sequence[Index], margin: int = 0, is_plain: bool = False
) -> Iterator[list[Index]]:
    """Nested loops that stay `margin` away from both ends, now and then in another order."""
    own = draw.fork()
    order = list(range(len(uppers)))
    if own.chance(0.2):
        order.reverse()
    counters: dict[int, Index] = {}
    with ExitStack() as stack:
        for axis in order:
            inner = loop(program, own, uppers[axis] + -margin, constant(margin), is_plain)
            counters[axis] = stack.enter_context(inner)
        yield [counters[axis] for axis in range(len(uppers))]


def disturbed(draw: Draw, counters: Sequence[Index], probability: float) -> list[Index]:
    """Subscripts that are the counters, or affine and nearly affine functions of them."""
    own = draw.fork()
    subscripts = list(counters)
    if own.chance(probability / 2):
        subscripts.reverse()
    for place, counter in enumerate(list(subscripts)):
        choice = own.fork()
        if not choice.chance(probability):
            continue
        amount = choice.between(1, 3)
        options = [
            counter + amount,
            counter + amount,
            counter * (amount + 1) + choice.between(0, amount),
            counter + choice.one_of(counters),
            constant(amount - 1),
            Index(f"{counter.factor} / {amount + 1}", counter.most, counter.is_int),
            below(f"{counter.factor} % {amount + 1}", constant(amount + 1), counter.is_int),
            counter + size("step"),
            counter * size("step"),
        ]
        subscripts[place] = choice.one_of(options)
    return subscripts


def mirrored(counter: Index, upper: Index) -> Index:
    return below(f"{upper.text} - 1 - {counter.factor}", upper, counter.is_int)
