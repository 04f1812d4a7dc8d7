"""Where in an image a convolutional network finds its evidence."""

import itertools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

LEAST_SIDE = 4


def class_maps(logits: Callable[[Array], Array], images: Array) -> Array:
    """M = Σ_c A_c · ∂s/∂A_c at each position of the last maps A that are at least 4×4.

    s is the likeliest class's logit less the mean logit. This is Draelos and Carin's (2020) form,
    which suits any head. Under global average pooling it is the map of Zhou et al. 2016.
    """

    def run(chosen: int = -1, nudge: Any = 0) -> tuple[Array, list[Array]]:
        maps: list[Array] = []

        def watch(call: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
            outputs = call(*args, **kwargs)
            if context.method_name == "__call__" and getattr(outputs, "ndim", 0) == 4:
                maps.append(outputs := outputs + nudge if len(maps) == chosen else outputs)
            return outputs

        with nn.intercept_methods(watch):
            return logits(images), maps

    shapes = jax.eval_shape(lambda: run()[1])
    if not shapes:
        return jnp.zeros((len(images), 1, 1))
    wide = [max(each.shape[1:3]) >= LEAST_SIDE for each in shapes]
    layer = max(itertools.compress(range(len(shapes)), wide), default=0)

    def evidence(nudge: Array) -> tuple[Array, Array]:
        scores, maps = run(layer, nudge)
        return (scores.max(1) - scores.mean(1)).sum(), maps[layer]

    slopes, maps = jax.grad(evidence, has_aux=True)(jnp.zeros(shapes[layer].shape))
    return (slopes * maps).sum(-1)
