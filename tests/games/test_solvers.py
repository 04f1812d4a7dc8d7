"""Each solver against closed forms on V = xy, and against what is known of the Dirac-GAN."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxcv import games
from jaxcv.errors import UserError
from jaxcv.games import Game, Pair, play
from jaxcv.methods.adversarial import losses, penalties

H = 0.1
PLAIN = Pair(optax.sgd(H), optax.sgd(H))
BILINEAR = Game.zero_sum(lambda x, y: x * y, PLAIN)


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64():
        yield


def squared_radii(game, solver, steps, start=(1.0, 1.0)):
    path = play(game, solver, Pair(*start), steps)
    return np.append(np.sum(np.square(start)), path.x**2 + path.y**2)


def dirac(loss, penalty=None):
    """The data is 0, the generator is θ, and D(x) = ψx."""

    def scores(theta, psi):
        return jnp.zeros((1, 1)), jnp.full((1, 1), theta * psi)

    def critic(theta, psi, draw):
        points = jnp.zeros((1, 1)), jnp.full((1, 1), theta)
        cost = penalty.cost(lambda x: psi * x, *points, jax.random.key(0)) if penalty else 0
        return loss.critic(*scores(theta, psi)) + cost

    return Game(Pair(lambda theta, psi, draw: loss.generator(*scores(theta, psi)), critic), PLAIN)


def eigenvalues(game, solver):
    """Of one step, linearised at the equilibrium."""

    def step(w):
        return jnp.array(solver.step(game, solver.start(Pair(*w), PLAIN)).params)

    return np.sort_complex(np.linalg.eigvals(jax.jacfwd(step)(jnp.zeros(2))))


@pytest.mark.parametrize(
    ("solver", "factor"),
    [
        (games.simultaneous(), 1 + H**2),
        (games.extragradient(), 1 - H**2 + H**4),
        (games.consensus(2), (1 - 2 * H) ** 2 + H**2),
        (games.symplectic(3), (1 - 3 * H) ** 2 + H**2),
        (games.competitive(H), 1 / (1 + H**2)),
    ],
)
def test_the_factor_of_each_step_on_the_bilinear_game(solver, factor):
    radii = squared_radii(BILINEAR, solver, 20, (0.7, -1.3))
    np.testing.assert_allclose(radii[1:] / radii[:-1], factor, rtol=1e-9)


def test_unrolling_adds_a_spring():
    # x descends x·(y + Khx), whose gradient is y + 2Khx.
    expected = np.linalg.eigvals([[1 - 8 * H**2, -H], [H, 1]])
    np.testing.assert_allclose(eigenvalues(BILINEAR, games.unrolled(4)), np.sort_complex(expected))


def test_optimism_tends_to_its_factor():
    radii = squared_radii(BILINEAR, games.optimistic(), 60)
    assert radii[-1] / radii[-2] == pytest.approx((1 + np.sqrt(1 - 4 * H**2)) / 2, rel=1e-9)


def test_alternation_conserves_its_ellipse():
    x, y = play(BILINEAR, games.alternating(), Pair(1.0, 1.0), 100)
    np.testing.assert_allclose(x**2 + y**2 + H * x * y, 2 + H)


@pytest.mark.parametrize("unroll", [False, True])
def test_each_critic_step_has_its_own_draw_and_each_player_its_own_rate(unroll):
    pair = Pair(lambda x, y, draw: x * y, lambda x, y, draw: -(draw + 1) * x * y)
    game = Game(pair, Pair(optax.sgd(0.1), optax.sgd(0.01)), unroll=unroll)
    x, y = play(game, games.alternating(4), Pair(2.0, 1.0), 1)
    assert (x[0], y[0]) == pytest.approx((2 - 0.1 * 1.2, 1 + 0.01 * 2 * (1 + 2 + 3 + 4)))


def test_lookahead_has_its_factor_for_each_period():
    solver = games.lookahead(5, pull=0.4, inner=games.simultaneous())
    radii = squared_radii(BILINEAR, solver, 20)[::5]
    np.testing.assert_allclose(radii[1:] / radii[:-1], abs(0.6 + 0.4 * (1 + 1j * H) ** 5) ** 2)


@pytest.mark.parametrize("zero_sum", [True, False])
@pytest.mark.parametrize("seed", range(2))
def test_competitive_descent_solves_the_local_game_of_any_pytrees(zero_sum, seed):
    a, b, start = (np.random.default_rng([seed, n]).normal(size=(3, 4)) for n in range(3))
    b = -a if zero_sum else b
    pair = Pair(lambda x, y, _: x["w"] @ a @ y[0], lambda x, y, _: x["w"] @ b @ y[0])
    x, y = start[:, 0], start[0]
    game, solver = Game(pair, PLAIN, is_zero_sum=zero_sum), games.competitive(H, iterations=8)
    path = play(game, solver, Pair({"w": x}, [y]), 1)
    system = np.block([[np.eye(3), H * a], [H * b.T, np.eye(4)]])
    moves = np.linalg.solve(system, -H * np.append(a @ y, x @ b))
    np.testing.assert_allclose(np.append(path.x["w"] - x, path.y[0] - y), moves, atol=1e-5)


def test_symplectic_adjustment_turns_away_from_an_unstable_point():
    def game(size):
        return Game.zero_sum(lambda x, y: size * (x * y - x**2 / 4 + y**2 / 4), PLAIN)

    aligned, fixed = (games.symplectic(1, align=align) for align in (True, False))
    assert squared_radii(game(1), fixed, 9, (2.0, 2.0))[-1] < 8
    assert squared_radii(game(1), aligned, 9, (2.0, 2.0))[-1] > 8


def test_extragradient_advances_adam_twice_and_moves_from_the_saved_point():
    adam = optax.adam(H, 0.5, 0.9)
    start = np.array([1.0, 2.0])
    first, state = adam.update(start[::-1] * [1, -1], adam.init(start))
    second, _ = adam.update((start + first)[::-1] * np.array([1, -1]), state)
    game = dataclasses.replace(BILINEAR, optimizers=Pair(adam, adam))
    np.testing.assert_allclose(
        np.ravel(play(game, games.extragradient(), Pair(*start), 1)), start + second
    )


def test_unrolling_through_adam_survives_a_gradient_of_zero():
    adam = optax.adam(H)
    game = Game.zero_sum(lambda x, y: x * y[0], Pair(adam, adam))
    with jax.enable_x64(False):
        path = play(game, games.unrolled(3), Pair(1.0, np.ones(2)), 5)
    assert np.isfinite(path.x).all()


@pytest.mark.parametrize("name", games.SOLVERS)
def test_every_solver_keeps_to_the_feasible_set(name):
    game = Game.zero_sum(
        lambda x, y: x + y, PLAIN, project=lambda pair: Pair(*jnp.clip(jnp.array(pair), -1, 1))
    )
    path = np.array(play(game, games.SOLVERS[name](), Pair(-0.8, 0.8), 60))
    assert np.abs(path).max() <= 1
    np.testing.assert_allclose(path[:, -1], [-1, 1], atol=1e-3)


def test_a_bare_function_is_a_solver():
    def damped(game, point):
        field = game.field(point.params)
        return game.descend(point, optax.tree.add(field, point.params))

    radii = squared_radii(BILINEAR, damped, 5)
    np.testing.assert_allclose(radii[1:] / radii[:-1], (1 - H) ** 2 + H**2)


def test_a_count_must_be_whole():
    with pytest.raises(UserError, match=r"critic steps must be a whole number above 0, not 1.5"):
        games.alternating(1.5)


def test_dirac_simultaneous_descent_spirals_out():
    theta, psi = play(dirac(losses.minimax()), games.simultaneous(), Pair(1.0, 1.0), 2000)
    radii, slopes = theta**2 + psi**2, jax.nn.sigmoid(theta * psi)
    np.testing.assert_allclose(radii[1:] / radii[:-1], 1 + H**2 * slopes[:-1] ** 2)
    # The paper's critic has the opposite sign.
    mirrored = squared_radii(dirac(losses.minimax()), games.simultaneous(), 2000, (1.0, -1.0))
    assert np.sqrt(mirrored[-1]) == pytest.approx(3.10065, abs=1e-5)


@pytest.mark.parametrize("loss", [losses.minimax(), losses.non_saturating()])
def test_dirac_alternation_orbits(loss):
    np.testing.assert_allclose(np.abs(eigenvalues(dirac(loss), games.alternating())), 1)


@pytest.mark.parametrize("penalty", [penalties.r1, penalties.r2])
def test_dirac_zero_centred_penalties_converge_at_their_rate(penalty):
    game = dirac(losses.minimax(), penalty(0.3))
    flow = (-0.3 + np.array([-1j, 1j]) * np.sqrt(1 - 0.3**2)) / 2
    np.testing.assert_allclose(eigenvalues(game, games.simultaneous()), 1 + H * flow)
    assert squared_radii(game, games.simultaneous(), 2000, (1.0, -1.0))[-1] < 1e-22


def test_dirac_consensus_has_its_eigenvalues():
    found = eigenvalues(dirac(losses.minimax()), games.consensus(2))
    np.testing.assert_allclose(found, 1 + H * np.array([-0.5 - 0.5j, -0.5 + 0.5j]))


@pytest.mark.parametrize(
    "name", ["extragradient", "optimistic", "symplectic", "competitive", "lookahead", "unrolled"]
)
def test_dirac_is_solved_by_the_game_solvers_without_a_penalty(name):
    solver = games.competitive(H) if name == "competitive" else games.SOLVERS[name]()
    assert squared_radii(dirac(losses.minimax()), solver, 6000)[-1] < 1e-3


def test_dirac_defeats_the_wasserstein_gans():
    clipped = dataclasses.replace(
        dirac(losses.wasserstein()), project=lambda pair: pair._replace(y=jnp.clip(pair.y, -1, 1))
    )
    for game in (clipped, dirac(losses.wasserstein(), penalties.gradient_penalty(1))):
        assert squared_radii(game, games.alternating(5), 2000)[-200:].mean() > 0.1
