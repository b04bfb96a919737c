"""schemathesis against the description that a real `plylab serve --config` gives of itself."""

import re
import subprocess
import sys
import time
from pathlib import Path

from tests.support.arena import FILE

DEMO = """
name = "demo"
pairs = 1
max_plies = 6
[grading]
quick_depth = 1
depth = 1
[tools]
lichess_book = false
[[agents]]
name = "bare"
model = "sim/novice"
[[agents]]
name = "learner"
model = "sim/novice"
tools = ["book"]
memory = true
"""
RATES = "".join(
    f"{kind}_per_minute = 100000\n" for kind in ("new_games", "reads", "stops", "streams")
)
COACH = "[coach]\nquestions_per_minute = 100000\nengine_seconds = 0.01\n"


def check_api(cli, *options):
    """Play a simulated experiment, serve it with an arena, and give schemathesis's outcome."""
    (cli.folder / "demo.toml").write_text(DEMO)
    arena = FILE.format(name="arena", arena=f"{RATES}longest_queue = 10000", more=COACH)
    (cli.folder / "arena.toml").write_text(arena)
    played = cli("run", "demo.toml")
    assert played.returncode == 0, played.stderr
    log = cli.folder / "serve.log"
    with log.open("w") as errors:
        server = cli.start("serve", "--port", 0, "--config", "arena.toml", stderr=errors)
    while not (address := re.search(r"http://127\.0\.0\.1:\d+/", log.read_text())):
        assert server.poll() is None, log.read_text()
        time.sleep(0.05)
    settings = Path(__file__).with_name("schemathesis.toml")
    command = [Path(sys.executable).with_name("schemathesis"), "--config-file", settings, "run"]
    command += [f"{address[0]}api/openapi.json", "--checks", "all", *options]
    done = subprocess.run(command, cwd=cli.folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr + log.read_text()
