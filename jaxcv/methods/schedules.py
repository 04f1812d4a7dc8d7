"""Schedules scale the optimiser's updates by a function of progress, which runs from 0 to 1."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array

Schedule = Callable[[Array], Any]


def progress(state: Any) -> Array:
    """At the middle of the step that a state is about to take."""
    return (state.step + 0.5) / state.steps


def one_cycle(warm_up: float = 0.15) -> Schedule:
    """min(t / w, (1 − t) / (1 − w)): up and down in straight lines (Smith 2018)."""
    return lambda progress: jnp.minimum(progress / warm_up, (1 - progress) / (1 - warm_up))


def hold_and_decay(hold: float = 0.5) -> Schedule:
    """min(1, (1 − t) / (1 − h)): level, then down to zero in a straight line (Zhu et al. 2017)."""
    return lambda progress: jnp.minimum(1, (1 - progress) / (1 - hold))
