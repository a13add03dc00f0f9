"""Shrinks a failing program by dropping the choices that it was drawn from, largest part first."""

import time

from loopfuzz.draw import Choices, Draw, Place
from loopfuzz.generate import generate
from loopfuzz.source import Source
from loopfuzz.trial import Failure, Trial


def without(choices: Choices, branch: Place) -> Choices:
    return {place: value for place, value in choices.items() if place[: len(branch)] != branch}


def reduce_failure(
    trial: Trial, choices: Choices, form: str | None, failure: Failure, seconds: float
) -> tuple[Source, Failure]:
    deadline = time.monotonic() + seconds
    trial = trial.only(failure.target)
    best = generate(Draw.replaying(choices), form)
    tried: set[Place] = set()
    while time.monotonic() < deadline:
        branches = {place[:length] for place in choices for length in range(1, len(place) + 1)}
        candidates = {
            branch: generate(Draw.replaying(without(choices, branch)), form)
            for branch in sorted(branches - tried)
        }
        smaller = [branch for branch in candidates if len(candidates[branch].text) < len(best.text)]
        if not smaller:
            break
        branch = min(smaller, key=lambda branch: len(candidates[branch].text))
        tried |= {other for other in smaller if candidates[other] == candidates[branch]}
        found = trial.run([candidates[branch]])[0].failure
        if found and found.kind == failure.kind:
            choices, best, failure = without(choices, branch), candidates[branch], found
    return best, failure
