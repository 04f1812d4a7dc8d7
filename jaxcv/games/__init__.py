"""Two-player differentiable games: solvers, and the duality gap. Players are any pytrees."""

from jaxcv.games.game import Game, Pair, Point, Solver, X, Y, as_solver, play
from jaxcv.games.gap import DualityGap
from jaxcv.games.solvers import (
    SOLVERS,
    alternating,
    competitive,
    consensus,
    extragradient,
    lookahead,
    optimistic,
    simultaneous,
    symplectic,
    unrolled,
)

__all__ = [
    "SOLVERS", "DualityGap", "Game", "Pair", "Point", "Solver", "X", "Y", "alternating",
    "as_solver", "competitive", "consensus", "extragradient", "lookahead", "optimistic", "play",
    "simultaneous", "symplectic", "unrolled",
]  # fmt: skip
