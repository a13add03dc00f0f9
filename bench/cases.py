"""The cases that the programs in bench/programs list in comments: `// case: NAME WORDS...`.

A word that starts with a dash is a compiler flag, and any other is a variable for the run. A case
named BASE@CHANGE is BASE at another size, and the two are compared in speed per operation.
"""

import fnmatch
import re
from dataclasses import dataclass, field
from pathlib import Path

BENCH = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Case:
    name: str
    source: Path
    flags: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def has_blas(self) -> bool:
        return "#ifdef BLAS" in self.source.read_text()

    @property
    def base(self) -> str | None:
        return self.name.partition("@")[0] if "@" in self.name else None


def find_cases(patterns: list[str]) -> list[Case]:
    cases = []
    for source in sorted((BENCH / "programs").glob("*.c")):
        for line in re.findall(r"^// case: (.*)$", source.read_text(), re.MULTILINE):
            name, *words = line.split()
            flags = [word for word in words if word.startswith("-")]
            settings = dict(word.split("=", 1) for word in words if word not in flags)
            cases.append(Case(name, source, flags, settings))
    return [
        case
        for case in cases
        if not patterns or any(fnmatch.fnmatch(case.name, pattern) for pattern in patterns)
    ]
