"""What turns samples into features and modes, so that they can be scored."""

import dataclasses
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jax import Array

from jaxcv.data import ArrayImages, Resize
from jaxcv.features import Features
from jaxcv.metrics.samples import NO_MODE, Judged, squared_distances
from jaxcv.models import FastCNN
from jaxcv.nn import use_precision
from jaxcv.training import checkpoints
from jaxcv.training.programs import in_batches
from jaxcv.training.streams import as_floats

FOLDER = "judge"
BATCH = 128
DEVIATIONS = 3
LEAST_SIDE_FOR_FEATURES = 64


@dataclasses.dataclass(frozen=True, eq=False)
class Judge:
    """Either a `FastCNN`'s variables and input shape, or a mixture's centres and deviation."""

    name: str
    modes: tuple[str, ...]
    arrays: dict[str, Any]
    features: str | None = None
    """Named features to use in place of the network's last hidden layer."""
    memo: dict[Any, Any] = dataclasses.field(default_factory=dict, repr=False)
    """Figures of real data, which every generator under this judge is set against."""

    def __call__(self, samples: np.ndarray) -> Judged:
        """For images of the generator's size in `uint8`, or for points."""
        if "centres" in self.arrays:
            distances = squared_distances(samples.astype(float), self.arrays["centres"])
            near = distances.min(1) <= (DEVIATIONS * self.arrays["deviation"]) ** 2
            return Judged(samples, np.where(near, distances.argmin(1), NO_MODE))
        images, variables = ArrayImages(samples), jax.device_put(self.arrays["variables"])
        inputs = Resize(*self.arrays["shape"].tolist())(images)
        outputs = in_batches(lambda batch: _hidden_and_logits(variables, batch), inputs, BATCH)
        features, logits = np.split(outputs, [-len(self.modes)], axis=1)
        if self.features:
            side = max(*samples.shape[1:3], LEAST_SIDE_FOR_FEATURES)
            features = Features(self.features, side)(images)
        return Judged(features, logits.argmax(1))

    def save(self, folder: Path) -> None:
        notes = {"name": self.name, "modes": self.modes, "features": self.features}
        checkpoints.save(
            folder / FOLDER, checkpoints.FINAL, flatten_dict(self.arrays, sep="/"), notes
        )

    @classmethod
    def load(cls, folder: Path) -> "Judge":
        arrays, notes = checkpoints.restore(folder / FOLDER, checkpoints.FINAL)
        tree = unflatten_dict(arrays, sep="/")
        return cls(notes["name"], tuple(notes["modes"]), tree, notes["features"])


@jax.jit
def _hidden_and_logits(variables: Any, images: Array) -> Array:
    network = FastCNN(classes=len(variables["params"]["head"]["bias"]))
    with use_precision("float32"):
        logits, sown = network.apply(
            variables, as_floats(images), train=False, mutable="intermediates"
        )
    return jax.numpy.hstack([*sown["intermediates"]["features"], logits])
