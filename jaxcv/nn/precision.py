"""Mixed precision: products of bfloat16 operands, with sums, weights and all else in float32.

It rides on JAX's own `default_matmul_precision`, so models need no dtype argument.
"""

import contextlib
import functools
from typing import Literal

import jax

Precision = Literal["mixed", "float32"]


def use_precision(precision: Precision) -> contextlib.AbstractContextManager[object]:
    """A context in which to trace a network."""
    if precision not in ("mixed", "float32"):
        raise ValueError(f"Precision is 'mixed' or 'float32', not {precision!r}.")
    return jax.default_matmul_precision("bfloat16" if precision == "mixed" else "float32")


def bfloat16_allowed() -> bool:
    return jax.config.values["jax_default_matmul_precision"] == "bfloat16"


@functools.cache
def cpu_has_bfloat16() -> bool:
    """Without these instructions, rounding would only cost time."""
    from numpy._core._multiarray_umath import __cpu_features__

    return bool(__cpu_features__.get("AVX512BF16"))
