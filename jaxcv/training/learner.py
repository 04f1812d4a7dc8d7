"""What a run or a study needs of anything that learns."""

import abc
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from jaxcv.data import ArrayImages, Dataset, Images, Preparation, Resize, find_images
from jaxcv.errors import DivergedError, UserError
from jaxcv.features import Features
from jaxcv.metrics import Scores, score

Inputs = Dataset | Images | np.ndarray | str | Path | Sequence[str | Path]


@dataclasses.dataclass(eq=False, kw_only=True)
class Model(abc.ABC):
    """A trained classifier, with the preprocessing that it was trained with."""

    classes: tuple[str, ...]
    preparation: Preparation
    parameter_count: int | None = None
    history: list[dict[str, float]] = dataclasses.field(default_factory=list)
    seconds: dict[str, float] = dataclasses.field(default_factory=dict)
    details: dict[str, Any] = dataclasses.field(default_factory=dict)
    """What fitting chose, such as the best epoch."""

    primary_metric = "accuracy"

    @abc.abstractmethod
    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        """[count, classes] for inputs that are already prepared."""

    def save(self, folder: Path) -> None:
        raise NotImplementedError

    def inspect(self) -> dict[str, Any]:
        """Figures about each layer, if there are layers."""
        return {}

    def predict(self, images: Inputs) -> np.ndarray:
        """Each class's probability, for a data set, an array of images, or files and folders."""
        if isinstance(images, np.ndarray):
            images = ArrayImages(images)
        elif not isinstance(images, Dataset | Images):
            images = find_images([images] if isinstance(images, str | Path) else images)
        prepare = images.inputs if isinstance(images, Dataset) else images.prepared
        probabilities = self.probabilities(prepare(self.preparation))
        if not np.isfinite(probabilities).all():
            raise DivergedError("The model's outputs are not finite. Try a lower learning rate.")
        return probabilities

    def score(self, dataset: Dataset) -> Scores:
        dataset = dataset.with_classes(self.classes)
        return score(dataset.labels, self.predict(dataset), self.classes)


class Task(NamedTuple):
    """One fit. With a folder, a long fit keeps checkpoints there and resumes from them."""

    train: Dataset
    seed: int
    folder: Path | None = None


@runtime_checkable
class Learner(Protocol):
    """Anything that makes a `Model` from labelled images."""

    def preparation_for(self, train: Dataset) -> Preparation: ...

    def describe(self, train: Dataset) -> dict[str, Any]:
        """Plain values that change whenever the result would, with a hash of the code as "code"."""

    def fit(self, train: Dataset, seed: int, folder: Path | None = None) -> Model: ...

    def load(self, folder: Path, classes: tuple[str, ...], preparation: Preparation) -> Model:
        """The model that was saved in `folder`."""


def restore_preparation(saved: Mapping[str, Any]) -> Preparation:
    if saved["kind"] == "resize":
        return Resize(saved["height"], saved["width"], saved["channels"])
    features = Features(saved["names"], saved["side"])
    if features.describe() != saved:
        raise UserError(f"The weights behind {features.names} have changed since the run was made.")
    return features
