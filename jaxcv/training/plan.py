"""How long to train, and when to stop."""

import dataclasses
from typing import Literal

from jaxcv.errors import UserError


@dataclasses.dataclass(frozen=True, kw_only=True)
class Plan:
    epochs: int = 10
    steps: int | None = None
    """Train for this many steps instead."""
    batch_size: int = 128
    """Over all devices. Never more than there are training examples."""
    validation: float = 0.1
    """Share of the training data, up to 2,000 images, that is watched instead of trained on."""
    checks: int | None = None
    """Log and validate this many times in the run. By default after each epoch."""
    patience: int | None = None
    """Stop after this many checks with no gain."""
    keep: Literal["auto", "best", "last"] = "auto"
    """Which check's state is the result. By default the best with `patience`, or else the last."""
    watch: str | None = None
    """The validation metric that `patience` and `keep` follow. By default the loss."""
    direction: Literal["min", "max"] = "min"

    def __post_init__(self) -> None:
        for name in ("epochs", "steps", "batch_size", "checks", "patience"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise UserError(f"The {name.replace('_', ' ')} must be at least 1, not {value}.")
        if not 0 <= self.validation < 1:
            raise UserError(
                f"The validation share must be from 0 to below 1, not {self.validation}."
            )

    @property
    def keeps_best(self) -> bool:
        return self.keep == "best" or (self.keep == "auto" and self.patience is not None)

    def improves(self, value: float, best: float) -> bool:
        return value < best if self.direction == "min" else value > best
