"""A LangGraph agent that may try moves on a board before it answers."""

import chess
from langchain_core.tools import tool
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import plylab

SYSTEM = 'Play to win. Try moves with the tool, then end with a line "Final move: <move>".'
MOST_MESSAGES = 12


@plylab.player
async def tool_agent(ctx: plylab.Context) -> chess.Move:
    @tool
    def try_move(move: str) -> str:
        """Say which captures the opponent would have after this move, written in SAN."""
        board = ctx.board.copy()
        found = plylab.read_move(board, move)
        if isinstance(found, plylab.Rejection):
            return found.reason
        board.push(found)
        return f"Captures: {' '.join(map(board.san, board.generate_legal_captures())) or 'none'}"

    model = ctx.chat_model().bind_tools([try_move])

    async def think(state: MessagesState) -> dict:
        enough = len(state["messages"]) >= MOST_MESSAGES
        return {"messages": [("ai", "") if enough else await model.ainvoke(state["messages"])]}

    graph = StateGraph(MessagesState).add_node(think).add_node("tools", ToolNode([try_move]))
    graph.set_entry_point("think").add_conditional_edges("think", tools_condition)
    graph.add_edge("tools", "think")
    opening = [("system", SYSTEM), ("user", ctx.describe())]
    end = await graph.compile().ainvoke({"messages": opening})
    move = plylab.read_move(ctx.board, end["messages"][-1].text)
    return move if isinstance(move, chess.Move) else await ctx.choose(ctx.describe())
