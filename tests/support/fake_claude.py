"""A fake `claude` program that keeps its own bill.

    with FakeClaude(tmp_path, script) as claude:
        env = {**os.environ, "PATH": claude.path}

The executable only relays its arguments, variables and input to this object over a socket, so
scripts are those of `provider_server`, plus `Result`, `Exit` and `Endless`.
"""

import argparse
import json
import os
import shlex
import socketserver
import sys
import threading
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from tests.support.provider_rules import charge, tokens
from tests.support.provider_server import CutOff, Hang, Refusal, Seen, Status, default_script

_RELAY = """
import json, os, socket, sys
call = dict(args=sys.argv[2:], env=dict(os.environ), cwd=os.getcwd(), pid=os.getpid())
call["stdin"] = sys.stdin.buffer.read().decode()
with socket.socket() as line:
    line.connect(("127.0.0.1", int(sys.argv[1])))
    line.sendall(json.dumps(call).encode() + b"\\n")
    status, out, err = json.loads(line.makefile().read())
while isinstance(status, str):
    getattr(sys, status).write(out)
sys.stdout.buffer.write(out.encode())
sys.stderr.buffer.write(err.encode())
sys.exit(status)
"""


@dataclass
class Result:
    """A billed result with these fields replaced; None removes one."""

    fields: dict = field(default_factory=dict)


@dataclass
class Exit:
    """No result object: only this status and output."""

    status: int
    stderr: str = ""
    stdout: str = ""


@dataclass
class Endless:
    """It writes to this stream, "stdout" or "stderr", until it is ended."""

    stream: str


def _flags():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name in ("-p", "--strict-mcp-config", "--safe-mode", "--no-session-persistence", "--bare"):
        parser.add_argument(name, action="store_true")
    parser.add_argument("--verbose", action="store_true")
    asking = ("--model", "--effort", "--json-schema", "--system-prompt", "--system-prompt-file")
    for name in (*asking, "--output-format", "--tools", "--setting-sources", "--max-budget-usd"):
        parser.add_argument(name)
    return parser


class FakeClaude:
    """Each `Seen.body` holds the call's `flags`, `env`, `cwd` and `pid`."""

    def __init__(self, folder, script=default_script):
        self.script = script
        self.seen = []
        self.rate_limit = {"status": "allowed", "overageStatus": "rejected"}
        self.bill_usd = Decimal(0)
        self.folder = Path(folder) / "fake claude"
        self.path = f"{self.folder}{os.pathsep}{os.environ['PATH']}"
        self._released = threading.Event()
        self._arrival = threading.Condition()

    def __enter__(self):
        answer = self._answer

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                if line := self.rfile.readline():
                    self.wfile.write(json.dumps(answer(json.loads(line))).encode())

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.folder.mkdir()
        relay = [sys.executable, "-IS", "-c", _RELAY, str(self._server.server_address[1])]
        program = self.folder / "claude"
        program.write_text(f'#!/bin/sh\nexec {shlex.join(relay)} "$@"\n')
        program.chmod(0o755)
        return self

    def __exit__(self, *_):
        self.release()
        self._server.shutdown()
        self._server.server_close()

    def release(self):
        self._released.set()

    def wait_for(self, count, timeout_s=60):
        with self._arrival:
            if not self._arrival.wait_for(lambda: len(self.seen) >= count, timeout_s):
                raise TimeoutError(f"saw {len(self.seen)} calls, not {count}")

    def _answer(self, call):
        flags, unknown = _flags().parse_known_args(call["args"])
        if unknown:
            return 1, "", f"error: unknown option '{unknown[0]}'"
        system = flags.system_prompt or Path(flags.system_prompt_file).read_text(encoding="utf-8")
        limit = int(call["env"].get("CLAUDE_CODE_MAX_OUTPUT_TOKENS", 32_000))
        body = call | {"flags": flags}
        seen = Seen("claude-cli", "claude-cli", flags.model, system, call["stdin"], limit, body, {})
        with self._arrival:
            seen.number = len(self.seen)
            self.seen.append(seen)
            self._arrival.notify_all()
            answer = self.script(seen)
        if isinstance(answer, Hang):
            self._released.wait()
            answer = default_script(seen) if answer.then is None else answer.then
        if isinstance(answer, Endless):
            return answer.stream, "x" * 2**16, ""
        if isinstance(answer, Exit):
            return answer.status, answer.stdout, answer.stderr
        result = self._result(seen, answer)
        result = {name: value for name, value in result.items() if value is not None}
        events = [
            {"type": "system", "subtype": "init"},
            {"type": "assistant", "message": {"model": seen.model}},
            {"type": "rate_limit_event", "rate_limit_info": self.rate_limit},
            result,
        ]
        streamed = flags.output_format == "stream-json" and flags.verbose
        return (
            int(result["is_error"]),
            "\n".join(map(json.dumps, events[0 if streamed else 3 :])),
            "",
        )

    def _result(self, seen, answer):
        result = {"type": "result", "subtype": "success", "is_error": False, "num_turns": 1}
        if isinstance(answer, Status):
            failed = {"is_error": True, "api_error_status": answer.code, "result": answer.message}
            return result | failed | {"total_cost_usd": 0, "modelUsage": {}}
        text = answer if isinstance(answer, str) else getattr(answer, "text", "")
        result |= {"result": text, "stop_reason": "end_turn"}
        if isinstance(answer, CutOff):
            said = (
                f"API Error: Claude's response exceeded the {seen.max_tokens} output token maximum."
            )
            result |= {"is_error": True, "result": said}
        elif isinstance(answer, Refusal):
            result["stop_reason"] = "refusal"
        elif seen.body["flags"].json_schema and text.startswith("{"):
            result |= {"result": "", "structured_output": json.loads(text)}
        output = seen.max_tokens if isinstance(answer, CutOff) else tokens(text)
        result |= self._bill(seen, min(output, seen.max_tokens))
        return result | getattr(answer, "fields", {})

    def _bill(self, seen, output):
        fresh, written = tokens(seen.user), tokens(seen.system) + 300
        # The program also makes small side calls, which only modelUsage shows.
        used = {
            "claude-haiku-4-5-20251001": (200, 0, 0, 10),
            seen.model: (fresh, 0, written, output),
        }
        names = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")
        costs = {model: charge(model, {}, *counts) for model, counts in used.items()}
        seen.cost_usd = sum(costs.values())
        with self._arrival:
            self.bill_usd += seen.cost_usd
        return {
            "total_cost_usd": float(seen.cost_usd),
            "usage": {"input_tokens": fresh, "output_tokens": output},
            "modelUsage": {
                model: dict(zip(names, counts, strict=True), costUSD=float(costs[model]))
                for model, counts in used.items()
            },
        }
