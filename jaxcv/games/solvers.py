"""Solvers for two-player games.

Each equation is for plain descent at rate h, on w = (x, y). Any other Optax optimiser takes the
place of that descent, and treats the solver's direction as its gradient.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.sparse import linalg
from optax import tree

from jaxcv.errors import UserError
from jaxcv.games.game import Game, Pair, Point, Solver, X, Y, unconstrained

# Adam's root has no slope at zero, so gradients that are differentiated through it stay above this.
LEAST_GRADIENT = 1e-12


def simultaneous() -> Solver:
    """w ← w − hξ(w)."""
    return Solver(lambda game, point: game.descend(point, game.field(point.params)))


def alternating(critic_steps: int = 1, *, fresh: bool = False) -> Solver:
    """y descends on each of several minibatches, then x at the new y (Goodfellow et al. 2014).

    x takes the first minibatch again, which saves a forward pass, or with `fresh` one of its own.
    """
    _require_count("critic steps", critic_steps)

    def step(game: Game, point: Point) -> Point:
        point = game.respond(point, Y)
        point = game.repeat(
            lambda at, draw: game.respond(at, Y, draw), point, range(1, critic_steps)
        )
        return game.respond(point, X, critic_steps if fresh else 0)

    return Solver(step, draws=critic_steps + fresh, cost=critic_steps + 1)


def extragradient() -> Solver:
    """w ← w − hξ(w − hξ(w)) (Korpelevich 1976).

    The second gradient has a minibatch of its own, and the optimisers advance both times, as in
    ExtraAdam (Gidel et al. 2019).
    """

    def step(game: Game, point: Point) -> Point:
        trial = game.descend(point, game.field(point.params))
        return game.descend(trial._replace(params=point.params), game.field(trial.params, 1))

    return Solver(step, draws=2, cost=4)


def optimistic() -> Solver:
    """w ← w − 2hξₜ + hξₜ₋₁ (Daskalakis et al. 2018)."""

    def step(game: Game, point: Point) -> Point:
        free = dataclasses.replace(game, project=unconstrained)
        plain = free.descend(point, game.field(point.params))
        update = tree.sub(plain.params, point.params)
        params = tree.add(plain.params, tree.sub(update, point.memory))
        return plain._replace(params=game.project(params), memory=update)

    return Solver(step, tree.zeros_like)


def consensus(weight: float = 0.1) -> Solver:
    """w ← w − h(ξ + γJᵀξ), which also descends γ‖ξ‖²/2 (Mescheder et al. 2017). γ is `weight`.

    It can settle on a stationary point that is no equilibrium.
    """

    def step(game: Game, point: Point) -> Point:
        field, transposed = jax.vjp(game.field, point.params)
        return game.descend(point, tree.add_scale(field, weight, transposed(field)[0]))

    return Solver(step, cost=4)


def symplectic(weight: float = 1.0, *, align: bool = True) -> Solver:
    """w ← w − h(ξ + λa), with a = (Jᵀ − J)ξ / 2 (Balduzzi et al. 2018). |λ| is `weight`.

    With `align`, λ has the sign of ⟨ξ, Jᵀξ⟩⟨a, Jᵀξ⟩ / n + 0.1, for n parameters.
    """

    def step(game: Game, point: Point) -> Point:
        field, jacobian = jax.linearize(game.field, point.params)
        (steepest,) = jax.linear_transpose(jacobian, point.params)(field)
        rotation = tree.scale(0.5, tree.sub(steepest, jacobian(field)))
        agreement = tree.vdot(field, steepest) * tree.vdot(rotation, steepest) / tree.size(field)
        sign = jnp.sign(agreement + 0.1) if align else 1
        return game.descend(point, tree.add_scale(field, weight * sign, rotation))

    return Solver(step, cost=6)


def competitive(rate: float = 0.01, *, iterations: int = 2) -> Solver:
    """Each player answers the other's next move (Schäfer and Anandkumar 2019).

    With A = ∇²ₓᵧ f and B = ∇²ᵧₓ g, x descends u = (I − h²AB)⁻¹(∇ₓ f − hA∇ᵧ g), and y descends
    ∇ᵧ g − hBu. The method needs h itself, so give `rate` the value of the optimisers' own.
    Conjugate gradients find u in a zero-sum game. Elsewhere the matrix is not symmetric, and
    BiCGSTAB takes their place with as many products.
    """
    _require_count("iterations", iterations)

    def step(game: Game, point: Point) -> Point:
        x, y = point.params
        with jax.default_matmul_precision("float32"):
            own_x, across_x = jax.linearize(lambda y: game.gradient(X, Pair(x, y)), y)
            own_y, across_y = jax.linearize(lambda x: game.gradient(Y, Pair(x, y)), x)
            target = tree.add_scale(own_x, -rate, across_x(own_y))
            solve = linalg.cg if game.is_zero_sum else linalg.bicgstab
            answer, _ = solve(
                lambda u: tree.add_scale(u, -(rate**2), across_x(across_y(u))),
                target,
                x0=target,
                maxiter=iterations if game.is_zero_sum else math.ceil(iterations / 2),
            )
            field = Pair(answer, tree.add_scale(own_y, -rate, across_y(answer)))
        return game.descend(point, field)

    return Solver(step, cost=6 + 2 * iterations)


def lookahead(period: int = 5, *, pull: float = 0.5, inner: Solver | None = None) -> Solver:
    """Every k steps of `inner` from w to w̃, both go to w + α(w̃ − w) (Chavdarova et al. 2021).

    k is `period` and α is `pull`. The inner solver is alternating descent by default.
    """
    _require_count("steps in a period", period)
    fast = inner or alternating()

    def remember(params: Pair) -> Any:
        return jax.tree.map(jnp.copy, params), jnp.zeros((), jnp.int32), fast.remember(params)

    def step(game: Game, point: Point) -> Point:
        slow, count, memory = point.memory
        point = fast.step(game, point._replace(memory=memory))
        due = count + 1 == period
        slow = tree.add_scale(slow, due * pull, tree.sub(point.params, slow))
        memory = slow, (count + 1) % period, point.memory
        return point._replace(params=tree.where(due, slow, point.params), memory=memory)

    return fast._replace(step=step, remember=remember)


def unrolled(steps: int = 5) -> Solver:
    """x descends f(x, y_K(x)), through K simulated steps of y's optimiser (Metz et al. 2017).

    The real y takes one ordinary step.
    """
    _require_count("unrolled steps", steps)

    def step(game: Game, point: Point) -> Point:
        def simulate(at: Point, draw: Any) -> Point:
            gradient = game.gradient(Y, at.params)
            return game.move(at, Y, jax.tree.map(_away_from_zero, gradient))

        def foreseen(x: Any, y: Any, draw: Any) -> jax.Array:
            ahead = game.repeat(simulate, point._replace(params=Pair(x, y)), range(steps))
            return game.losses.x(x, ahead.params.y, draw)

        farsighted = dataclasses.replace(game, losses=game.losses.put(X, foreseen))
        return game.descend(point, farsighted.field(point.params))

    return Solver(step, cost=2 + 2 * steps)


def _away_from_zero(gradient: jax.Array) -> jax.Array:
    return jnp.where(jnp.abs(gradient) < LEAST_GRADIENT, gradient + 2 * LEAST_GRADIENT, gradient)


def _require_count(name: str, count: int) -> None:
    if not isinstance(count, int) or count < 1:
        raise UserError(f"The number of {name} must be a whole number above 0, not {count}.")


SOLVERS: dict[str, Callable[..., Solver]] = {
    make.__name__: make
    for make in (
        simultaneous,
        alternating,
        extragradient,
        optimistic,
        consensus,
        symplectic,
        competitive,
        lookahead,
        unrolled,
    )
}
