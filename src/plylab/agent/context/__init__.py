"""`Context`: all that a component sees of the game, and its only way to a model."""

from plylab.agent.context.outside import Context

__all__ = ["Context"]
