"""Turns a draw into a whole program."""

from collections.abc import Callable

from loopfuzz.draw import Draw
from loopfuzz.forms import (
    contractions,
    dependent,
    maps,
    photographs,
    rearranged,
    reductions,
    stencils,
)
from loopfuzz.loops import loop
from loopfuzz.program import (
    BYTE,
    DOUBLE,
    FLOAT,
    INT,
    SHORT,
    SIGNED_BYTE,
    UNSIGNED,
    UNSIGNED_LONG,
    UNSIGNED_SHORT,
    Layout,
    Program,
    size,
)
from loopfuzz.source import Source, finish

Form = Callable[[Program, Draw], None]

WEIGHTS: dict[Form, float] = {
    maps.elementwise: 6,
    maps.split_index: 0.7,
    maps.marked: 0.7,
    reductions.to_scalars: 2,
    reductions.into_arrays: 2,
    reductions.along_rows: 2,
    reductions.nearest: 0.5,
    reductions.into_bins: 1.5,
    contractions.product: 4,
    contractions.convolution: 0.6,
    stencils.time_steps: 3,
    stencils.pipeline: 3,
    photographs.photograph: 1,
    dependent.affine: 3,
    dependent.elimination: 1.5,
    dependent.recurrence: 1,
    dependent.carried_scalar: 1.5,
    dependent.sparse: 0.6,
}
# Drawn last and apart, so that the seeds which tests name keep their nests.
LAST_WEIGHTS: dict[Form, float] = {
    rearranged.in_place: 1,
    rearranged.spread: 0.7,
    rearranged.scratch_line: 0.7,
    rearranged.best_splits: 0.3,
}
FORMS = {form.__name__: form for form in WEIGHTS | LAST_WEIGHTS}

# Unsigned integers come first: they are exact in any order, and every slip changes them.
TYPES = {
    UNSIGNED: 5,
    FLOAT: 5,
    DOUBLE: 4,
    INT: 2,
    BYTE: 2,
    UNSIGNED_LONG: 1,
    SHORT: 0.7,
    UNSIGNED_SHORT: 0.5,
    SIGNED_BYTE: 0.3,
}
LAYOUTS = {
    Layout.FLAT: 8,
    Layout.VARIABLE: 3,
    Layout.MACRO: 1,
    Layout.MEMBER: 1.5,
    Layout.GLOBAL: 1,
    Layout.TABLE: 1.5,
}


def generate(draw: Draw, form_name: str | None = None) -> Source:
    program = Program(draw.weighted(TYPES), draw.weighted(LAYOUTS))
    finishing = draw.fork()
    is_scop = draw.chance(0.05)
    if is_scop:
        program.say("#pragma scop")
    for own in draw.several(3, 0.35):
        drawn = own.weighted(WEIGHTS)
        form = FORMS[form_name] if form_name else drawn
        repeat = own.fork()
        # A carried counter would run past its array the second time round.
        if repeat.chance(0.08) and form is not dependent.carried_scalar:
            with loop(program, repeat, size("step")):
                form(program, own)
        else:
            form(program, own)
    last = draw.fork()
    if last.chance(0.1) and not form_name:
        last.weighted(LAST_WEIGHTS)(program, last)
    if is_scop:
        program.say("#pragma endscop")
    return finish(program, finishing)
