"""How long to train, and when to stop."""

import dataclasses
from typing import Literal

from jaxcv.errors import UserError


@dataclasses.dataclass(frozen=True, kw_only=True)
class Plan:
    epochs: int = 10
    batch_size: int = 128
    """Over all devices. Never more than there are training examples."""
    validation: float = 0.1
    """Share of the training data, up to 2,000 images, that is watched instead of trained on."""
    patience: int | None = None
    """Stop after this many epochs with no gain, and keep the best one. Otherwise keep the last."""
    watch: str = "loss"
    """The validation metric that `patience` follows."""
    direction: Literal["min", "max"] = "min"

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "patience"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise UserError(f"The {name.replace('_', ' ')} must be at least 1, not {value}.")
        if not 0 <= self.validation < 1:
            raise UserError(
                f"The validation share must be from 0 to below 1, not {self.validation}."
            )

    def improves(self, value: float, best: float) -> bool:
        return value < best if self.direction == "min" else value > best
