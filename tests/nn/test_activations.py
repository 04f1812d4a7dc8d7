import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special

from jaxcv.nn import ACTIVATIONS, PReLU, activate
from jaxcv.nn.sites import ACTIVITY, GRID

X = np.linspace(-6, 6, 49)
U = 2 * X / 3
FORMULAS = {
    "linear": X,
    "sigmoid": special.expit(X),
    "tanh": np.tanh(X),
    "relu": np.maximum(X, 0),
    "leaky-relu": np.maximum(X, 0.01 * X),
    "noisy-relu": np.maximum(X, 0),
    "prelu": np.maximum(X, 0.25 * X),
    "softmax": special.softmax(X),
    "softplus": np.log1p(np.exp(X)),
    "softsign": X / (1 + abs(X)),
    "hard-sigmoid": np.clip(0.2 * X + 0.5, 0, 1),
    "hard-tanh": np.clip(X, -1, 1),
    "rational-tanh": 1.7159 * np.sign(U) * (1 - 1 / (1 + abs(U) + U**2 + 1.41645 * U**4)),
    "elu": np.where(X > 0, X, np.expm1(X)),
    "gelu": X * special.ndtr(X),
    "silu": X * special.expit(X),
    "mish": X * np.tanh(np.log1p(np.exp(X))),
}


class Sites(nn.Module):
    activation: object
    count: int = 1

    @nn.compact
    def __call__(self, x, train=False):
        for _ in range(self.count):
            x = activate(self.activation, x, train=train)
        return x


def run(activation, x, **options):
    model = Sites(activation)
    return model.apply(model.init(jax.random.key(0), x), x, **options)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_formula(name):
    np.testing.assert_allclose(run(name, X.astype("f")), FORMULAS[name], atol=2e-6)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_extremes_have_finite_values_and_slopes(name):
    x = jnp.array([-1e12, -100, 0, 100, 1e12])
    assert np.isfinite(jax.jvp(lambda x: run(name, x), (x,), (jnp.ones(5),))).all()


@pytest.mark.parametrize(
    ("name", "at", "slope"),
    [
        ("rational-tanh", 0.0, 1.7159 * 2 / 3),
        ("hard-sigmoid", 2.5, 0.2),
        ("hard-sigmoid", -2.5, 0.2),
        ("hard-tanh", 1.0, 1),
        ("hard-tanh", -1.0, 1),
    ],
)
def test_slopes_at_the_awkward_points(name, at, slope):
    assert jax.grad(ACTIVATIONS[name])(at) == pytest.approx(slope)


@pytest.mark.parametrize("activation", ["prelu", PReLU, PReLU(initial_slope=0.1)])
def test_each_site_has_its_own_parameters(activation):
    variables = Sites(activation, 3).init(jax.random.key(0), jnp.ones((2, 5)))
    assert [leaf.shape for leaf in jax.tree.leaves(variables)] == [(5,)] * 3


def test_noisy_relu_is_noisy_in_training_only():
    x = jnp.full((100, 100), 5.0)
    noisy = run("noisy-relu", x, train=True, rngs={"dropout": jax.random.key(1)})
    assert noisy.std() == pytest.approx(0.1, rel=0.05)
    np.testing.assert_array_equal(run("noisy-relu", x), x)


def test_sites_count_dead_and_saturated_units():
    x = jnp.array([[1.0, -1, -1, 2], [1, -2, 3, 2]])
    (relu,) = run("relu", x, mutable=[ACTIVITY])[1][ACTIVITY].values()
    assert (relu["dead"], relu["saturated"]) == (1 / 4, 3 / 8)
    np.testing.assert_allclose(relu["curve"], np.maximum(GRID, 0))
    np.testing.assert_allclose(relu["slope"], GRID > 0)
    for name in ("leaky-relu", "softmax"):
        (site,) = run(name, x / 10, mutable=[ACTIVITY])[1][ACTIVITY].values()
        assert site["saturated"] == 0
