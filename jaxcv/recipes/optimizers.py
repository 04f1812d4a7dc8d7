"""The optimisers that recipes choose from. Weight decay spares biases and gains."""

from typing import Any, Literal

import jax
import optax

OptimizerName = Literal["adam", "sgd", "muon"]
# Muon's steps have unit singular values, so they need a larger rate and less decay than Adam's.
MUON_RATE_FACTOR = 30.0


def make_optimizer(name: OptimizerName, rate: float, decay: float) -> optax.GradientTransformation:
    if name == "adam":
        return optax.adamw(rate, weight_decay=decay, mask=_kernels) if decay else optax.adam(rate)
    if name == "sgd":
        descent = optax.sgd(rate, momentum=0.9, nesterov=True)
        return optax.chain(optax.add_decayed_weights(decay, _kernels), descent)
    return optax.contrib.muon(
        MUON_RATE_FACTOR * rate,
        ns_steps=3,
        beta=0.9,
        weight_decay=decay,
        adam_learning_rate=rate,
        muon_weight_dimension_numbers=_convolutions,
    )


def _kernels(params: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf.ndim > 1, params)


def _convolutions(params: Any) -> Any:
    """Muon (Jordan et al. 2024) orthogonalises each convolution's update. Adam takes the rest."""
    as_matrix = optax.contrib.MuonDimensionNumbers(reduction_axis=(0, 1, 2), output_axis=3)
    return jax.tree.map(lambda leaf: as_matrix if leaf.ndim == 4 else None, params)
