"""How far a game is from equilibrium."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxcv.games.game import Game, Pair, Point, unconstrained
from jaxcv.games.solvers import simultaneous


class Bounds(NamedTuple):
    """The value of the game after x's best response, as it stands, and after y's."""

    lower: float
    value: float
    upper: float

    @property
    def gap(self) -> float:
        return self.upper - self.lower


@dataclasses.dataclass(frozen=True, eq=False)
class DualityGap:
    """max_y′ V(x, y′) − min_x′ V(x′, y), zero only at an equilibrium (Grnarova et al. 2019).

    A copy of each player trains against its frozen opponent, and is then valued on other data.
    The copies stop short of their best, so the estimate is too low rather than too high.
    """

    value: Callable[[Any, Any, Any], Array]
    """(x, y, data) → V, which x minimises and y maximises."""
    optimizers: Pair
    project: Callable[[Pair], Pair] = unconstrained

    def __call__(
        self,
        params: Pair,
        fitting: Iterable[Any],
        testing: Iterable[Any],
        jit: Callable[..., Any] = jax.jit,
    ) -> Bounds:
        """Take a step on each item of `fitting`, and the mean value over `testing`."""
        copies = jit(self._start)(params)
        for data in fitting:
            copies = jax.block_until_ready(jit(self._challenge)(copies, params, data))
        players = Pair(copies.params.x, params.y), params, Pair(params.x, copies.params.y)
        values = [[float(jit(self.value)(*pair, data)) for pair in players] for data in testing]
        lower, value, upper = np.mean(values, axis=0).tolist()
        # Standing still is a response too.
        return Bounds(min(lower, value), value, max(upper, value))

    def _start(self, params: Pair) -> Point:
        params = jax.tree.map(lambda leaf: jnp.asarray(leaf, float), params)
        return simultaneous().start(params, self.optimizers)

    def _challenge(self, copies: Point, frozen: Pair, data: Any) -> Point:
        losses = Pair(
            lambda x, y, draw: self.value(x, frozen.y, data),
            lambda x, y, draw: -self.value(frozen.x, y, data),
        )
        return simultaneous().step(Game(losses, self.optimizers, self.project), copies)
