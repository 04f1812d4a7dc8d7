"""What a solver sees of a game, and the moves that it can make."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

X, Y = 0, 1


class Pair(NamedTuple):
    """One value for each player. In a GAN, x is the generator and y the critic."""

    x: Any
    y: Any

    def put(self, player: int, value: Any) -> "Pair":
        return Pair(value, self.y) if player == X else Pair(self.x, value)


class Point(NamedTuple):
    """Where the players stand, with their optimisers' states and the solver's own memory."""

    params: Pair
    optimizers: Pair
    memory: Any = None


def unconstrained(params: Pair) -> Pair:
    return params


@dataclasses.dataclass(frozen=True)
class Game:
    """Each player minimises its own loss. ξ = (∇ₓ f, ∇ᵧ g) is the field, and J its Jacobian."""

    losses: Pair
    """f and g, each (x, y, draw) → a scalar. `draw` numbers the minibatches of one step."""
    optimizers: Pair
    project: Callable[[Pair], Pair] = unconstrained
    """Brings the players back into their feasible sets after each move."""
    is_zero_sum: bool = False
    unroll: bool = False
    """Write repeated moves out, instead of compiling them as a loop."""
    known: tuple[Pair, Any] | None = None
    """A point and y's gradient there on draw 0, if the caller has computed it already."""

    @classmethod
    def zero_sum(cls, value: Callable[[Any, Any], Array], optimizers: Pair, **rest: Any) -> Self:
        """x minimises `value(x, y)`, and y maximises it."""
        losses = Pair(lambda x, y, draw: value(x, y), lambda x, y, draw: -value(x, y))
        return cls(losses, optimizers, is_zero_sum=True, **rest)

    def gradient(self, player: int, params: Pair, draw: Any = 0) -> Any:
        first_draw = isinstance(draw, int) and draw == 0
        if self.known and player == Y and first_draw and params is self.known[0]:
            return self.known[1]
        return jax.grad(self.losses[player], player)(*params, draw)

    def field(self, params: Pair, draw: Any = 0) -> Pair:
        return Pair(self.gradient(X, params, draw), self.gradient(Y, params, draw))

    def move(self, point: Point, player: int, gradient: Any) -> Point:
        """One step of one player's optimiser."""
        own = point.params[player]
        updates, state = self.optimizers[player].update(gradient, point.optimizers[player], own)
        params = self.project(point.params.put(player, optax.apply_updates(own, updates)))
        return point._replace(
            params=point.params.put(player, params[player]),
            optimizers=point.optimizers.put(player, state),
        )

    def descend(self, point: Point, field: Pair) -> Point:
        """One step of both optimisers."""
        return self.move(self.move(point, X, field.x), Y, field.y)

    def respond(self, point: Point, player: int, draw: Any = 0) -> Point:
        """One player descends its own gradient where the two now stand."""
        return self.move(point, player, self.gradient(player, point.params, draw))

    def repeat(self, move: Callable[[Point, Any], Point], point: Point, draws: range) -> Point:
        if self.unroll or len(draws) < 2:
            return functools.reduce(move, draws, point)
        return lax.scan(lambda at, draw: (move(at, draw), None), point, jnp.array(draws))[0]


Step = Callable[[Game, Point], Point]


class Solver(NamedTuple):
    """A rule for one step towards an equilibrium. A bare `step` function serves as a solver too."""

    step: Step
    remember: Callable[[Pair], Any] = lambda params: None
    """The memory to start with."""
    draws: int = 1
    """The number of minibatches that a step uses."""
    cost: int = 2
    """One-player gradients and Hessian-vector products in a step."""

    def start(self, params: Pair, optimizers: Pair) -> Point:
        states = Pair(optimizers.x.init(params.x), optimizers.y.init(params.y))
        return Point(params, states, self.remember(params))


def as_solver(solver: Solver | Step) -> Solver:
    return solver if isinstance(solver, Solver) else Solver(solver)


def play(game: Game, solver: Solver | Step, start: Pair, steps: int) -> Pair:
    """The path of a small game: the players' parameters after each step, along a leading axis."""
    solver = as_solver(solver)

    def advance(point: Point, _: None) -> tuple[Point, Pair]:
        point = solver.step(game, point)
        return point, point.params

    params = jax.tree.map(lambda leaf: jnp.asarray(leaf, float), start)
    return lax.scan(advance, solver.start(params, game.optimizers), length=steps)[1]
