import chess
from langgraph.checkpoint.memory import InMemorySaver

from plylab.experiment.studio import graph


async def test_each_run_on_a_thread_decides_afresh():
    kept = graph.builder.compile(checkpointer=InMemorySaver())
    forced, open_choice = "7k/8/8/8/8/8/6q1/7K w - - 0 1", "6k1/5ppp/8/8/8/8/8/R3K3 b - - 0 1"
    for fen in (chess.STARTING_FEN, forced, open_choice):
        state = await kept.ainvoke({"fen": fen}, {"configurable": {"thread_id": "one"}})
        assert chess.Move.from_uci(state["verdict"]["uci"]) in chess.Board(fen).legal_moves
        assert bool(state["candidates"]) == (fen != forced)


def test_the_form_asks_for_a_position():
    assert list(graph.get_input_jsonschema()["properties"]) == ["fen"]
