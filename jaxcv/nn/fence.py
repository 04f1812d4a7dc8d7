"""A boundary that XLA's CPU compiler does not fuse across."""

import jax.numpy as jnp
from jax import Array, lax


def fence(values: Array) -> Array:
    """The same values, written to memory in their own shape before anything reads them.

    On a CPU, XLA fuses a reshape or broadcast with whatever feeds it. The loop then divides to find
    each index, or repeats its work, and no longer vectorises. An `optimization_barrier` is dropped
    before fusion, but a conditional whose outcome it hides is kept.
    """
    hidden_true = lax.optimization_barrier(True)
    return lax.cond(hidden_true, lambda values: values, jnp.zeros_like, values)
