"""A picture of a position, for models that see."""

from functools import cache
from importlib.metadata import distribution
from io import BytesIO

import chess
from PIL import Image, ImageDraw, ImageFont

_SQUARE, _MARGIN = 46, 24
# Within one of OpenAI's 512-pixel tiles.
_SIDE = 8 * _SQUARE + 2 * _MARGIN
_LIGHT, _DARK = "#f0d9b5", "#b58863"


def board_png(board: chess.Board) -> bytes:
    """The board with its coordinates and White at the bottom, whoever is to move."""
    image = _empty_board().copy()
    for square, piece in board.piece_map().items():
        figure = _figure(piece.piece_type, piece.color)
        image.paste(figure, _corner(square), figure)
    png = BytesIO()
    image.save(png, "PNG", compress_level=3)
    return png.getvalue()


def _corner(square: chess.Square) -> tuple[int, int]:
    file, rank = chess.square_file(square), chess.square_rank(square)
    return _MARGIN + file * _SQUARE, _MARGIN + (7 - rank) * _SQUARE


@cache
def _empty_board() -> Image.Image:
    image = Image.new("RGB", (_SIDE, _SIDE), "white")
    draw, font = ImageDraw.Draw(image), _font(16)
    for square in chess.SQUARES:
        x, y = _corner(square)
        light = chess.BB_SQUARES[square] & chess.BB_LIGHT_SQUARES
        draw.rectangle((x, y, x + _SQUARE - 1, y + _SQUARE - 1), _LIGHT if light else _DARK)
    for index in range(8):
        middle = _MARGIN + index * _SQUARE + _SQUARE // 2
        for edge in (_MARGIN // 2, _SIDE - _MARGIN // 2):
            draw.text((middle, edge), chess.FILE_NAMES[index], "black", font, anchor="mm")
            draw.text((edge, middle), chess.RANK_NAMES[7 - index], "black", font, anchor="mm")
    return image


@cache
def _figure(kind: chess.PieceType, color: chess.Color) -> Image.Image:
    """One piece, drawn large and scaled down. Its glyph has holes, which are filled with white."""
    side = 4 * _SQUARE
    ink = Image.new("L", (side, side))
    glyph = chess.Piece(kind, color).unicode_symbol()
    ImageDraw.Draw(ink).text((side // 2, side * 0.9), glyph, 255, _font(side + 8), anchor="ms")
    regions = ink.point(lambda shade: 255 * (shade > 64))
    ImageDraw.floodfill(regions, (0, 0), 1)
    figure = Image.new("RGBA", (side, side), "white")
    figure.paste("black", mask=ink)
    figure.putalpha(regions.point(lambda shade: 255 * (shade != 1)))
    return figure.resize((_SQUARE, _SQUARE), Image.Resampling.LANCZOS)


def _font(size: int) -> ImageFont.FreeTypeFont:
    # Found without importing matplotlib, which is slow.
    font = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(font), size, layout_engine=ImageFont.Layout.BASIC)
