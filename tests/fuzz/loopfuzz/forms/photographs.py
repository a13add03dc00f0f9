"""Image pipelines whose temporaries differ in size, channels and what their borders hold."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from loopfuzz.draw import Draw
from loopfuzz.loops import loop
from loopfuzz.program import Index, Program, Role, below, constant, size
from loopfuzz.values import Value, combine, either, load, of_type, storable

# Each brings x into 0 to length - 1. Those of the second kind need it to be at most 1 outside.
BORDERS = {
    "nearest": "return x < 0 ? 0 : x >= length ? length - 1 : x;",
    "round": "return (x % length + length) % length;",
    "mirror": "while (x < 0 || x >= length)\n"
    "        x = x < 0 ? -x - 1 : 2 * length - 1 - x;\n    return x;",
    "turn": "x %= length;\n    return x < 0 ? x + length : x;",
    "fold": "x = (x % (2 * length) + 2 * length) % (2 * length);\n"
    "    return x < length ? x : 2 * length - 1 - x;",
}
NEAR_BORDERS = {
    "once": "return (x + length) % length;",
    "other_end": "return x < 0 ? length - 1 : x >= length ? 0 : x;",
    "reflect": "return x < 0 ? -x - 1 : x >= length ? 2 * length - 1 - x : x;",
}


@dataclass(frozen=True)
class Image:
    name: str
    level: int  # How often it was halved
    channels: int

    def length(self, axis: int) -> Index:
        whole = size("nm"[axis])
        for _ in range(self.level):
            whole = Index(f"({whole.text} + 1) / 2", whole.most)
        return whole

    @property
    def count(self) -> str:
        return f"{self.length(0).factor} * {self.length(1).factor} * {self.channels}"

    def at(self, y: str, x: str, channel: str) -> str:
        pixel = f"({y}) * {self.length(1).factor} + {x}"
        place = pixel if self.channels == 1 else f"({pixel}) * {self.channels} + {channel}"
        return f"{self.name}[{place}]"


Pixel = tuple[str, str, str]


class Studio:
    def __init__(self, program: Program, draw: Draw):
        self.program = program
        self.images: list[Image] = []
        self.border = draw.one_of([*BORDERS, *NEAR_BORDERS])

    def allocate(self, like: Image, is_zeroed: bool = False) -> Image:
        image = replace(like, name=self.program.name("image"))
        sizes = f"{image.count} + 1, " if is_zeroed else f"({image.count} + 1) * "
        call = f"{'calloc' if is_zeroed else 'malloc'}({sizes}sizeof *{image.name})"
        self.program.declarations.append(f"{self.program.type.name} *{image.name} = {call};")
        self.program.endings.append(f"free({image.name});")
        return image

    @contextmanager
    def pixels(self, draw: Draw, image: Image, margin: int = 0) -> Iterator[Pixel]:
        program, first = self.program, constant(margin)
        with (
            loop(program, draw, image.length(0) + -margin, first, is_plain=True) as y,
            loop(program, draw, image.length(1) + -margin, first, is_plain=True) as x,
        ):
            if image.channels == 1:
                yield y.signed, x.signed, "0"
                return
            with loop(program, draw, constant(image.channels), is_plain=True) as channel:
                yield y.signed, x.signed, channel.signed

    @contextmanager
    def elements(self, image: Image) -> Iterator[str]:
        place = self.program.name("at")
        with self.program.block(f"for (int {place} = 0; {place} < {image.count}; {place}++)"):
            yield place

    def source(self, draw: Draw, level: int) -> Image:
        return draw.one_of([image for image in self.images[::-1] if image.level == level])

    def read(self, draw: Draw, image: Image, pixel: Pixel, is_near: bool = True) -> Value:
        mode = self.border if not draw.chance(0.15) else draw.one_of([*BORDERS, "zero"])
        mode = "nearest" if mode in NEAR_BORDERS and not is_near else mode
        places = [(pixel[axis], image.length(axis).text) for axis in range(2)]
        if mode == "zero":
            inside = " && ".join(f"{place} >= 0 && {place} < {end}" for place, end in places)
            return either(inside, self.plain(image, pixel), Value("0", 1))
        body = (BORDERS | NEAR_BORDERS)[mode]
        self.program.helpers[mode] = (
            f"static int own_{mode}(int x, int length)\n{{\n    {body}\n}}\n"
        )
        y, x = (f"own_{mode}({place}, {end})" for place, end in places)
        return self.plain(image, (y, x, pixel[2]))

    def plain(self, image: Image, pixel: Pixel) -> Value:
        return of_type(self.program.type, image.at(*pixel))

    def total(self, draw: Draw, term: Callable[[Draw], Value]) -> str:
        value = term(draw.fork())
        for own in draw.extras(3, 0.6):
            value = combine(self.program, value, "+", term(own))
        return storable(self.program, value)

    def tap(self, draw: Draw, like: Image, pixel: Pixel, is_inside: bool = False) -> Value:
        image = self.source(draw, like.level)
        y, x = (place + draw.one_of(["", " + 1", " - 1"]) for place in pixel[:2])
        channel = pixel[2] if image.channels == like.channels else str(image.channels - 1)
        if draw.chance(0.2):
            channel = str(draw.between(0, image.channels - 1))
        moved = (y, x, channel)
        return self.plain(image, moved) if is_inside else self.read(draw, image, moved)

    def stencil(self, draw: Draw, like: Image) -> Image:
        target = self.allocate(replace(like, channels=draw.one_of([like.channels] * 3 + [1, 3])))
        with self.pixels(draw, target) as pixel:
            value = self.total(draw, lambda own: self.tap(own, target, pixel))
            self.program.say(f"{target.at(*pixel)} = {value};")
        return target

    def interior(self, draw: Draw, like: Image) -> Image:
        """Its border keeps what calloc, or a loop before it, left there."""
        target = self.allocate(like, is_zeroed := not draw.chance(0.4))
        if not is_zeroed:
            with self.elements(like) as place:
                self.program.say(f"{target.name}[{place}] = {draw.between(0, 1)};")
        with self.pixels(draw, target, 1) as pixel:
            value = self.total(draw, lambda own: self.tap(own, target, pixel, is_inside=True))
            test = draw.one_of(["", "", f"if (({pixel[0]} ^ {pixel[1]}) % 3) "])
            self.program.say(f"{test}{target.at(*pixel)} {draw.one_of(['=', '+='])} {value};")
        return target

    def parts(self, draw: Draw, like: Image) -> Image:
        """Its edges and its interior have loops of their own, in any order."""
        target = self.allocate(replace(like, channels=1))
        rows, columns = target.length(0), target.length(1)

        def fill(y: str, x: str) -> None:
            value = self.total(draw, lambda own: self.tap(own, target, (y, x, "0")))
            self.program.say(f"{target.at(y, x, '0')} = {value};")

        first = draw.between(0, 2)
        # Without pixels there is no first or last one.
        self.program.declarations.append(f"if ({rows.text} < 1 || {columns.text} < 1) return;")
        for part in (first, (first + 1) % 3, (first + 2) % 3):
            if part == 0:
                with self.pixels(draw, target, 1) as (y, x, _):
                    fill(y, x)
            elif part == 1:
                with loop(self.program, draw, rows, is_plain=True) as row:
                    fill(row.signed, "0")
                    fill(row.signed, f"({columns.text} - 1)")
            else:
                with loop(self.program, draw, columns, is_plain=True) as column:
                    fill(f"({rows.text} - 1)", column.signed)
                    fill("0", column.signed)
        return target

    def window(self, draw: Draw, like: Image) -> Image:
        target, radius = self.allocate(like), draw.one_of(["2", "step", "steps", "steps / 2"])
        kind, name, axis = self.program.type, self.program.name("d"), draw.between(0, 1)
        heading = f"for (int {name} = -({radius}); {name} <= {radius}; {name}++)"
        with self.pixels(draw, target) as (y, x, channel):
            place = target.at(y, x, channel)
            self.program.say(f"{place} = 0;")
            with self.program.repeated(heading, lambda sizes: 2 * sizes["steps"] + 7):
                moved = (f"{y} + {name}", x, channel) if axis else (y, f"{x} + {name}", channel)
                term = self.read(draw, like, moved, is_near=False)
                value = combine(self.program, of_type(kind, place), "+", term)
                self.program.say(f"{place} = {storable(self.program, value)};")
        return target

    def resample(self, draw: Draw, like: Image) -> Image:
        grows = like.level == 2 or (like.level > 0 and draw.chance(0.6))
        target = self.allocate(replace(like, level=like.level + (-1 if grows else 1)))
        forms = ["2 * @", "2 * @ + 1", "2 * @ - 1"]
        if grows:
            forms = ["@ / 2", "(@ + 1) / 2", "(@ >> 1) - 1", "@ / 2 + (@ % 2 ? 1 : -1)"]
        with self.pixels(draw, target) as pixel:

            def term(own: Draw) -> Value:
                if grows and own.chance(0.25):
                    return self.tap(own, target, pixel)
                y, x = (own.one_of(forms).replace("@", place) for place in pixel[:2])
                return self.read(own, like, (y, x, pixel[2]))

            self.program.say(f"{target.at(*pixel)} = {self.total(draw, term)};")
        return target

    def flat(self, draw: Draw, like: Image) -> Image:
        target = self.allocate(like)
        alike = [image for image in self.images[::-1] if replace(image, name=like.name) == like]
        with self.elements(like) as place:

            def term(own: Draw) -> Value:
                return of_type(self.program.type, f"{own.one_of(alike).name}[{place}]")

            self.program.say(f"{target.name}[{place}] = {self.total(draw, term)};")
        return target


def subscripts(image: Image, pixel: Pixel) -> list[Index]:
    column = below(pixel[1], size("m")) * image.channels
    return [below(pixel[0], size("n")), column + below(pixel[2], constant(image.channels))]


def photograph(program: Program, draw: Draw) -> None:
    studio = Studio(program, draw)
    image = studio.allocate(Image("", 0, draw.one_of([1, 1, 3, 4, 2])))
    source = program.array(draw, 2, Role.INPUT)
    with studio.pixels(draw, image) as pixel:
        value = storable(program, load(source, *subscripts(image, pixel)))
        program.say(f"{image.at(*pixel)} = {value};")
    studio.images.append(image)
    kinds = [studio.stencil, studio.interior, studio.parts, studio.window, studio.flat]
    kinds += [studio.resample] * 2
    for own in draw.several(5, 0.55):
        image = own.one_of(kinds)(own, image)
        studio.images.append(image)
    for own in draw.several(2, 0.2):
        result = program.new_array(own, 2, Role.OUTPUT)
        with studio.pixels(own, image) as pixel:
            value = storable(program, studio.tap(own, image, pixel))
            program.say(f"{result.at(*subscripts(image, pixel))} = {value};")
        image = own.one_of(studio.images)
