"""Activation functions. One with parameters or noise is a Linen module; the rest are functions."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

Activation = Callable[..., Array] | nn.Module | type[nn.Module]


def linear(x: Array) -> Array:
    """φ(x) = x"""
    return x


def hard_sigmoid(x: Array) -> Array:
    """φ(x) = clip(0.2x + 0.5, 0, 1), as in Lamba et al. 2021. JAX's own has slope 1/6."""
    return jnp.where(x > 2.5, 1, jnp.where(x < -2.5, 0, 0.2 * x + 0.5))


def rational_tanh(x: Array) -> Array:
    """φ(x) = 1.7159 · sgn(u) · (1 − 1/(1 + |u| + u² + 1.41645u⁴)), u = 2x/3 (Anguita et al. 1993).

    Written without sgn, through which differentiation would miss the slope at 0.
    """
    u = jnp.clip(2 * x / 3, -1e3, 1e3)  # Long since flat, and the powers stay finite.
    size = jnp.abs(u)
    ratio = 1 + size + 1.41645 * size**3
    return 1.7159 * u * ratio / (1 + size * ratio)


def gelu(x: Array) -> Array:
    """φ(x) = x · Φ(x) (Hendrycks and Gimpel 2016), exactly. JAX's default is an approximation."""
    return jax.nn.gelu(x, approximate=False)


class PReLU(nn.Module):
    """φ(x) = max(0, x) + a · min(0, x), learning a for each channel (He et al. 2015)."""

    initial_slope: float = 0.25

    @nn.compact
    def __call__(self, x: Array) -> Array:
        start = nn.initializers.constant(self.initial_slope)
        return jnp.where(x >= 0, x, self.param("slope", start, x.shape[-1:], jnp.float32) * x)


class NoisyReLU(nn.Module):
    """φ(x) = max(0, x + ε) with ε ~ N(0, deviation²) in training (Purwono et al. 2022)."""

    deviation: float = 0.1

    @nn.compact
    def __call__(self, x: Array, *, train: bool) -> Array:
        if train:
            x += self.deviation * jax.random.normal(self.make_rng("dropout"), x.shape, x.dtype)
        return jax.nn.relu(x)


ACTIVATIONS: dict[str, Activation] = {
    "linear": linear,
    "sigmoid": jax.nn.sigmoid,
    "tanh": jnp.tanh,
    "relu": jax.nn.relu,
    "leaky-relu": jax.nn.leaky_relu,
    "noisy-relu": NoisyReLU(),
    "prelu": PReLU(),
    "softmax": jax.nn.softmax,
    "softplus": jax.nn.softplus,
    "softsign": jax.nn.soft_sign,
    "hard-sigmoid": hard_sigmoid,
    "hard-tanh": jax.nn.hard_tanh,
    "rational-tanh": rational_tanh,
    "elu": jax.nn.elu,
    "gelu": gelu,
    "silu": jax.nn.silu,
    "mish": jax.nn.mish,
}
