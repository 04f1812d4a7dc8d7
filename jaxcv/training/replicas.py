"""For those who write their own loop with `jax.pmap`."""

import jax
import optax


def average_gradients(axis_name: str) -> optax.GradientTransformation:
    """Put this first in an Optax chain, and a step under `pmap` is data-parallel."""
    return optax.stateless(lambda gradients, params: jax.lax.pmean(gradients, axis_name))
