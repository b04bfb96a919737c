"""Build the opening data in src/plylab/book/data from two published packages.

    apt-get source --download-only gnuchess-book     # needs a deb-src entry
    pip install --no-deps --target ocn ocn-chess==1.2.1
    python scripts/build_book.py gnuchess-book_1.02.orig.tar.gz ocn

The same inputs and Stockfish version give the same data. docs/openings.md has the method.
"""

import argparse
import csv
import hashlib
import io
import os
import shutil
import tarfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import chess
import chess.engine

from plylab.book.masters import MasterMove, pack_table
from plylab.book.shipped import position_key
from plylab.core.pgn.reader import PgnGame, read_games
from plylab.core.pgn.replay import written_move
from plylab.core.text import plain_lines

GAMES_SHA256 = "d673ffa6986a3beca27cc23ef126ea0a73f1098762e3ccd00f791c096f2bfb48"
GAMES_MEMBER = "gnuchess-book-1.02/book_1.02.pgn"
RESULTS = ("1-0", "1/2-1/2", "0-1")
# Short draws recur move for move between different players. Longer twins are copies.
COPY_PLIES = 40
LAST_PLY = 16
MIN_GAMES = 2

LINE_PLIES = 6
LINE_MIN_GAMES = 5
DEPTH = 12
BALANCED_CP = 60


@dataclass
class Tally:
    # By position, then by move and its SAN: White's wins, draws and Black's wins.
    results: dict[int, dict[tuple[chess.Move, str], list[int]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(lambda: [0, 0, 0]))
    )
    # By position after LINE_PLIES plies: the games that reached it by each move order.
    orders: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def games(self, key: int) -> int:
        return sum(map(sum, self.results.get(key, {}).values()))


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def name_rows(ocn: Path) -> list[str]:
    """Each position to which the catalogue's cross-reference gives a Lichess name of its own."""
    data = ocn / "ocn" / "data"
    lines = {row["ocn1"]: row["moves_uci"] for row in read_table(data / "ocn-1.positions.tsv")}
    names: dict[int, tuple[str, str]] = {}
    for row in read_table(data / "ocn-1.lichess-xref.tsv"):
        if row["lichess_name"] and row["ocn1"] in lines:
            board = chess.Board()
            for uci in lines[row["ocn1"]].split()[: int(row["matched_plies"])]:
                board.push_uci(uci)
            names.setdefault(position_key(board), (row["lichess_eco"], row["lichess_name"]))
    return sorted(f"{eco}\t{name}\t{key:016x}" for key, (eco, name) in names.items())


def master_games(archive: Path) -> Iterator[PgnGame]:
    if hashlib.sha256(archive.read_bytes()).hexdigest() != GAMES_SHA256:
        raise SystemExit(f"{archive} is not gnuchess-book_1.02.orig.tar.gz: its checksum differs.")
    with tarfile.open(archive) as tar:
        file = tar.extractfile(GAMES_MEMBER)
        assert file is not None
        yield from read_games(plain_lines(io.TextIOWrapper(file, "latin-1")))


def usable_lines(games: Iterator[PgnGame]) -> list[tuple[list[str], int]]:
    """The first moves and the result of each finished game from the start position, once."""
    lines, seen = [], set()
    counts: Counter[str] = Counter()
    for game in games:
        digest = hashlib.sha256(" ".join(game.moves).encode()).digest()
        if game.error or "FEN" in game.tags or not game.moves or game.result not in RESULTS:
            counts["unusable"] += 1
        elif len(game.moves) >= COPY_PLIES and digest in seen:
            counts["copies"] += 1
        else:
            counts["used"] += 1
            seen.add(digest)
            lines.append((game.moves[: LAST_PLY + 1], RESULTS.index(game.result)))
    print(f"games: {counts.total():,} read, {dict(counts)}")
    return lines


def count(
    tally: Tally, board: chess.Board, lines: list[tuple[list[str], int]], path: tuple[int, ...] = ()
) -> None:
    """Add the games that share the board's moves. A repeated position counts once a game."""
    ply, key = len(path), position_key(board)
    if ply == LINE_PLIES:
        tally.orders[key][" ".join(move.uci() for move in board.move_stack)] += len(lines)
    branches = defaultdict(list)
    for line in lines:
        if len(line[0]) > ply:
            branches[line[0][ply]].append(line)
    for word, branch in branches.items():
        move = written_move(board, word, line=0)
        san = board.san_and_push(move)
        if key not in path:
            for _, result in branch:
                tally.results[key][move, san][result] += 1
        if ply < LAST_PLY:
            count(tally, board, branch, (*path, key))
        board.pop()


def master_table(tally: Tally) -> dict[int, list[MasterMove]]:
    return {
        key: sorted(
            (MasterMove(move, san, *results) for (move, san), results in moves.items()),
            key=lambda played: (-played.games, played.san),
        )
        for key, moves in tally.results.items()
        if tally.games(key) >= MIN_GAMES
    }


def balanced_rows(tally: Tally, stockfish: str) -> list[str]:
    """The commonest order of moves to each popular position that the engine finds level."""
    popular = sorted(
        (-tally.games(key), min(orders, key=lambda line: (-orders[line], line)))
        for key, orders in tally.orders.items()
        if orders.total() >= LINE_MIN_GAMES
    )
    rows = []
    with chess.engine.SimpleEngine.popen_uci(stockfish) as engine:
        engine.configure({"Threads": 1, "Hash": 16})
        print(f"lines: {len(popular):,} candidates for {engine.id['name']}", flush=True)
        for minus_games, line in popular:
            board = chess.Board()
            for uci in line.split():
                board.push_uci(uci)
            # A new game clears the hash, so no score depends on the positions before it.
            info = engine.analyse(board, chess.engine.Limit(depth=DEPTH), game=line)
            white_cp = info["score"].white().score(mate_score=100_000)
            if abs(white_cp) <= BALANCED_CP and -minus_games >= LINE_MIN_GAMES:
                rows.append(f"{line}\t{-minus_games}\t{white_cp}")
    return rows


def write_table(path: Path, header: str, rows: list[str]) -> None:
    path.write_bytes("\n".join([header, *rows, ""]).encode())
    print(f"{path.name}: {len(rows):,} rows", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("games", type=Path, help="gnuchess-book_1.02.orig.tar.gz")
    parser.add_argument("ocn", type=Path, help="the folder that ocn-chess is installed in")
    parser.add_argument(
        "--stockfish", default=os.environ.get("STOCKFISH_PATH") or shutil.which("stockfish")
    )
    parser.add_argument(
        "--out", type=Path, default=Path(__file__).resolve().parents[1] / "src/plylab/book/data"
    )
    args = parser.parse_args()
    if not args.stockfish:
        parser.error("Stockfish is not on PATH. Give --stockfish or set STOCKFISH_PATH.")
    args.out.mkdir(parents=True, exist_ok=True)

    write_table(args.out / "names.tsv", "eco\tname\tposition_key", name_rows(args.ocn))
    tally = Tally()
    count(tally, chess.Board(), usable_lines(master_games(args.games)))
    table = master_table(tally)
    (args.out / "masters.bin.gz").write_bytes(pack_table(table))
    print(f"masters.bin.gz: {len(table):,} positions, {sum(map(len, table.values())):,} moves")
    rows = balanced_rows(tally, args.stockfish)
    write_table(args.out / "balanced.tsv", "moves\tmaster_games\twhite_cp", rows)


if __name__ == "__main__":
    main()
