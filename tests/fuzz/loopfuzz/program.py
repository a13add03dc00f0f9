"""A program being written: its arrays, its statements, and how far its subscripts reach."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from math import prod

from loopfuzz.draw import Draw

SIZE_NAMES = ("n", "m", "p")
Sizes = dict[str, int]
Measure = Callable[[Sizes], int]


@dataclass(frozen=True)
class Type:
    name: str
    code: str  # As in Python's array module
    low: float  # The range of first values
    high: float
    bound: int | None = None  # Of any value, for a type that is signed once promoted

    @property
    def is_real(self) -> bool:
        return self.code in "fd"


FLOAT = Type("float", "f", 0.25, 1.75)
DOUBLE = Type("double", "d", 0.25, 1.75)
INT = Type("int", "i", -100, 100, 2**31 - 1)
UNSIGNED = Type("unsigned", "I", 0, 2**32 - 1)
UNSIGNED_LONG = Type("unsigned long", "L", 0, 2**52)
BYTE = Type("unsigned char", "B", 0, 255, 255)
SIGNED_BYTE = Type("signed char", "b", -128, 127, 128)
SHORT = Type("short", "h", -32768, 32767, 32768)
UNSIGNED_SHORT = Type("unsigned short", "H", 0, 65535, 65535)


@dataclass(frozen=True)
class Index:
    """An integer that is never negative, and the most that it can be at given sizes."""

    text: str
    most: Measure
    is_int: bool = True

    @property
    def factor(self) -> str:
        return self.text if " " not in self.text else f"({self.text})"

    @property
    def signed(self) -> str:
        return self.factor if self.is_int else f"(int){self.factor}"

    def __add__(self, other: "Index | int") -> "Index":
        term = constant(other) if isinstance(other, int) else other
        if term.text == "0":
            return self
        text = f"{self.text} + {term.text}".replace("+ -", "- ")
        return Index(text, lambda s: self.most(s) + term.most(s), self.is_int and term.is_int)

    def __mul__(self, other: "Index | int") -> "Index":
        term = constant(other) if isinstance(other, int) else other
        if term.text == "1":
            return self
        return Index(
            f"{self.factor} * {term.factor}",
            lambda s: max(self.most(s), 0) * max(term.most(s), 0),
            self.is_int and term.is_int,
        )


def constant(value: int) -> Index:
    return Index(str(value), lambda _: value)


def size(name: str) -> Index:
    return Index(name, lambda sizes: sizes[name])


def below(text: str, limit: Index, is_int: bool = True) -> Index:
    return Index(text, lambda sizes: limit.most(sizes) - 1, is_int)


class Layout(Enum):
    FLAT = "a[i * lda + j]"
    MACRO = "AT(a, lda, i, j)"
    VARIABLE = "a[i][j], of a variable-length array"
    TABLE = "a[i][j], through tables of rows"
    FIELD = "a[i * lda + j].value"
    MEMBER = "data->a[i * lda + j]"
    GLOBAL = "a[i * lda + j], of a global pointer"
    TEMPORARY = "allocated and freed by the function itself"


class Role(Enum):
    INPUT = "only read, but it may share memory with an output"
    KEY = "only read, and safe to branch on or to subscript with"
    OUTPUT = "written"


@dataclass(eq=False)
class Array:
    name: str
    type: Type
    rank: int
    role: Role
    layout: Layout
    reaches: list[list[Measure]]
    is_optional: bool = False  # NULL in some runs
    is_offsets: bool = False  # Holds running sums
    twin: "Array | None" = None  # One that it is swapped with, whose strides it must have

    def stride(self, dimension: int) -> str:
        """Stands for the length of an inner dimension, until all subscripts are known."""
        return f"@{self.name}.{dimension}@"

    def extent(self, dimension: int, sizes: Sizes) -> int:
        return max([0, *(reach(sizes) + 1 for reach in self.reaches[dimension])])

    @property
    def pointer(self) -> str:
        return f"data->{self.name}" if self.layout is Layout.MEMBER else self.name

    def offset(self, indices: Sequence[Index]) -> str:
        for reaches, index in zip(self.reaches, indices, strict=True):
            reaches.append(index.most)
        whole = indices[0]
        for dimension, index in enumerate(indices[1:], 1):
            whole = Index(f"{whole.factor} * {self.stride(dimension)} + {index.text}", index.most)
        return whole.text

    def at(self, *indices: Index) -> str:
        offset = self.offset(indices)
        if self.layout in (Layout.VARIABLE, Layout.TABLE):
            return self.name + "".join(f"[{index.text}]" for index in indices)
        if self.layout is Layout.MACRO:
            return f"AT({self.name}, {self.stride(1)}, {indices[0].text}, {indices[1].text})"
        return f"{self.pointer}[{offset}]" + (".value" if self.layout is Layout.FIELD else "")

    @property
    def is_plain(self) -> bool:
        """Whether `pointer` points to the elements themselves."""
        return self.layout not in (Layout.VARIABLE, Layout.TABLE, Layout.FIELD)


@dataclass
class Program:
    """Names that start with `own_` get the program's number when a file is put together."""

    type: Type
    layout: Layout  # That of most of its arrays
    arrays: list[Array] = field(default_factory=list)
    helpers: dict[str, str] = field(default_factory=dict)
    declarations: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    endings: list[str] = field(default_factory=list)
    trips: list[Measure] = field(default_factory=list)  # Of the loops now open
    nests: list[list[Measure]] = field(default_factory=list)
    names: Counter[str] = field(default_factory=Counter)
    depth: int = 1
    may_alias: bool = True
    uses_maths_library: bool = False

    def name(self, stem: str) -> str:
        self.names[stem] += 1
        return stem if self.names[stem] == 1 else f"{stem}_{self.names[stem]}"

    def say(self, line: str) -> None:
        self.lines.append(line if line.startswith("#") else "    " * self.depth + line)

    @contextmanager
    def block(self, heading: str) -> Iterator[None]:
        self.say(f"{heading} {{".strip())
        self.depth += 1
        yield
        self.depth -= 1
        self.say("}")

    @contextmanager
    def repeated(self, heading: str, trips: Measure) -> Iterator[None]:
        self.trips.append(trips)
        self.nests.append(list(self.trips))
        with self.block(heading):
            yield
        self.trips.pop()

    def work(self, sizes: Sizes) -> int:
        return sum(prod(max(trips(sizes), 1) for trips in nest) for nest in self.nests)

    def result(self, stem: str, kind: Type, first: str) -> str:
        """A variable of the whole function, whose last value is reported."""
        name = self.name(stem)
        self.declarations.append(f"{kind.name} {name} = {first};")
        self.endings.append(
            f'fuzz_report_{"real" if kind.is_real else "integer"}("{name}", {name});'
        )
        return name

    def new_array(
        self, draw: Draw, rank: int, role: Role, kind: Type | None = None, is_plain: bool = False
    ) -> Array:
        layout = draw.weighted({"flat": 2, "usual": 12, "field": 1})
        chosen = {"flat": Layout.FLAT, "usual": self.layout, "field": Layout.FIELD}[layout]
        ranks = {Layout.MACRO: [2], Layout.TABLE: [2, 3, 4]}.get(chosen, [rank])
        if is_plain or rank not in ranks or (chosen is Layout.VARIABLE and rank == 1):
            chosen = Layout.FLAT
        stem = {Role.INPUT: "in", Role.KEY: "key", Role.OUTPUT: "out"}[role]
        name = self.name(f"own_{stem}" if chosen is Layout.GLOBAL else stem)
        array = Array(name, kind or self.type, rank, role, chosen, [[] for _ in range(rank)])
        self.arrays.append(array)
        return array

    def array(self, draw: Draw, rank: int, role: Role) -> Array:
        """A new array of the program's type, or one that it has; an input may be an output."""
        own = draw.fork()
        roles = (Role.INPUT, Role.OUTPUT) if role is Role.INPUT else (role,)
        known = [
            array
            for array in self.arrays
            if (array.rank, array.type) == (rank, self.type)
            and array.role in roles
            and not array.is_optional
            and array.layout is not Layout.TEMPORARY
        ]
        if own.chance(0.25 if role is Role.OUTPUT else 0.5) and known:
            return own.one_of(known[::-1])
        return self.new_array(own, rank, role)
