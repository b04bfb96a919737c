"""Does the instrument find the effects that were planted, and no others? Simulated model only.

    .venv/bin/python benchmarks/validation.py

Small studies of all three layers run end to end, with the default design and seeds fixed here.
Each of their 95% intervals is compared with the value from a separate, larger study, and each
placebo's with zero. Runs are resumable, and kept under PLYLAB_HOME.
"""

import asyncio
import os
from collections import defaultdict
from statistics import fmean

from experiments_in_process import play

from plylab.core.study import LAYERS
from plylab.results.findings import load_findings
from plylab.results.wording import elo_phrase
from plylab.store.server.locate import database_url
from plylab.store.server.pool import open_pool

SEEDS = (1, 2, 3, 4)
REFERENCE_SEED = 1000


def study(seed, pairs, **keys):
    return {
        "name": f"validation-{seed}",
        "seed": seed,
        "pairs": pairs,
        "max_plies": 120,
        "concurrency": 40,
        "grading": {"background": False, "depth": 4},
        # The simulated model attends better while the book names the opening. This plants the
        # tools' effect, which the usual book is too short to give.
        "tools": {"book_plies": 60},
        "evolution": {"batch_games": 6, "screen_depth": 3, "gate": "fixed", "gate_games": 8},
        "study": {"model": "sim/novice", "train_pairs": 3, **keys},
    }


async def findings_of(pool, contents):
    return await load_findings(pool, await play(pool, contents))


async def main(url):
    tally = defaultdict(list)
    async with open_pool(url) as pool:
        long = await findings_of(pool, study(REFERENCE_SEED, 7, repeats=10, split_pairs=True))
        truths = {}
        for layer in LAYERS:
            elo = long.effect("layer", layer).elo
            print(f"{layer}, reference: {elo_phrase(elo)}", flush=True)
            truths["layer", layer] = elo.value
        truths |= {("placebo", "memory"): 0, ("placebo", "evolution"): 0}
        for seed in SEEDS:
            found = await findings_of(pool, study(seed, 2, placebos=True))
            for (kind, name), truth in truths.items():
                effect = found.effect(kind, name)
                held = effect.elo.holds(truth)
                tally[name, kind].append((held, effect.claimed, effect.elo.value))
                miss = "" if held else "  MISS"
                print(f"{name} {kind}, seed {seed}: {elo_phrase(effect.elo)}{miss}", flush=True)
    for (name, kind), runs in tally.items():
        held, claimed, values = zip(*runs, strict=True)
        print(
            f"{name} {kind} (simulated): mean {fmean(values):+.0f} Elo; {sum(held)} of {len(runs)} "
            f"intervals cover; {sum(claimed)} are claimed"
        )


if __name__ == "__main__":
    asyncio.run(main(database_url(os.environ)))
