"""Plant disease from photos of leaves."""

import dataclasses
import math

from jaxcv.features import Features
from jaxcv.methods import KernelRidge
from jaxcv.recipes.base import ClassifierRecipe


@dataclasses.dataclass(frozen=True, kw_only=True)
class Leaf(ClassifierRecipe):
    """For photos of leaves: colour and pretrained texture under a calibrated kernel classifier."""

    name = "leaf"

    features: str = "correlogram+resnet18"
    """Joined with +; see `jaxcv list`."""
    size: int = 320
    """Every photo is brought to this square first, whatever its resolution."""
    gamma: float = 0.5
    """How narrow the Gaussian kernel is, where the features' total variance is 1."""
    penalty: float = 0.003
    """The weight of the ridge penalty."""
    centres: int = 4000
    """The most training images that the model keeps."""
    labelled_only: bool = False
    """Ignore unlabelled images, instead of inferring their labels and training on them too."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(32 <= self.size <= 2048, "size", "from 32 to 2,048")
        for setting in ("gamma", "penalty", "centres"):
            self._require(0 < getattr(self, setting) < math.inf, setting, "above 0")

    def learner(self) -> KernelRidge:
        features = Features(self.features, self.size)
        return KernelRidge(features, self.gamma, self.penalty, self.centres, not self.labelled_only)
