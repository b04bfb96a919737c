"""`make fuzz`: atheris and the search for slow input on each parser, then schemathesis."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from plylab.store.server.embedded import EmbeddedServer
from tests.fuzz.api import check_api
from tests.fuzz.growth import superlinear
from tests.fuzz.targets import TARGETS
from tests.support.cli import Cli
from tests.support.isolation import is_outside_setting

# Inputs that reached new code stay here for the next run, and so does any that failed.
FINDINGS = Path(".fuzz")


def parser_is_sound(name, seconds):
    guided = [sys.executable, "-m", "tests.fuzz.guided", name, str(seconds), FINDINGS]
    if subprocess.run(guided).returncode:
        return False
    slow = list(superlinear(TARGETS[name], seconds / 4))
    print(*slow, sep="\n", flush=True)
    return not slow


def api_is_sound(seconds):
    for name in filter(is_outside_setting, list(os.environ)):
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="plylab-") as folder:
        home = Path(folder, "home")
        cli = Cli(Path(folder), {"PLYLAB_HOME": home})
        try:
            status, output = check_api(cli, "--max-time", str(seconds))
        finally:
            cli.close()
            EmbeddedServer(home).stop()
    print(output)
    return not status


def main():
    known = [*TARGETS, "api"]
    options = argparse.ArgumentParser(prog="make fuzz", description=__doc__)
    options.add_argument("targets", nargs="*", help=f"any of {', '.join(known)}; by default all")
    options.add_argument("--seconds", type=int, default=120, help="for each target")
    asked = options.parse_args()
    if unknown := set(asked.targets) - set(known):
        options.error(f"there is no target {min(unknown)}. Choose from {', '.join(known)}.")
    failed = []
    for name in asked.targets or known:
        print(f"== {name}", flush=True)
        sound = (
            parser_is_sound(name, asked.seconds) if name in TARGETS else api_is_sound(asked.seconds)
        )
        failed += [name] * (not sound)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
