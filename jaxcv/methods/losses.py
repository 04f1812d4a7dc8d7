"""Losses of a classifier: (logits, one-hot or soft targets) → one value for each example."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxcv.training import Examples

Loss = Callable[[Array, Array], Array]


def mean_loss(loss: Loss, logits: Array, examples: Examples, smoothing: float = 0.0) -> Array:
    """The mean of w·loss(z, (1 − α)·t + α/K), where t is the one-hot label.

    With likelihoods v, t ∝ softmax(z)·v instead, and is held fixed. Cross-entropy then has the
    gradient of −ln Σᵢ softmax(z)ᵢ·vᵢ, the corrected loss of Hendrycks et al. 2018.
    """
    if examples.likelihoods is None:
        targets = jax.nn.one_hot(examples.labels, examples.class_count)
    else:
        targets = jax.nn.softmax(jax.lax.stop_gradient(logits) + jnp.log(examples.likelihoods))
    losses = loss(logits, optax.smooth_labels(targets, smoothing))
    return (losses if examples.weights is None else examples.weights * losses).mean()


def cross_entropy(logits: Array, targets: Array) -> Array:
    """−Σₖ tₖ · ln softmax(z)ₖ"""
    return jnp.asarray(optax.softmax_cross_entropy(logits, targets))


def squared_error(outputs: Array, targets: Array) -> Array:
    """½ Σₖ (aₖ − tₖ)², which unlike cross-entropy is defined for any output activation."""
    return jnp.asarray(optax.l2_loss(outputs, targets)).sum(-1)
