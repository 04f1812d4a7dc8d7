"""Spectral normalisation (Miyato et al. 2018), on the parameters of any network.

A kernel is a matrix W of [inputs, outputs]. Its vector u follows W's top right singular vector,
and has the length 1/c if the kernel's norm is to be c.
"""

from typing import Any

import jax
import jax.numpy as jnp
from flax.traverse_util import flatten_dict, unflatten_dict
from jax import Array, lax

FIRST_ITERATIONS = 10


def first_vectors(key: Array, params: Any, bound: float) -> Any:
    kernels = {path: leaf for path, leaf in flatten_dict(params).items() if leaf.ndim > 1}
    vectors = {path: jax.random.normal(key, leaf.shape[-1:]) for path, leaf in kernels.items()}
    vectors = {path: vector / (bound * _norm(vector)) for path, vector in vectors.items()}
    return lax.fori_loop(
        0, FIRST_ITERATIONS, lambda _, vectors: iterate(params, vectors), unflatten_dict(vectors)
    )


def iterate(params: Any, vectors: Any) -> Any:
    """u ← WᵀWu, at its former length."""
    kernels, stepped = flatten_dict(params), {}
    for path, vector in flatten_dict(vectors).items():
        matrix = kernels[path].reshape(-1, len(vector))
        image = matrix @ vector @ matrix
        # A kernel that starts at zero has no direction yet.
        stepped[path] = jnp.where(jnp.any(image != 0), image * _norm(vector) / _norm(image), vector)
    return unflatten_dict(stepped)


def normalised(params: Any, vectors: Any) -> Any:
    """W / ‖Wu‖ for each kernel that has a vector."""
    kernels = flatten_dict(params, keep_empty_nodes=True)
    for path, vector in flatten_dict(vectors).items():
        kernels[path] = kernels[path] / _norm(kernels[path].reshape(-1, len(vector)) @ vector)
    return unflatten_dict(kernels)


def _norm(vector: Array) -> Array:
    return jnp.sqrt(jnp.square(vector).sum() + 1e-24)
