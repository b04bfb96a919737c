import asyncio
import os
import re

import chess
import chess.engine

from tests.support.cli import EXECUTABLE
from tests.support.lab import agent, experiment, write_toml

DATA = experiment(None, agent("club", model="sim/club"), agent("dice", "random"))


async def test_python_chess_plays_a_whole_game_against_it(cli, pool):
    file = write_toml(cli.folder / "pilot.toml", DATA)
    command = [str(EXECUTABLE), "uci", str(file), "--agent", "club"]
    transport, engine = await chess.engine.popen_uci(
        command, env=os.environ | cli.env, cwd=cli.folder
    )
    board, clock = chess.Board(), chess.engine.Limit(white_clock=600, black_clock=600)
    try:
        while not board.is_game_over(claim_draw=board.halfmove_clock >= 100):
            if board.turn == chess.WHITE:
                played = await engine.play(board, clock, info=chess.engine.INFO_ALL)
                assert played.move in board.legal_moves, played.info
                assert played.info["pv"] == [played.move]
                board.push(played.move)
            else:
                board.push(min(board.legal_moves, key=str))
        await engine.quit()
    finally:
        transport.close()

    assert engine.id["name"] == "Plylab club (simulated)"
    assert await engine.returncode == 0
    assert await pool.fetchval("SELECT count(*) FROM chess.calls WHERE state = 'answered'") > 2


# The commands of `fastchess --compliance`, in order.
COMPLIANCE = """\
uci
isready
ucinewgame
isready
position startpos
isready
position fen 3r2k1/p5n1/1pq1p2p/2p3p1/2P1P1n1/1P1P2pP/PN1Q2K1/5R2 w - - 0 27
isready
go wtime 100
position fen rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq - 0 1
go btime 100
go wtime 100 winc 100 btime 100 binc 100
go btime 100 binc 100 wtime 100 winc 100
ucinewgame
isready
position startpos
go wtime 100 btime 100
position startpos moves e2e4 e7e5
go wtime 100 btime 100
quit"""


async def test_a_slow_model_passes_fastchesss_exchange_with_no_random_move(cli):
    slow = experiment(None, agent("slow", model="sim/club@1000ms"), agent("dice", "random"))
    write_toml(cli.folder / "pilot.toml", slow)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    command = (EXECUTABLE, "uci", "pilot.toml", "--agent", "slow")
    engine = await asyncio.create_subprocess_exec(
        *command, env=os.environ | cli.env, cwd=cli.folder, **pipes
    )
    heard = {"uci": [], "isready": [], "go": []}
    try:
        for line in COMPLIANCE.splitlines():
            engine.stdin.write(f"{line}\n".encode())
            word, said = line.split()[0], []
            if last := {"uci": "uciok", "isready": "readyok", "go": "bestmove"}.get(word):
                while not (said and said[-1].startswith(last)):
                    said.append((await engine.stdout.readuntil()).decode().strip())
                heard[word].append(said)
    finally:
        _, warnings = await engine.communicate(b"quit\n")

    assert heard["uci"][0][:2] == ["id name Plylab slow (simulated)", "id author Plylab"]
    assert heard["isready"] == [["readyok"]] * 5
    assert len(heard["go"]) == 6
    for why, score, best in heard["go"]:
        assert re.fullmatch(r"info score cp -?\d+", score)
        assert (why, best) == ("info string no move: out of time", "bestmove 0000")
    assert (engine.returncode, warnings.count(b"out of time") > 0) == (0, True)


def test_only_protocol_comes_out_whatever_goes_in(cli):
    write_toml(cli.folder / "pilot.toml", DATA)
    typed = b"\xef\xbb\xbfuci\r\n\xff\x00\r\n" + b"x " * 200_000 + b"quit\r\nisready\r\ngo"

    done = cli("uci", "pilot.toml", "--agent", "dice", input=typed, encoding=None)

    words = [line.split()[0] for line in done.stdout.decode().splitlines()]
    assert words == ["id", "id", "option", "option", "uciok", "readyok", "info", "bestmove"]
    assert (done.returncode, done.stderr) == (0, b"")


def test_an_unknown_agent_is_refused_before_the_conversation(cli):
    write_toml(cli.folder / "pilot.toml", DATA)

    done = cli("uci", "pilot.toml", "--agent", "clubb")

    assert (done.returncode, done.stdout) == (2, "")
    assert "It has 'club', 'dice'" in done.stderr
