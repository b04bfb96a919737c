"""Looks for time that grows faster than the input. A guided fuzzer's inputs are too short."""

import random
import time

# Four times the input takes 4 times as long if the parser is linear, and 16 if it is quadratic.
WORST_RATIO = 9
NOTICEABLE_S = 0.1


def _seconds(target, head, unit, tail, size):
    data = head + unit * (size // len(unit)) + tail
    began = time.process_time()
    target.check(data)
    return time.process_time() - began


def superlinear(target, seconds):
    """Repeats one to three words somewhere in a seed, and yields what grew too fast."""
    rng, deadline, found = random.Random(), time.monotonic() + seconds, set()
    sizes = target.longest // 4, target.longest
    while time.monotonic() < deadline:
        seed = rng.choice(target.seeds)
        at = rng.choice((1, rng.randint(0, len(seed))))
        unit = "".join(rng.choices(target.words, k=rng.choice((1, 1, 2, 2, 3)))).encode()
        shape = seed[:at], unit, rng.choice((b"", seed[at:]))
        if unit not in found and _seconds(target, *shape, target.longest) > NOTICEABLE_S:
            short, long = (min(_seconds(target, *shape, n) for _ in "12") for n in sizes)
            if long > WORST_RATIO * short and long > NOTICEABLE_S:
                found.add(unit)
                yield f"{unit!r} after {shape[0][-40:]!r}: {short:.2f} s, then {long:.2f} s"
