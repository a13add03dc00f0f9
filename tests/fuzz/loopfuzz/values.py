"""Expressions whose results can be compared however their sums are ordered.

Integers never overflow while signed, and wrap freely while unsigned. Reals are all positive, so
nothing cancels and rounding errors stay small; branches look only at keys, which nothing writes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from loopfuzz.draw import Draw
from loopfuzz.loops import disturbed
from loopfuzz.program import FLOAT, INT, Array, Index, Program, Role, Type

LARGEST_INT = 2**31 - 1
# What is stored in an int is below this, so that millions of them can be added up.
SMALL_INT = 500


@dataclass(frozen=True)
class Value:
    text: str
    # For an integer, the largest magnitude, or None if it is unsigned. For a real, roughly how many
    # times larger it is than the numbers that it is made of.
    bound: float | None


Leaf = Callable[[Draw], Value]


def of_type(kind: Type, text: str) -> Value:
    return Value(text, 1 if kind.is_real else kind.bound)


def load(array: Array, *indices: Index) -> Value:
    if array.type == INT and array.role is not Role.OUTPUT:
        return Value(array.at(*indices), INT.high)
    return of_type(array.type, array.at(*indices))


def literal(program: Program, number: float) -> str:
    return f"{float(number)}{'f' if program.type == FLOAT else ''}"


def maths(program: Program, name: str) -> str:
    return name + ("f" if program.type == FLOAT else "")


def key(program: Program, draw: Draw, counters: Sequence[Index]) -> Value:
    subscripts = disturbed(draw, counters[-2:], 0.1)
    return load(program.array(draw, len(subscripts), Role.KEY), *subscripts)


def condition(program: Program, draw: Draw, counters: Sequence[Index]) -> str:
    own = draw.fork()
    kind = own.one_of(["data", "data", "affine", "parity", "flag", "both"])
    first, second = own.one_of(counters).signed, own.one_of(counters).signed
    relation = own.one_of(["<", ">", "<=", ">=", "!=", "=="])
    if kind == "data":
        middle = (program.type.low + program.type.high) / 2
        threshold = literal(program, middle) if program.type.is_real else str(int(middle))
        return f"{key(program, own, counters).text} {own.one_of('<>')} {threshold}"
    if kind == "affine":
        return f"{first} {relation} {own.one_of(['2', second + ' + 1', 'n / 2', 'm - ' + second])}"
    if kind == "parity":
        return f"({first} + {second} / 2) % {own.between(2, 3)} {own.one_of(['==', '!='])} 0"
    if kind == "flag":
        return own.one_of(["step > 1", "n > m", "p & 1"])
    left, right = condition(program, own, counters), condition(program, own, counters)
    return f"({left}) {own.one_of(['&&', '||'])} !({right})"


def combine(program: Program, left: Value, operator: str, right: Value) -> Value:
    """`left operator right`, for one of + - * & | ^."""
    text = f"({left.text} {operator} {right.text})"
    if left.bound is None or right.bound is None:
        return Value(text, None)
    bound = left.bound * right.bound if operator == "*" else left.bound + right.bound
    if operator in "&|^":
        bound = 2 * max(left.bound, right.bound)
    if program.type.is_real or bound <= LARGEST_INT:
        return Value(text, bound)
    return Value(f"((unsigned){left.text} {operator} {right.text})", None)


def either(test: str, left: Value, right: Value) -> Value:
    bound = None if left.bound is None or right.bound is None else max(left.bound, right.bound)
    return Value(f"({test} ? {left.text} : {right.text})", bound)


def extreme(program: Program, draw: Draw, name: str, left: Value, right: Value) -> Value:
    """The "min" or "max" of two values, by a macro, a conditional or the maths library."""
    chosen = either(f"{left.text} {'<' if name == 'min' else '>'} {right.text}", left, right)
    spelling = draw.one_of(["macro", "conditional", "library"])
    if spelling == "conditional" and len(chosen.text) < 160:
        return chosen
    is_library = spelling == "library" and program.type.is_real
    function = maths(program, f"f{name}") if is_library else name.upper()
    return Value(f"{function}({left.text}, {right.text})", chosen.bound)


def storable(program: Program, value: Value) -> str:
    """The value, scaled or cut so that storing it again and again does not overflow."""
    if program.type.is_real and value.bound and value.bound > 1:
        return f"{value.text} * {literal(program, round(1 / value.bound, 4) or 0.0001)}"
    if program.type == INT and (value.bound is None or value.bound > SMALL_INT):
        return f"(int){value.text} % {SMALL_INT - 1}"
    if program.type.bound and (value.bound is None or value.bound > 2**30):
        return f"({program.type.name}){value.text}"
    return value.text


class Expressions:
    """Makes expressions of the program's type from given leaves, inside given loops."""

    def __init__(self, program: Program, counters: Sequence[Index], leaves: Sequence[Leaf]):
        self.program, self.counters, self.leaves = program, counters, leaves

    def make(self, draw: Draw, depth: int = 2) -> Value:
        own = draw.fork()
        if depth == 0 or not own.chance(0.7):
            return self._leaf(own)
        operand = self.make(own, depth - 1)
        kind = own.weighted({"arithmetic": 8, "unary": 4, "extreme": 1, "select": 1, "helper": 0.7})
        if kind == "unary":
            return (self._real if self.program.type.is_real else self._integer)(own, operand)
        other = self.make(own, depth - 1)
        if kind == "select":
            return either(condition(self.program, own, self.counters), operand, other)
        if kind == "extreme":
            return extreme(self.program, own, own.one_of(["min", "max"]), operand, other)
        if kind == "helper":
            return self._helper(own, operand, other)
        operator = "+" if self.program.type.is_real else own.one_of("++-**^&|")
        return combine(self.program, operand, operator, other)

    def stored(self, draw: Draw, depth: int = 2) -> str:
        return storable(self.program, self.make(draw, depth))

    def _leaf(self, draw: Draw) -> Value:
        kind = draw.weighted({"given": 12, "constant": 1, "scalar": 1, "counter": 1})
        is_real = self.program.type.is_real
        if kind == "given":
            return draw.one_of(self.leaves)(draw.fork())
        if kind == "scalar":
            return Value("alpha", 1 if is_real else 3)
        if kind == "counter":
            counter = draw.one_of(self.counters).signed
            if is_real:
                return Value(f"({counter} % 5 * {literal(self.program, 0.25)})", 1)
            return Value(counter, 2**22)
        number = draw.between(1, 9)
        return Value(literal(self.program, number / 7), 1) if is_real else Value(str(number), 9)

    def _real(self, draw: Draw, operand: Value) -> Value:
        program, text = self.program, operand.text
        kind = draw.weighted(
            {"scale": 3, "key": 3, "divide": 1, "sqrt": 1, "distance": 1, "library": 1, "wide": 0.5}
        )
        factor = key(program, draw, self.counters).text if kind in ("key", "distance") else ""
        if kind == "key":
            return Value(f"({text} * {factor})", operand.bound)
        if kind == "divide":
            return Value(f"({text} / (alpha + {self._leaf(draw).text}))", operand.bound)
        if kind == "sqrt":
            return Value(f"{maths(program, 'sqrt')}({text})", operand.bound)
        if kind == "distance":
            other = key(program, draw, self.counters).text
            return Value(f"({text} * {maths(program, 'fabs')}({factor} - {other}))", operand.bound)
        if kind == "library":
            program.uses_maths_library = True
            name = maths(program, draw.one_of(["tanh", "log1p", "atan", "cbrt"]))
            return Value(f"{name}({text})", operand.bound)
        scale = "0.7" if kind == "wide" else literal(program, 0.7)
        return Value(f"({scale} * {text})", operand.bound)

    def _integer(self, draw: Draw, operand: Value) -> Value:
        text, bound = operand.text, operand.bound
        amount = draw.between(2, 9)
        options = [
            Value(f"({text} / {amount})", bound),
            Value(f"({text} % {amount})", bound and amount),
            Value(f"({text} >> {amount - 1})", bound),
            Value(f"({text} / step)", bound),
            Value(f"({text} % (step + 2))", bound and 8),
            Value(f"((unsigned){text} << {amount})", None),
            Value(f"((unsigned){text} >> (step + {amount}))", None),
            Value(f"(unsigned char){text}", 255),
            Value(f"(short){text}", 32768),
            Value(f"(-{text})", bound),
            Value(f"(~{text})", None) if bound is None else Value(f"abs({text})", bound),
            Value(f"({text} > {amount})", 1),
            Value(f"({text} * 2654435761u)", None),
            Value(f"(int)((long)(int){text} * 1000003 % 9973)", 9973),
        ]
        return draw.one_of(options)

    def _helper(self, draw: Draw, first: Value, second: Value) -> Value:
        kind = self.program.type
        name = self.program.name("own_helper")
        x, y = of_type(kind, "x"), of_type(kind, "y")
        mixed = storable(self.program, combine(self.program, x, "+", y))
        body = draw.one_of(
            [
                f"return {mixed};",
                "if (x > y)\n        return x;\n    return y;",
                f"for (int round = 0; round < 3; round++)\n        x = {mixed};\n    return x;",
            ]
        )
        self.program.helpers[name] = (
            f"static {kind.name} {name}({kind.name} x, {kind.name} y)\n{{\n    {body}\n}}\n"
        )
        arguments = f"{storable(self.program, first)}, {storable(self.program, second)}"
        return of_type(kind, f"{name}({arguments})")


def fixed(value: Value) -> Leaf:
    return lambda _: value


def inputs(program: Program, counters: Sequence[Index], disturbance: float = 0.15) -> Leaf:
    """Loads of inputs, subscripted by some or all of the counters."""

    def leaf(draw: Draw) -> Value:
        used = list(counters[-3:])
        if draw.chance(0.25) and len(used) > 1:
            del used[draw.between(0, len(used) - 1)]
        subscripts = disturbed(draw, used, disturbance)
        return load(program.array(draw, len(used), Role.INPUT), *subscripts)

    return leaf


def over_inputs(program: Program, counters: Sequence[Index], *more: Value) -> Expressions:
    return Expressions(program, counters, [*map(fixed, more), inputs(program, counters)])
