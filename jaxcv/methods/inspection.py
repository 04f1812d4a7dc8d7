"""Figures that show why a network trains well or badly."""

from typing import Any

import jax.numpy as jnp
from flax.traverse_util import flatten_dict

from jaxcv.nn.sites import ActivationSite
from jaxcv.training import Metrics


def inspect_layers(params: Any, gradients: Any, activity: Any) -> Metrics:
    """Each layer's gradient norm, and each activation site's activity and learnt parameters."""
    figures: dict[str, dict[str, Any]] = {"gradient_norm": {}, "learnt": {}}
    for (*layer, name), value in flatten_dict(activity).items():
        figures.setdefault(name, {})["/".join(layer)] = value
    for path, gradient in flatten_dict(gradients, sep="/").items():
        if ActivationSite.__name__ in path:
            figures["learnt"][path] = flatten_dict(params, sep="/")[path].mean()
        elif gradient.ndim > 1:
            figures["gradient_norm"][path.removesuffix("/kernel")] = jnp.linalg.norm(
                gradient.ravel()
            )
    return figures
