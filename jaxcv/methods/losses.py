"""Losses of a classifier: (logits, one-hot or soft targets) → one value for each example."""

from collections.abc import Callable

import jax.numpy as jnp
import optax
from jax import Array

Loss = Callable[[Array, Array], Array]


def cross_entropy(logits: Array, targets: Array) -> Array:
    """−Σₖ tₖ · ln softmax(z)ₖ"""
    return jnp.asarray(optax.softmax_cross_entropy(logits, targets))


def squared_error(outputs: Array, targets: Array) -> Array:
    """½ Σₖ (aₖ − tₖ)², which unlike cross-entropy is defined for any output activation."""
    return jnp.asarray(optax.l2_loss(outputs, targets)).sum(-1)
