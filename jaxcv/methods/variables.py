"""What every method does with Linen's variables."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxcv.nn.sites import ACTIVITY, is_activation_parameter

Variables = dict[str, Any]
# Linen modules write to these without keeping state in them.
SCRATCH = ("params", "intermediates", ACTIVITY)


def random_streams(key: Array) -> dict[str, Array]:
    """Linen falls back on "params" for a stream of any other name."""
    return {"params": key, "dropout": jax.random.fold_in(key, 0)}


def decayable(params: Any) -> Any:
    """Weight decay pulls in proportion to the value that it is shown, so zero means none."""
    return jax.tree.map_with_path(
        lambda path, leaf: jnp.zeros_like(leaf) if is_activation_parameter(path) else leaf, params
    )


def averaged(old: Any, new: Any, most: float, step: Array) -> Any:
    """w̄ ← d·w̄ + (1 − d)·w, with d = min(most, n / (n + 9)) so that short runs forget the start."""
    decay = jnp.minimum(most, step / (step + 9))

    def blend(old: Array, new: Array) -> Array:
        inexact = jnp.issubdtype(new.dtype, jnp.inexact)
        return (new + decay * (old - new)).astype(new.dtype) if inexact else new

    return jax.tree.map(blend, old, new)
