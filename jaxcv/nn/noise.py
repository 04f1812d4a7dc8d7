"""Random bits for dropout masks."""

import math

import jax
import jax.numpy as jnp
from jax import Array, lax


def bernoulli(key: Array, probability: float, shape: tuple[int, ...]) -> Array:
    """Like `jax.random.bernoulli`, which a GPU or TPU uses.

    Threefry takes many passes over memory on a CPU. There, a keyed hash of each element's position
    fuses into the layer instead. Like Threefry, it does not depend on how the array is sharded.
    """

    def hashed(key: Array) -> Array:
        first, second = jax.random.key_data(key)[:2]
        position = lax.iota(jnp.uint32, math.prod(shape)).reshape(shape)
        bits = _mix(_mix(position + first) ^ second)
        return bits < jnp.uint32(min(round(probability * 2**32), 2**32 - 1))

    return lax.platform_dependent(
        key, cpu=hashed, default=lambda key: jax.random.bernoulli(key, probability, shape)
    )


def _mix(bits: Array) -> Array:
    """MurmurHash3's finaliser (Appleby 2011): every input bit reaches every output bit."""
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
