"""From a classifier's probabilities to its answers."""

import dataclasses
from pathlib import Path

import numpy as np

from jaxcv.training.folder import read_json, write_json

FILE = "decision.json"


@dataclasses.dataclass(frozen=True, eq=False)
class DecisionRule:
    """By default, the likeliest class."""

    priors: np.ndarray | None = None
    """The classes' shares of the training data, which divide p(y | x) (Menon et al. 2021)."""
    costs: np.ndarray | None = None
    """Answer the j with the least Σᵢ p(i | x)·Cᵢⱼ (Elkan 2001)."""

    def adjust(self, probabilities: np.ndarray) -> np.ndarray:
        if self.priors is None:
            return probabilities
        scaled = probabilities / np.where(self.priors > 0, self.priors, np.inf)
        return scaled / scaled.sum(1, keepdims=True)

    def decide(self, adjusted: np.ndarray) -> np.ndarray:
        return adjusted.argmax(1) if self.costs is None else (adjusted @ self.costs).argmin(1)

    def save(self, folder: Path) -> None:
        if given := {name: each for name, each in vars(self).items() if each is not None}:
            write_json(folder / FILE, given)

    @classmethod
    def load(cls, folder: Path) -> "DecisionRule":
        saved = read_json(folder / FILE) if (folder / FILE).exists() else {}
        return cls(**{name: np.array(each) for name, each in saved.items()})
