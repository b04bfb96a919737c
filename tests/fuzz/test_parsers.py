"""A short, seeded run of the targets that `make fuzz` gives to atheris."""

import random

import pytest

from tests.fuzz.targets import TARGETS

ROUNDS = 300


def mutated(target, rng):
    data = bytearray(rng.choice(target.seeds))
    for _ in range(rng.randint(1, 4)):
        other, at = rng.choice(target.seeds), rng.randint(0, len(data))
        start = rng.randint(0, len(other))
        pieces = (rng.choice(target.words).encode(), other[start : start + 30], rng.randbytes(1))
        data[at : at + rng.choice((0, 0, 1, 5))] = rng.choice((*pieces, b""))
    return bytes(data)


@pytest.mark.parametrize("name", TARGETS)
def test_what_a_parser_accepts_is_sound(name):
    target, rng = TARGETS[name], random.Random(name)
    for data in (*target.seeds, *(mutated(target, rng) for _ in range(ROUNDS))):
        try:
            target.check(data)
        except Exception as error:
            error.add_note(f"The input was {data!r}")
            raise
