"""Make the files in `data` with the first release. See README.md before running it."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import chess

DATA = Path(__file__).with_name("data")
PLYLAB = Path(sys.executable).with_name("plylab")

SMALL = """
pairs = 1
max_plies = 12
[grading]
quick_depth = 2
depth = 4
[tools]
lichess_book = false
engine_depth = 4
"""
EVOLVING = """
[evolution]
batch_games = 4
max_generations = 1
proposals = 2
minibatch = 6
screen_positions = 8
screen_depth = 3
gate = "fixed"
gate_games = 2
"""
PRICED = """
[budget]
total_usd = 5.0
[prices."sim/club"]
input = 1.0
output = 5.0
"""
RANDOM = '[[agents]]\nname = "random"\nplayer = "random"\n'


def agent(name: str, *keys: str) -> str:
    return "\n".join(["[[agents]]", f'name = "{name}"', *keys, ""])


CLUB, NOVICE, GUARDED = 'model = "sim/club"', 'model = "sim/novice"', 'player = "guarded"'
ONE_CALL = agent("one-call", CLUB, GUARDED)
FINISHED = {
    "pipeline": "table_talk = true" + SMALL + PRICED + agent("pipeline", CLUB) + RANDOM,
    "guarded": SMALL.replace("12", "120") + PRICED + ONE_CALL + RANDOM,
    "assisted": SMALL + PRICED + agent("assisted", CLUB, 'player = "assisted"') + ONE_CALL,
    "engine": SMALL.replace("12", "80") + agent("fish", 'player = "engine"', "depth = 2") + RANDOM,
    "random": SMALL + RANDOM + agent("another", 'player = "random"'),
    "tools": SMALL + PRICED + agent("tools", CLUB, 'tools = ["book", "engine"]') + ONE_CALL,
    "memory": SMALL.replace("pairs = 1", "pairs = 2").replace("12", "20")
    + agent("learner", NOVICE, "memory = true")
    + ONE_CALL,
    "evolution": SMALL.replace("pairs = 1", "pairs = 3").replace("12", "24")
    + EVOLVING
    + agent("evolver", NOVICE, "evolution = true")
    + ONE_CALL,
    "study": SMALL.replace("12", "6")
    + '[study]\nmodel = "sim/novice"\nlayers = ["tools", "memory"]\ntrain_pairs = 1\n',
}
PAUSED = "concurrency = 1" + SMALL + PRICED + agent("pipeline", CLUB, "memory = true") + ONE_CALL
PAUSED_AT_USD = "0.029"  # runs out in the second game, after a plan and its candidates

FAULTED = """
pairs = 3
max_plies = 30
concurrency = 1
[budget]
total_usd = 5.0
[grading]
quick_depth = 2
depth = 4
[providers.local]
api = "openai"
base_url = "http://127.0.0.1:{port}/v1"
[prices."local/model"]
input = 1.0
output = 5.0
"""
# The three replies that end each of the first five games, after two sound moves.
FAULTS = [
    ["empty"] * 3,
    ["refusal"] * 3,
    ["full"] * 3,
    ["illegal"] * 3,
    ["illegal", "empty", "illegal"],
]
SCRIPT = iter([kind for faults in FAULTS for kind in ["move", "move", *faults]])
FEN = re.compile(r"(?:[1-8pnbrqkPNBRQK]+/){7}\S+ [wb] \S+ \S+ \d+ \d+")


class Provider(BaseHTTPRequestHandler):
    """OpenAI's chat API, answering by `SCRIPT` and then with legal moves."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = json.dumps(request["messages"])
        content, finish, tokens = "OK", "stop", 12
        if fen := FEN.search(asked):
            board = chess.Board(fen[0])
            match next(SCRIPT, "move"):
                case "move":
                    move = board.san(next(iter(board.legal_moves)))
                    content = json.dumps({"rationale": "It is legal.", "move": move})
                case "illegal":
                    content = json.dumps({"rationale": "It looks strong.", "move": "Ka5"})
                case "empty":
                    content, tokens = "", 0
                case "refusal":
                    content, finish, tokens = "", "content_filter", 0
                case "full":
                    tokens = request.get("max_tokens") or request["max_completion_tokens"]
                    content = '{"rationale": "' + "Let me think. " * (tokens // 4)
        message = {"role": "assistant", "content": content}
        usage = {"prompt_tokens": len(asked) // 4, "completion_tokens": tokens}
        reply = {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {**usage, "total_tokens": sum(usage.values())},
        }
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def plylab(*arguments: object, status: int = 0) -> str:
    done = subprocess.run([PLYLAB, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode != status:
        sys.exit(f"plylab {arguments} gave {done.returncode}:\n{done.stderr}")
    return done.stdout


def play(name: str, settings: str, *options: str, status: int = 0) -> dict[str, object]:
    """Run and archive one experiment, and return what the release says about it."""
    Path(f"{name}.toml").write_text(f'name = "{name}"\n{settings}')
    plylab("run", f"{name}.toml", *options, status=status)
    if not status:
        plylab("grade", name)
    plylab("export", name, "-o", DATA / f"{name}.plylab")
    games = plylab("export", name, "--format", "jsonl", "--unfinished", "--gates")
    return {
        "games": [json.loads(line) for line in games.splitlines()],
        "costs": json.loads(plylab("costs", name, "--json"))["total"],
        "replay": json.loads(plylab("replay", name, "--json")),
    }


def make() -> None:
    server = HTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    faulted = FAULTED.format(port=server.server_port)
    faulted += agent("model", 'model = "local/model"', GUARDED, "max_tokens = 200") + RANDOM

    recorded = {name: play(name, settings) for name, settings in FINISHED.items()}
    recorded["faulted"] = play("faulted", faulted)
    recorded["paused"] = play("paused", PAUSED, "--budget", PAUSED_AT_USD, status=3)

    plylab("memory", "export", "memory/learner", "-o", DATA / "slice.json")
    (DATA / "prompts.toml").write_text(plylab("prompts", "export", "evolution", "evolver", "-g", 1))
    plylab("db", "backup", DATA / "backup.dump")
    for name in ("faulted", "paused"):
        (DATA / f"{name}.toml").write_text(Path(f"{name}.toml").read_text())
    (DATA / "recorded.json").write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["PLYLAB_HOME"] = folder
        os.environ.pop("PLYLAB_DATABASE_URL", None)
        try:
            make()
        finally:
            plylab("db", "stop")
