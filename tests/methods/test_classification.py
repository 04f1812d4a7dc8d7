import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.special import log_softmax, softmax

import jaxcv
from jaxcv.training import Examples
from tests.samples import Tiny

KEY = jax.random.key(0)
RNG = np.random.default_rng(0)
BATCH = {"labelled": Examples(RNG.random((12, 5), "f"), np.arange(12) % 3, 3)}


def test_a_step_is_gradient_descent_on_smoothed_cross_entropy():
    method = jaxcv.classifier(
        nn.Dense(3), optax.sgd(0.5), label_smoothing=0.3, schedule=lambda progress: progress
    )
    state = method.init(KEY, BATCH, 4)
    after, metrics = method.step(state, KEY, BATCH)
    x, targets = BATCH["labelled"].inputs, 0.7 * np.eye(3)[BATCH["labelled"].labels] + 0.1
    kernel = state.variables["params"]["kernel"]
    gradient = x.T @ (softmax(x @ kernel, 1) - targets) / 12
    expected = kernel - 0.5 * (0.5 / 4) * gradient
    np.testing.assert_allclose(after.variables["params"]["kernel"], expected, atol=1e-6)
    assert metrics["loss"] == pytest.approx(-(targets * log_softmax(x @ kernel, 1)).sum() / 12)


def test_prediction_uses_the_moving_average():
    method = jaxcv.classifier(nn.Dense(3, use_bias=False), optax.sgd(1.0), average=0.2)
    state, average, step = method.init(KEY, BATCH, 5), 0, jax.jit(method.step)
    for decay in (0, 0.1, 2 / 11, 0.2, 0.2):
        state, _ = step(state, KEY, BATCH)
        average = decay * average + (1 - decay) * state.variables["params"]["kernel"]
    x = BATCH["labelled"].inputs
    np.testing.assert_allclose(method.predict(state, x), softmax(x @ average, 1), atol=1e-6)


def test_no_optimiser_decays_an_activations_parameters():
    method = jaxcv.classifier(
        Tiny(activation="prelu"), optax.adamw(0.1, weight_decay=1), loss=lambda z, t: 0 * z.sum(1)
    )
    before = method.init(KEY, BATCH, 1)
    old, new = before.variables["params"], method.step(before, KEY, BATCH)[0].variables["params"]
    chex.assert_trees_all_equal(new["ActivationSite_0"], old["ActivationSite_0"])
    np.testing.assert_allclose(new["head"]["kernel"], 0.9 * old["head"]["kernel"], rtol=1e-5)


def test_a_plain_flax_module_is_told_when_it_trains():
    class Own(nn.Module):
        @nn.compact
        def __call__(self, x, training):
            x = nn.BatchNorm(use_running_average=not training)(x)
            return nn.Dense(3)(nn.Dropout(0.5, deterministic=not training)(x))

    method = jaxcv.classifier(Own(), optax.sgd(0.0))
    state, x = method.init(KEY, BATCH, 1), BATCH["labelled"].inputs
    (after, one), (_, other) = (method.step(state, jax.random.key(seed), BATCH) for seed in (0, 1))
    assert one["loss"] != other["loss"]
    np.testing.assert_allclose(
        after.variables["batch_stats"]["BatchNorm_0"]["mean"], 0.01 * x.mean(0), rtol=1e-4
    )
    np.testing.assert_allclose(
        method.predict(after, x[:1]), method.predict(after, x)[:1], atol=1e-6
    )


def test_a_head_of_the_wrong_size_is_refused():
    with pytest.raises(jaxcv.UserError, match="has 3 classes"):
        jaxcv.classifier(nn.Dense(10), optax.sgd(1)).init(KEY, BATCH, 1)


def test_huge_logits_give_a_finite_loss():
    method = jaxcv.classifier(nn.Dense(3), optax.sgd(0.1))
    batch = {"labelled": BATCH["labelled"].replace(inputs=1e6 * BATCH["labelled"].inputs)}
    assert jnp.isfinite(method.step(method.init(KEY, batch, 1), KEY, batch)[1]["loss"])


def test_inspection_gives_the_true_gradient_norm():
    method = jaxcv.classifier(Tiny(activation="prelu"), optax.sgd(1.0))
    state = method.init(KEY, BATCH, 1)
    kernels = [
        each.variables["params"]["Dense_0"]["kernel"]
        for each in (state, method.step(state, KEY, BATCH)[0])
    ]
    figures = method.inspect(state, KEY, BATCH)
    assert figures["gradient_norm"]["Dense_0"] == pytest.approx(
        np.linalg.norm(np.subtract(*kernels)), rel=1e-4
    )
    assert list(figures["learnt"].values()) == [0.25]
