import itertools

import chess
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plylab.core.pgn.reader import MAX_PLIES, PgnError, read_games
from plylab.core.pgn.replay import replay
from plylab.core.text import decode
from tests.support.chess_files import outside_file, random_games

seeded = settings(derandomize=True, deadline=None, max_examples=40)


def games(text):
    return list(read_games(text.split("\n")))


@pytest.mark.parametrize(
    "text",
    [
        "1.e4 e5 2.Nf3",
        "1 e4 e5 2 Nf3 *",
        "e4 e5 Nf3",
        "1. e4\n1... e5\n\n2.\nNf3",
        "1. e4\n1. ... e5 2. Nf3",
        "1. e4 1… e5 2. ♘f3 ½–½",
        "1. e4! $1 e5?! +/- 2. Nf3$14 = N",
        "1. e4, e5, 2. Nf3",
        "{a} 1. e4 {b\n\n[%clk 0:01] ( ;\n% c} e5 2. Nf3 1-0 {d}",
        "1. e4 (1. d4 {)} d5 (1... f5 0-1)\n1. c4) e5 2. Nf3",
        "% a\n# b\n1. e4 ; c {\ne5 2. Nf3",
        "1. e4\n1. e5\n2. Nf3",
        "1. e4 {a}\n1.\n{b} e5\n2. Nf3",
        '[Event "a"]\n1. e4\n1. e5\n1. Nf3',
        '[Event "a"]\n1. e4 e5\n[%clk 0:01] 2. Nf3',
        '1. e4 {said {"move": "e4", "why": {"a": [1]}}} e5 {b} 2. Nf3',
        '1. e4 {said {\n  "move": "e4",\n  "result": 1-0\n}\nso} e5 2. Nf3 {{}}',
        "1. e4 {a lone { is text} e5 {b} 2. Nf3 ; }",
        '[Event "a"]\n\n[Site "b"]\n\n{c}\n\n1. e4 e5\n\n2. Nf3 2... 1-0',
    ],
)
def test_layout_and_annotations_leave_the_main_line(text):
    (game,) = games(text)

    assert (game.moves, game.error) == (["e4", "e5", "Nf3"], None)


@pytest.mark.parametrize(
    "text",
    [
        '[Event "a"]\n1. e4 *\n[Event "b"]\n1. d4 *',
        '[Event "a"]\n1. e4\n[Event "b"]\n1. d4',
        '[Event "a"] 1. e4 *[Event "b"][Site "c"] 1. d4',
        "1. e4 1-0 1. d4 0-1",
        "1. e4\n1. d4",
        "e4\nd4",
    ],
)
def test_games_part_without_blank_lines_or_results(text):
    assert [game.moves for game in games(text)] == [["e4"], ["d4"]]


def test_a_game_of_tags_alone_does_not_merge_with_the_next():
    first, second = games('[White "a"]\n\n[White "b"]\n\n1. e4\ne5 1/2-1/2')

    assert (first.tags, first.moves, first.result) == ({"White": "a"}, [], None)
    assert (second.line, second.move_lines, second.result) == (3, [5, 6], "1/2-1/2")


@pytest.mark.parametrize(
    ("line", "value"),
    [
        (r'[White "a \"b\" \\ ] {"]', 'a "b" \\ ] {'),
        ('[White "a "b" c"]', 'a "b" c'),
        (r'[White "C:\"]', "C:\\"),
        ("[ white “a” ]", "a"),
        ("[White a b]", "a b"),
        ("[White 'a']", "a"),
        ('[White "a]', "a"),
        ('[White a"]', "a"),
        ('[White "a"\n1. e4', "a"),
        ('White "a"]', "a"),
        ('[White: "a"]', "a"),
        ('[White "a"]],', "a"),
        ('[White "a\n"]', "a"),
        ('[White "a\n\nb\nc"]', "a b c"),
        ('[White "a"\n]', "a"),
        ('[White\n"a"]', "a"),
    ],
)
def test_tag_values_survive_quoting(line, value):
    assert games(line)[0].tags == {"White": value}


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    "line",
    [
        *("[Annotator ]", "[Annotator]", "[]", '[ "x"]', "[Elo 2000]", '[Time Control "5+0"]'),
        *('[Site "x]', '[Site "x"', '[Site "]', '[model.name "x"]', '[Site "x"]]', '[Site "x"];'),
        '[Prompt "Play.\n1. Think\n2. Move"]',
    ],
)
def test_one_malformed_tag_costs_a_game_nothing(line, place):
    tags = ['[White "a"]', '[Black "b"]']
    tags.insert(place, line)

    read = games("\n".join([*tags, "", "1. e4 e5 1-0", ""]) * 2)

    assert [(g.tags["White"], g.tags["Black"], g.moves, g.error) for g in read] == [
        ("a", "b", ["e4", "e5"], None)
    ] * 2


def test_a_remark_among_the_tags_does_not_split_the_game():
    (game,) = games('[White "a"] the champion\n[Black "b"]\n1. e4 *')

    assert (game.tags, game.moves) == ({"White": "a", "Black": "b"}, ["e4"])


@pytest.mark.parametrize(
    ("movetext", "hint"),
    [
        ("1. e4 Nz9 e5", "'Nz9' is not a move"),
        ("1. e4 e5 2. Ka1", "2. 'Ka1' is not legal"),
        ("1. d4 d5 2. Nf3 Nf6 3. Nd2", "several pieces"),
        ("1. e4 0000", "null move"),
        ("1. e4 { e5", "comment opens here"),
        ("1. e4 ( 1. d4", "variation opens here"),
        ("1. e4 ) e5", "closes nothing"),
        ("1. e4 e5 2.", "stops at a move number"),
        ('[FEN "8/8', "not a tag"),
        ("[e4 e5]", "not a tag"),
        ("1. e4 \x1b[2J", "not a tag"),
    ],
)
def test_a_broken_game_names_its_line_and_spares_the_next(movetext, hint):
    broken, sound = games(f'[Event "a"]\n{movetext}\n[Event "b"]\n1. d4 {{c}} *')

    with pytest.raises(PgnError, match=f"^line 2: .*{hint}") as refusal:
        replay(broken)
    assert str(refusal.value).isprintable()
    assert replay(sound).move_stack == [chess.Move.from_uci("d2d4")]


def test_castling_promotion_and_en_passant_in_their_usual_spellings():
    (game,) = games(
        '[FEN "r3k3/6P1/8/3Pp3/8/8/8/4K2R w Kq e6 0 1"]\n1.d×e6 e.p. 0-0-0 2.o-o Kb7 3.g8Q'
    )

    assert [move.uci() for move in replay(game).move_stack] == [
        *("d5e6", "e8c8", "e1g1", "c8b7", "g7g8q")
    ]


def test_games_come_before_the_input_ends():
    endless = itertools.cycle(["1. e4 *"])

    assert [game.line for game in itertools.islice(read_games(endless), 3)] == [1, 2, 3]


def test_an_endless_game_is_an_error_and_stops_growing():
    (game,) = games("1. " + "e4 " * (MAX_PLIES + 5))

    assert len(game.moves) == MAX_PLIES
    assert "plies" in game.error.reason


@seeded
@given(st.lists(random_games(), min_size=1, max_size=3), st.randoms(use_true_random=True))
def test_any_games_in_any_layout_read_back(boards, random):
    gaps = [" ", "\n", "\n\n", "{ (a\n1. b }", " $3 ", "(1. a3 (1. h3) {)})", " ; c\n", "\n% d\n"]
    figurines = str.maketrans("KQRBN", "♔♕♖♗♘")
    text = ""
    for final in boards:
        text += '[Event "?"]\n'
        board = chess.Board()
        for move in final.move_stack:
            san = board.san(move)
            text += f"{board.fullmove_number}." if board.turn else ""
            text += random.choice([san, san + "!?", san.translate(figurines), move.uci()])
            text += random.choice(gaps)
            board.push(move)
        text += random.choice(["*", "1-0\n", "\n"])

    assert [replay(game).move_stack for game in games(text)] == [b.move_stack for b in boards]


@seeded
@given(st.lists(st.sampled_from([*'{}()[]";%\\\n $.*', "1", "e4", "e5", "FEN ", "--", "\0"])))
def test_junk_either_replays_in_full_or_raises_our_error(pieces):
    text = "".join(pieces)
    for game in games(text):
        try:
            assert len(replay(game).move_stack) == len(game.moves)
        except PgnError as error:
            assert 1 <= error.line <= text.count("\n") + 1


@pytest.mark.parametrize(
    ("name", "count", "plies"),
    [
        ("basic", 1, 130),
        ("square_bracket_in_header", 1, 130),
        ("comment_before_moves", 1, 139),
        ("variations", 1, 108),
        ("non_ascii", 1, 20),
        ("no_moves", 1, 0),
        ("no_result", 1, 0),
        ("Morphy_UTF8", 211, 13_835),
        ("cct131", 3, 274),
        ("0005", 1, 41),
        ("barnes-horton", 1, 72),
        ("odds", 32, 2_433),
        ("uci-moves", 1, 113),
        ("cutechess-fischerrandom", 4, 396),
        ("sinqcup21", 45, 3_757),
    ],
)
def test_real_files_replay_in_full(name, count, plies):
    read = games(decode(outside_file(f"pgn/{name}.pgn").read_bytes()))

    assert len(read) == count
    assert sum(len(replay(game, passes=True).move_stack) for game in read) == plies


def test_a_real_file_with_an_illegal_first_move_is_reported():
    (game,) = games(decode(outside_file("pgn/black2move.pgn").read_bytes()))

    with pytest.raises(PgnError, match=r"line 4: move 1\.\.\. 'O-O-O' is not legal"):
        replay(game)
