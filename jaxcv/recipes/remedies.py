"""The settings that every classifier has, whatever it is made of."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from jaxcv.data import Dataset, Part
from jaxcv.data.corruption import Corruption
from jaxcv.data.imbalance import class_sizes
from jaxcv.errors import UserError
from jaxcv.methods.remedies import Balance, Correction, Remedied
from jaxcv.training import GeneratorLearner, Learner

MOST_SYNTHETIC = 100_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class Remedies:
    labels: int | None = None
    """Keep this many labels, evenly over the classes, and hide the rest. The seed picks them."""
    balance: Balance = "none"
    """For uneven classes: weigh them, resample them, or adjust the logits by their sizes."""
    costs: str | None = None
    """A CSV of each mistake's cost, with a row for each true class. Answers then minimise it."""
    correction: Correction = "auto"
    """What to do with trusted images. auto is gold loss correction, if there are any."""
    suspects: bool = False
    """List the images that are likely mislabelled, from three further fits."""
    corruption: str = "none"
    """For experiments, make a share of the training labels wrong: uniform:0.2 or flip:0.2."""
    trusted_share: float = 0.0
    """For experiments, spare this share of the training part from corruption, and trust it."""
    synthetic: int = 0
    """Add this many images to each class, from a generator trained on the training part."""
    generator: str = "cgan"
    """The conditional GAN that makes them."""
    attack: float = 0.0
    """Also score under FGSM and PGD, which may change each pixel by this share of white."""

    @classmethod
    def among(cls, settings: Mapping[str, Any]) -> "Remedies":
        return cls(**{name: settings[name] for name in DEFAULTS if name in settings})

    def check_remedies(self) -> None:
        limits = {"trusted_share": 0.95, "synthetic": MOST_SYNTHETIC, "attack": 1}
        for name, most in limits.items():
            if not 0 <= (value := getattr(self, name)) <= most:
                raise UserError(
                    f"The {name.replace('_', ' ')} must be from 0 to {most:,}, not {value}."
                )
        self._corruption()

    @property
    def reads_probabilities(self) -> bool:
        """Label smoothing's floor would then be taken for a real chance."""
        corrects = self.correction == "gold" or (self.correction == "auto" and self.trusted_share)
        return bool(self.balance == "logits" or self.costs is not None or corrects)

    def training_count(self, dataset: Dataset) -> int:
        """About how many examples an epoch will have."""
        sizes = class_sizes(dataset.in_part(Part.TRAIN) if dataset.parts.min() else dataset)
        sizes = sizes[sizes > 0]
        if self.labels is not None:
            sizes = sizes.clip(max=self.labels / len(sizes)) if self.balance != "none" else sizes
            sizes = sizes * self.labels / sizes.sum()
        if self.correction == "trusted-only":
            share = len(dataset.trusted) / sizes.sum() if dataset.trusted else self.trusted_share
            sizes = sizes * share
        sizes = sizes + self.synthetic
        size = {"oversample": sizes.max(), "undersample": sizes.min()}.get(self.balance)
        return max(round(sizes.sum() if size is None else size * len(sizes)), 1)

    def around(self, learner: Learner, validation: float) -> Learner:
        """The learner itself, if there is nothing to remedy."""
        values = {name: getattr(self, name) for name in DEFAULTS}
        del values["labels"], values["generator"]
        if self.costs is None and all(values[name] == DEFAULTS[name] for name in values):
            return learner
        if not getattr(learner, "needs_classes", True):
            raise UserError("Remedies are for classifiers, and this model is a generator.")
        values["corruption"] = self._corruption()
        return Remedied(
            inner=learner, validation=validation, generator_for=self._generator_for, **values
        )

    def _corruption(self) -> Corruption | None:
        return None if self.corruption == "none" else Corruption.parse(self.corruption)

    def _generator_for(self, train: Dataset) -> Learner:
        from jaxcv.recipes.catalogue import recipe

        chosen = recipe(self.generator)
        if "validation" in chosen.settings():
            chosen = chosen.with_settings(validation=0)  # Scarce images are all needed.
        learner = chosen.suited_to(train).learner()
        drawing = getattr(learner, "student", learner)
        if not (isinstance(drawing, GeneratorLearner) and not drawing.uses_pool):
            raise UserError(f"The generator must be conditional, as cgan is, not {self.generator}.")
        return learner


DEFAULTS = dataclasses.asdict(Remedies())
