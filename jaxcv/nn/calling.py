"""Calling users' own modules, which may or may not behave differently in training."""

import dataclasses
import inspect
from typing import Any

import flax.linen as nn
from jax import Array


def mode_arguments(layer: nn.Module, *, train: bool) -> dict[str, Any]:
    """The training flag under whichever of Flax's customary names the layer takes."""
    flags = {
        "train": train,
        "training": train,
        "deterministic": not train,
        "use_running_average": not train,
    }
    accepted = inspect.signature(layer.__call__).parameters
    return {
        name: flag
        for name, flag in flags.items()
        # Flax refuses a flag that the constructor was given too.
        if name in accepted and getattr(layer, name, None) is None
    }


def with_fields(module: nn.Module, **values: Any) -> nn.Module:
    """A copy in which those of the fields that the module has are set."""
    fields = {field.name for field in dataclasses.fields(module)}
    return module.clone(**{name: value for name, value in values.items() if name in fields})


def call_layer(layer: Any, inputs: Array, *, train: bool) -> Array:
    return layer(inputs, **mode_arguments(layer, train=train))
