"""Chooses a program's sizes, lays out its arrays, and prints it as C."""

import re
from dataclasses import dataclass

from loopfuzz.draw import Draw
from loopfuzz.program import FLOAT, INT, SIZE_NAMES, Array, Layout, Program, Role, Sizes

PRELUDE = """\
#include "support.h"
#include <math.h>
#include <stdlib.h>

#define AT(array, stride, row, column) array[(row) * (stride) + (column)]
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
"""

# For each run: the sizes to choose from, around the edges of likely tiles, and the most iterations.
RUNS = [
    ([5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 37, 63, 64, 65, 67, 129, 257, 1031], 20_000),
    ([1, 0, 0, 1, 2, 3, 4, 5, 13], 20_000),
    ([4, 1, 2, 3, 12, 16, 20, 48, 127, 128, 131, 255, 256, 516, 4099], 20_000),
    ([6, 64, 97, 128, 130, 192, 259, 300, 512, 771, 1024, 1100, 30011], 3_000_000),
]
MOST_ELEMENTS = 2_000_000


@dataclass(frozen=True)
class Source:
    text: str
    tolerances: list[float]  # For the reals of each run
    uses_maths_library: bool


def choose_sizes(program: Program, draw: Draw, choices: list[int], budget: int) -> Sizes:
    sizes = {name: draw.one_of(choices) for name in SIZE_NAMES}
    sizes |= {"step": draw.between(1, 3), "steps": draw.one_of([2, 0, 1, 3, 5, 9, 14, 37])}

    def is_too_large() -> bool:
        elements = 0
        for array in program.arrays:
            count = 1
            for dimension in range(array.rank):
                count *= array.extent(dimension, sizes) + 1
            elements += count
        return program.work(sizes) > budget or elements > min(MOST_ELEMENTS, 8 * budget)

    # Shrinking them in turn keeps skinny problems skinny.
    shrinkable = [*draw.shuffled(SIZE_NAMES), "steps"]
    while is_too_large() and max(sizes[name] for name in shrinkable) > 2:
        name = max(
            shrinkable,
            key=lambda name: sizes[name] * (2 + shrinkable.index(name)) * (sizes[name] > 2),
        )
        sizes[name] = sizes[name] * 2 // 3
    return sizes


class Finisher:
    """Works out the parameters of a program's function, and the code that calls it."""

    def __init__(self, program: Program, draw: Draw):
        self.program = program
        self.runs = [choose_sizes(program, draw.fork(), *run) for run in RUNS]
        self.arrays = [array for array in program.arrays if array.reaches[0]]
        self.strides: dict[str, str] = {}
        layouts = draw.fork()
        for array in self.arrays:
            own = layouts.fork()
            for dimension in range(1, array.rank):
                self.strides[array.stride(dimension)] = self.choose_stride(own, array, dimension)

    def choose_stride(self, draw: Draw, array: Array, dimension: int) -> str:
        """One of the sizes if that is long enough, or else a parameter of its own."""
        if array.twin:
            return self.strides[array.twin.stride(dimension)]
        extents = [array.extent(dimension, sizes) for sizes in self.runs]
        least = int(array.layout is Layout.VARIABLE)
        if not draw.chance(0.3):
            for name in SIZE_NAMES[::-1]:
                pairs = zip(extents, self.runs, strict=True)
                if all(max(extent, least) <= sizes[name] <= extent + 4 for extent, sizes in pairs):
                    return name
        name = self.program.name("ld")
        # Rows that overlap are legal, and the guard must notice them.
        may_overlap = array.layout is Layout.FLAT and self.may_share(array)
        for extent, sizes in zip(extents, self.runs, strict=True):
            padding = draw.weighted({0: 8, 1: 2, 3: 2, 4: 2, -1: 0.3})
            sizes[name] = max(extent + (padding if may_overlap else abs(padding)), 1)
        return name

    def may_share(self, array: Array) -> bool:
        return self.program.may_alias and array.role is not Role.KEY

    def count(self, array: Array, sizes: Sizes) -> int:
        """The fewest elements that hold all that is touched."""
        extents = [array.extent(dimension, sizes) for dimension in range(array.rank)]
        if array.layout in (Layout.VARIABLE, Layout.TABLE) or not all(extents):
            extents = [max(extents[0], 1), *(0 for _ in extents[1:])]
            whole_rows = True
        else:
            whole_rows = False
        last = extents[0] - 1
        for dimension in range(1, array.rank):
            stride = sizes[self.strides[array.stride(dimension)]]
            last = last * stride + (max(stride, 1) if whole_rows else extents[dimension]) - 1
        return (last + 1) * (3 if array.layout is Layout.FIELD else 1)

    def declaration(self, array: Array) -> str:
        kind = array.type.name
        if array.layout is Layout.FIELD:
            return f"struct own_{array.name}_cell *{array.name}"
        if array.layout is Layout.TABLE:
            return f"{kind} {'*' * array.rank}{array.name}"
        if array.layout is Layout.VARIABLE:
            lengths = "".join(f"[{array.stride(inner)}]" for inner in range(1, array.rank))
            return f"{kind} {array.name}[]{lengths}"
        return f"{'const ' * (array.role is not Role.OUTPUT)}{kind} *{array.name}"

    def with_layout(self, *layouts: Layout) -> list[Array]:
        return [array for array in self.arrays if array.layout in layouts]

    def per_run(self, values: list[int]) -> str:
        return f"(int[]){{{', '.join(map(str, values))}}}[run]"

    def allocation(self, array: Array, extra: int) -> list[str]:
        kind, name = array.type, f"{array.name}_memory"
        count = self.per_run([max(self.count(array, sizes), extra) for sizes in self.runs])
        arguments = f"\"{array.name}\", '{kind.code}', {count}, {kind.low}, {kind.high}"
        lines = [f"void *{name} = fuzz_array({arguments});"]
        if array.is_offsets:
            lines.append(f"fuzz_accumulate({name}, {count});")
        if array.is_optional:
            lines.append(f"if (run == 2) {name} = NULL;")
        if array.layout is Layout.TABLE:
            rows = self.per_run([max(array.extent(0, sizes), 1) for sizes in self.runs])
            element = kind.name
            for inner in range(array.rank - 1, 0, -1):
                table = " * ".join([rows, *map(array.stride, range(1, inner))])
                row_bytes = f"{array.stride(inner)} * sizeof({element})"
                lines.append(f"{name} = fuzz_rows({name}, {table}, {row_bytes});")
                element = "void *"
        return lines

    def allocations(self, draw: Draw) -> list[str]:
        """In one run, an array may lie on or partly over another."""
        passed = [array for array in self.arrays if array.layout is not Layout.TEMPORARY]
        candidates = [
            array
            for array in passed
            if self.may_share(array) and array.is_plain and array.type == self.program.type != INT
        ]
        if not draw.chance(0.25) or len(candidates) < 2:
            return [line for array in passed for line in self.allocation(array, 0)]
        host, guest = draw.shuffled(candidates)[:2]
        run, shift = draw.one_of([0, 2]), draw.one_of([0, 0, 1, 5])
        room = self.count(guest, self.runs[run]) + shift
        lines = [line for a in passed for line in self.allocation(a, room if a is host else 0)]
        pointer = f"({host.type.name} *){host.name}_memory + {shift}"
        return [*lines, f"if (run == {run}) {guest.name}_memory = {pointer};"]

    def temporary(self, array: Array) -> str:
        count = f"n * {array.stride(1)}" if array.rank > 1 else "n"
        return f"    {self.declaration(array)} = malloc(({count} + 1) * sizeof *{array.name});"

    def definitions(self) -> list[str]:
        lines = [
            f"struct own_{array.name}_cell {{ {array.type.name} before, value, after; }};"
            for array in self.with_layout(Layout.FIELD)
        ]
        lines += [f"static {self.declaration(array)};" for array in self.with_layout(Layout.GLOBAL)]
        if members := self.with_layout(Layout.MEMBER):
            fields = " ".join(f"{self.declaration(array)};" for array in members)
            lines.append(f"struct own_data {{ {fields} }};")
        return [*lines, *self.program.helpers.values()]

    def text(self, draw: Draw) -> str:
        program = self.program
        temporaries = self.with_layout(Layout.TEMPORARY)
        body = [
            *map(self.temporary, temporaries),
            *(f"    {line}" for line in program.declarations),
            *program.lines,
            *(f"    free({array.name});" for array in temporaries),
            *(f"    {line}" for line in program.endings),
        ]
        names = list(self.runs[0])
        parameters = [f"int {name}" for name in names] + [
            f"{program.type.name if program.type.is_real else 'int'} alpha"
        ]
        arguments = [*names, "0.75" if program.type.is_real else "3"]
        caller = [
            f"int {name} = {self.per_run([run[name] for run in self.runs])};" for name in names
        ]
        caller += self.allocations(draw)
        caller += [f"{a.name} = {a.name}_memory;" for a in self.with_layout(Layout.GLOBAL)]
        if members := self.with_layout(Layout.MEMBER):
            parameters.append("const struct own_data *data")
            fields = ", ".join(f"{array.name}_memory" for array in members)
            arguments.append(f"&(struct own_data){{{fields}}}")
        for array in self.with_layout(
            Layout.FLAT, Layout.MACRO, Layout.VARIABLE, Layout.TABLE, Layout.FIELD
        ):
            parameters.append(self.declaration(array))
            arguments.append(f"{array.name}_memory")
        caller.append(f"own_kernel({', '.join(arguments)});")
        lines = [
            *self.definitions(),
            f"void own_kernel({', '.join(parameters)})\n{{",
            *body,
            "}\n\nstatic void own_main(int run)\n{",
            *(f"    {line}" for line in caller),
            "}\n",
        ]
        return re.sub(r"@\w+\.\d@", lambda found: self.strides[found[0]], "\n".join(lines))


def finish(program: Program, draw: Draw) -> Source:
    finisher = Finisher(program, draw.fork())
    # A long sum of positive terms in the source's order drifts by a share of its length.
    rounding = 2e-8 if program.type == FLOAT else 1e-15
    tolerances = [rounding * max(program.work(sizes), 5000) for sizes in finisher.runs]
    return Source(finisher.text(draw.fork()), tolerances, program.uses_maths_library)


def file_text(sources: list[Source]) -> tuple[str, list[range]]:
    """A C file with all the programs, and the lines that each takes up."""
    text, spans = PRELUDE, []
    for number, source in enumerate(sources):
        first = text.count("\n") + 1
        text += "\n" + source.text.replace("own_", f"p{number}_")
        spans.append(range(first, text.count("\n") + 1))
    mains = ", ".join(f"p{number}_main" for number in range(len(sources)))
    return f"{text}\nvoid (*const fuzz_programs[])(int) = {{{mains}}};\n", spans
