"""The shape of everything that learns by gradient steps."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from flax import struct
from jax import Array

State = Any
"""Any pytree. Networks' weights go in a field named `variables`, laid out as Linen gives them."""
Metrics = dict[str, Any]
Predict = Callable[[np.ndarray], np.ndarray]


class Examples(struct.PyTreeNode):
    """Inputs with their labels. In a batch, images are floats in [0, 1]."""

    inputs: Any
    labels: Any
    class_count: int = struct.field(pytree_node=False)


Batch = dict[str, Examples]
"""Independently drawn streams. A classifier has one, named "labelled"."""


class Method(NamedTuple):
    """A few pure functions over a state that the caller holds."""

    init: Callable[[Array, Batch, Array | int], State]
    """(key, a large sample of the training data, the number of steps to come) → state."""
    step: Callable[[State, Array, Batch], tuple[State, Metrics]]
    """(state, key, batch) → (state, scalars to log)."""
    predict: Callable[[State, Array], Array]
    """(state, inputs) → outputs. It picks averaged weights itself."""
    monitor: Callable[[State, Array, Examples, Predict], Metrics]
    """(state, key, held-out data, `predict` compiled and batched) → scalars. Runs on the host."""
    inspect: Callable[[State, Array, Batch], Metrics] | None = None
    """(state, key, batch) → arrays about each layer, for a study's report."""
