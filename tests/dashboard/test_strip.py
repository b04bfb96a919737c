"""The strip of stations that boards and the game page draw."""

import re
from importlib.resources import files

from plylab.pipeline.graph import STATIONS


def test_the_strip_has_the_pipelines_stations_in_their_order():
    script = files("plylab.dashboard").joinpath("static/board.js").read_text("utf-8")
    labels = re.search(r"export const STATIONS = \{(.*?)\}", script, re.DOTALL)[1]

    assert re.findall(r"(\w+): ", labels) == [station.__name__ for station in STATIONS]
