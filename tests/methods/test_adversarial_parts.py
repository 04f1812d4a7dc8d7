"""Losses, penalties and the spectral norm against NumPy and closed forms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit

from jaxcv.methods.adversarial import LOSSES, penalties
from jaxcv.nn import spectral

R, F = np.random.default_rng(0).normal(size=(2, 50, 1)).astype(np.float32)
KEY = jax.random.key(0)
LOGISTIC = -np.log(expit(R)) - np.log(1 - expit(F))


@pytest.mark.parametrize(
    ("name", "critic", "generator"),
    [
        ("minimax", LOGISTIC, -LOGISTIC),
        ("non-saturating", LOGISTIC, -np.log(expit(F))),
        ("least-squares", (R - 1) ** 2 / 2 + F**2 / 2, (F - 1) ** 2 / 2),
        ("wasserstein", F - R, R - F),
        ("hinge", np.maximum(0, 1 - R) + np.maximum(0, 1 + F), -F),
        ("relativistic", -np.log(expit(R - F)), -np.log(expit(F - R))),
    ],
)
def test_losses(name, critic, generator):
    loss = LOSSES[name]()
    assert loss.critic(R, F) == pytest.approx(critic.mean(), abs=1e-5)
    assert loss.generator(R, F) == pytest.approx(generator.mean(), abs=1e-5)
    assert loss.zero_sum == np.allclose(critic, -generator)


def test_moment_matching_has_the_value_and_the_gradient_of_the_svd():
    real, fake = np.random.default_rng(1).normal(size=(2, 40, 6)).astype(np.float32)

    def naive(fake):
        singular = jnp.linalg.svd((real.T @ real - fake.T @ fake) / 40, compute_uv=False)
        return jnp.linalg.norm(real.mean(0) - fake.mean(0)) + singular[:3].sum()

    ours = jax.value_and_grad(LOSSES["moment-matching"](3).generator, 1)(real, fake)
    for found, expected in zip(ours, jax.value_and_grad(naive)(fake), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("name", LOSSES)
def test_log_odds_tell_real_from_fake(name):
    real, fake = LOSSES[name]().log_odds(1 + R / 20, F / 20 - (name != "least-squares"))
    assert (real > 0).all()
    assert (fake < 0).all()


def test_gradient_penalties_of_a_quadratic_critic():
    real, fake = np.full((4000, 2), [3.0, 4.0]), np.zeros((4000, 2))

    def critic(x):
        return jnp.square(x).sum(1, keepdims=True) / 2

    assert penalties.r1(2).cost(critic, real, fake + 1, KEY) == pytest.approx(25)
    assert penalties.r2(2).cost(critic, real, fake + 1, KEY) == pytest.approx(2)
    # The slope is 5t, and ∫(5t − 1)² dt = 13/3.
    assert penalties.gradient_penalty(3).cost(critic, real, fake, KEY) == pytest.approx(
        13, rel=0.05
    )


def test_clipping_spares_the_activations():
    params = {"Dense_0": {"kernel": np.array([-1, 0.05])}, "ActivationSite_0": {"slope": 0.25}}
    clipped = penalties.clipping(0.1).project(params)
    np.testing.assert_allclose(clipped["Dense_0"]["kernel"], [-0.1, 0.05])
    assert clipped["ActivationSite_0"]["slope"] == 0.25


@pytest.mark.parametrize("bound", [1, 2])
def test_the_spectral_norm_agrees_with_the_svd(bound):
    kernel = np.random.default_rng(0).normal(size=(3, 3, 2, 5)).astype(np.float32)
    params = {"conv": {"kernel": kernel, "bias": np.ones(5)}, "idle": {"kernel": np.zeros((2, 2))}}
    vectors = spectral.first_vectors(KEY, params, bound)
    for _ in range(100):
        vectors = spectral.iterate(params, vectors)

    def ours(kernel):
        return spectral.normalised(params | {"conv": {"kernel": kernel}}, vectors)["conv"]["kernel"]

    def naive(kernel):
        return bound * kernel / jnp.linalg.norm(kernel.reshape(-1, 5), 2)

    np.testing.assert_allclose(ours(kernel), naive(kernel), atol=1e-5)
    np.testing.assert_allclose(jax.jacrev(ours)(kernel), jax.jacrev(naive)(kernel), atol=1e-4)
    others = spectral.normalised(params, vectors)
    assert (others["conv"]["bias"] == 1).all()
    assert not others["idle"]["kernel"].any()
