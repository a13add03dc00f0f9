"""Draw the README's chart, docs/speed.svg, from the times in docs/speed.csv."""

import csv
import math
from dataclasses import dataclass
from html import escape
from itertools import groupby
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
WIDTH = 820
LEFT = 220
RIGHT = 150
ROW = 36
HEADING = 34
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1d2430 }
.heading { font-weight: bold }
.quiet { font-size: 12px; fill: #667085 }
.page { fill: #fff }
.rule { stroke: #e4e7ec }
.heddle { fill: #13794d }
.peer { fill: #b4bccb }
"""


@dataclass(frozen=True)
class Case:
    """Gains are over the baseline that the group's title names."""

    group: str
    name: str
    gain: float
    peer: str
    peer_gain: float


def read_cases(path: Path) -> list[Case]:
    with path.open(newline="", encoding="utf-8") as file:
        return [
            Case(
                row["group"],
                row["case"],
                float(row["baseline_ms"]) / float(row["heddle_ms"]),
                row["peer"],
                float(row["baseline_ms"]) / float(row["peer_ms"]),
            )
            for row in csv.DictReader(file)
        ]


def label(x: float, y: float, text: str, style: str = "", anchor: str = "start") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text class="{style}" {place}>{escape(text)}</text>'


def position(gain: float, most: float) -> float:
    return LEFT + (WIDTH - LEFT - RIGHT) * math.log(max(gain, 1)) / math.log(most)


def bar(top: float, gain: float, most: float, style: str, name: str) -> str:
    end = max(position(gain, most), LEFT + 2)
    figure = f"{gain:.0f}" if gain >= 10 else f"{gain:.1f}"
    text = label(end + 6, top + 11, f"{figure}\u00d7 {name}", "quiet" if style == "peer" else "")
    return (
        f'<rect class="{style}" x="{LEFT}" y="{top}" width="{end - LEFT:.1f}" height="13"/>{text}'
    )


def draw(cases: list[Case]) -> str:
    most = max(10, *(max(case.gain, case.peer_gain) for case in cases))
    parts = []
    top = 0
    for title, members in groupby(cases, key=lambda case: case.group):
        parts.append(label(12, top + 24, title, "heading"))
        top += HEADING
        group = list(members)
        for power in range(int(math.log10(most)) + 1):
            x = position(10**power, most)
            parts.append(f'<path class="rule" d="M{x:.0f} {top} v{ROW * len(group)}"/>')
        for case in group:
            parts.append(label(LEFT - 10, top + 21, case.name, anchor="end"))
            parts.append(bar(top + 3, case.gain, most, "heddle", "Heddle"))
            parts.append(bar(top + 17, case.peer_gain, most, "peer", case.peer))
            top += ROW
    for power in range(int(math.log10(most)) + 1):
        x = position(10**power, most)
        parts.append(label(x, top + 16, f"{10**power}\u00d7", "quiet", "middle"))
    height = top + 26
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}"><style>{STYLE}</style>'
        '<rect class="page" width="100%" height="100%" rx="8"/>'
    )
    return "\n".join([head, *parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "speed.svg").write_text(draw(read_cases(DOCS / "speed.csv")), encoding="utf-8")
