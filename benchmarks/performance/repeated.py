"""Runs `plylab` commands one after another in one process, which so starts up only once.

Takes a JSON list of [database URL, arguments], and gives back [seconds, peak MB so far] for each.
"""

import json
import os
import resource
import sys
import time

_PEAK_UNITS_IN_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


def _run(url: str, arguments: list[str]) -> tuple[float, float]:
    from plylab.cli.main import main

    os.environ["PLYLAB_DATABASE_URL"], sys.argv[1:] = url, arguments
    began = time.perf_counter()
    try:
        main()
    except SystemExit as ending:
        if ending.code:
            raise
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.perf_counter() - began, peak / _PEAK_UNITS_IN_MB


if __name__ == "__main__":
    # A new program inherits the peak of the one that started it. A fork does not.
    if os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    runs = [_run(url, arguments) for url, arguments in json.loads(sys.argv[1])]
    print(f"\n{json.dumps(runs)}")
