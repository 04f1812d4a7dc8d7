"""The dense network of Lamba et al. 2021, on features."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal

import flax.linen as nn

from jaxcv import models
from jaxcv.data import Dataset
from jaxcv.features import Features
from jaxcv.methods import squared_error
from jaxcv.nn import Precision
from jaxcv.recipes.gradient import GradientRecipe


@dataclasses.dataclass(frozen=True, kw_only=True)
class MLP(GradientRecipe):
    """A dense network on features, after Lamba et al. 2021."""

    name = "mlp"
    default_epochs = range(20, 101)
    default_steps = 300
    default_batch_size = 8
    default_smoothing = 0.02

    features: str = "correlogram"
    """Joined with +; see `jaxcv list`."""
    position: Literal["hidden", "output"] = "hidden"
    """Where the activation goes. output has no hidden layer, and trains on squared error."""
    hidden: int = 64
    """Units in the hidden layer."""

    learning_rate: float = 0.002
    validation: float = 0.0
    precision: Precision = "float32"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.hidden >= 1, "hidden", "1 or more")
        self.preparation()

    def network(self) -> nn.Module:
        at_output = self.position == "output"
        hidden = () if at_output else (self.hidden,)
        blocks = Features(self.features).blocks()
        return models.MLP(hidden=hidden, blocks=blocks, activate_output=at_output, **self.layers())

    def objective(self) -> dict[str, Any]:
        return {"loss": squared_error} if self.position == "output" else {}

    def preparation(self) -> Callable[[Dataset], Features]:
        features = Features(self.features)
        return lambda train: features
