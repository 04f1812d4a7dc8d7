"""A learner that treats its training data, fits another learner, and sets how it decides."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np

from jaxcv.data import ArrayImages, Dataset, Part, Preparation, folds, hold_out, train_validation
from jaxcv.data.corruption import Corruption
from jaxcv.data.costs import cost_matrix
from jaxcv.data.imbalance import class_sizes, class_weighted, resampled
from jaxcv.data.joining import joined
from jaxcv.errors import UserError
from jaxcv.methods.remedies import label_noise
from jaxcv.training import Classifier, Learner, Model, stages
from jaxcv.training.decisions import DecisionRule
from jaxcv.training.method_classifier import require_attackable

Balance = Literal["none", "weights", "oversample", "undersample", "logits"]
Correction = Literal["auto", "gold", "none", "trusted-only"]
FOLDS = 3


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Remedied:
    """The fields are the settings of `recipes.remedies.Remedies`, which explains them."""

    inner: Learner
    validation: float = 0.0
    """The inner learner's share. It is set aside first, so that no remedy touches it."""
    balance: Balance = "none"
    costs: Any = None
    corruption: Corruption | None = None
    trusted_share: float = 0.0
    correction: Correction = "auto"
    suspects: bool = False
    synthetic: int = 0
    generator_for: Callable[[Dataset], Learner] | None = None
    attack: float = 0.0

    uses_trusted = True

    @property
    def uses_pool(self) -> bool:
        return getattr(self.inner, "uses_pool", False)

    def preparation_for(self, train: Dataset) -> Preparation:
        return self.inner.preparation_for(train)

    def describe(self, train: Dataset) -> dict[str, Any]:
        """It also refuses, before any training, what could not work."""
        if self.attack:
            require_attackable(getattr(self.inner, "method", None), self.preparation_for(train))
        self._sources(train, 0)
        plain = (str, int, float, tuple)
        remedies: dict[str, Any] = {
            name: value for name, value in vars(self).items() if isinstance(value, plain)
        }
        remedies |= {"corruption": self.corruption, "costs": self._costs(train)}
        described = self.inner.describe(train)
        if self.synthetic and self.generator_for:
            remedies["generator"] = generator = self.generator_for(train).describe(train)
            described["code"] += generator.pop("code")
        return described | {"remedies": remedies}

    def fit(self, train: Dataset, seed: int, folder: Path | None = None) -> Model:
        fitting = _Fitting(self, seed, folder)
        clean, trusted = self._sources(train, seed)
        noisy = self.corruption(clean, seed) if self.corruption else clean
        matrix = None
        if trusted is None or self.correction == "none":
            data = self._with_validation(noisy if trusted is None else joined(noisy, trusted))
        elif self.correction == "trusted-only":
            data = self._with_validation(joined(noisy[:0].sized_as(train), trusted))
        else:
            data, matrix = fitting.corrected(noisy, trusted)
        balanced = self._balanced(fitting.with_synthetic(data), seed)

        model = self.inner.fit(balanced, seed, folder)
        assert isinstance(model, Classifier)
        if self.suspects or matrix is not None:
            audit = fitting.audit(model, noisy, matrix)
            audit.add_to(model, clean.labels if self.corruption else None)
        sizes = class_sizes(balanced)
        priors = sizes / sizes.sum() if self.balance == "logits" else None
        model.rule, model.attack = DecisionRule(priors, self._costs(train)), self.attack
        model.seconds |= {"remedies": fitting.seconds} if fitting.seconds else {}
        return model

    def load(self, folder: Path, classes: tuple[str, ...], preparation: Preparation) -> Model:
        return self.inner.load(folder, classes, preparation)

    def _costs(self, train: Dataset) -> np.ndarray | None:
        return None if self.costs is None else cost_matrix(self.costs, train.classes)

    def _sources(self, train: Dataset, seed: int) -> tuple[Dataset, Dataset | None]:
        """The images whose labels may be wrong, and those whose labels are trusted."""
        trusted, train = train.trusted, dataclasses.replace(train.sized_as(train), trusted=None)
        if trusted is not None and self.trusted_share:
            raise UserError("Give trusted images, or a trusted share, but not both.")
        if self.trusted_share:
            train, trusted = hold_out(train, self.trusted_share, seed=seed)
        if trusted is None:
            if self.correction in ("gold", "trusted-only"):
                raise UserError(f"The correction {self.correction} needs images from --trusted.")
            return train, None
        if missing := [name for k, name in enumerate(train.classes) if k not in trusted.labels]:
            raise UserError(
                "Every class needs a trusted image that is not a test image, and these have none:"
                f" {', '.join(missing)}."
            )
        rest = train[~np.isin(train.digests, trusted.digests)]
        if len(np.unique(rest.labels)) < 2:
            raise UserError("The trusted images leave none to correct. Train on them as the data.")
        return rest, trusted.in_part(Part.TRAIN)

    def _with_validation(self, data: Dataset) -> Dataset:
        train, held = train_validation(data, self.validation)
        return joined(train.in_part(Part.TRAIN).sized_as(data), held.in_part(Part.VALIDATION))

    def _balanced(self, data: Dataset, seed: int) -> Dataset:
        if self.balance == "weights" and getattr(self.inner, "weighs", False):
            return class_weighted(data)
        if self.balance in ("none", "logits"):
            return data
        # For a learner that sees all its data at once, repeats are weights.
        sizes = class_sizes(data)
        size = sizes[sizes > 0].min() if self.balance == "undersample" else sizes.max()
        return resampled(data, size, seed)


@dataclasses.dataclass
class _Fitting:
    """The fits that come before and after the main one. Each is a stage, which resuming keeps."""

    remedies: Remedied
    seed: int
    folder: Path | None
    seconds: float = 0.0

    def corrected(self, noisy: Dataset, trusted: Dataset) -> tuple[Dataset, np.ndarray]:
        """Gold loss correction (Hendrycks et al. 2018). Validation takes trusted images only."""
        known, held = hold_out(trusted, self.remedies.validation, seed=0)
        noisy = noisy.in_part(Part.TRAIN)
        guesses = self._outputs("noisy", self.remedies.inner, noisy, lambda m: m.predict(known))
        matrix = label_noise.corruption_matrix(known.labels, guesses)
        chances = label_noise.likelihoods(matrix, noisy.labels)
        data = joined(noisy, known, held.in_part(Part.VALIDATION))
        if getattr(self.remedies.inner, "weighs", False):
            certain = np.eye(len(matrix), dtype=np.float32)[data.labels[len(noisy) :]]
            return dataclasses.replace(data, likelihoods=np.vstack([chances, certain])), matrix
        # With no loss to correct, each label becomes its image's likeliest true class.
        beliefs = label_noise.cleaned(self._out_of_fold(noisy), matrix) * chances
        labels = np.concatenate([beliefs.argmax(1), data.labels[len(noisy) :]]).astype(np.int32)
        return dataclasses.replace(data, labels=labels), matrix

    def audit(
        self, model: Classifier, noisy: Dataset, matrix: np.ndarray | None
    ) -> label_noise.Audit:
        if matrix is None:
            return label_noise.Audit(noisy, self._out_of_fold(noisy))
        if self.remedies.suspects or not getattr(self.remedies.inner, "weighs", False):
            beliefs = label_noise.cleaned(self._out_of_fold(noisy), matrix)
        else:
            beliefs = np.maximum(model.predict(noisy), 1e-12)
        beliefs = beliefs * label_noise.likelihoods(matrix, noisy.labels)
        return label_noise.Audit(noisy, label_noise.normalised(beliefs), matrix)

    def with_synthetic(self, data: Dataset) -> Dataset:
        """A conditional generator learns from the training part alone, and adds to each class."""
        count, generator_for = self.remedies.synthetic, self.remedies.generator_for
        if not count or generator_for is None:
            return data
        if data.likelihoods is not None:
            raise UserError("A generator would learn the wrong labels. Leave out --synthetic.")
        real = data[data.parts == Part.TRAIN]
        pixels = self._outputs(
            "generator",
            generator_for(real),
            real,
            lambda model: np.asarray(model.sample(count * len(data.classes), seed=self.seed)),
        )
        names = [f"generated {number}" for number in range(len(pixels))]
        labels = np.repeat(data.classes, count).tolist()
        return joined(data, Dataset.of(data.name, ArrayImages(pixels, names), labels))

    def _out_of_fold(self, data: Dataset) -> np.ndarray:
        """Each image's probabilities from a model that has not seen it, nor its label."""
        probabilities = np.empty((len(data), len(data.classes)))
        for number, (train, test) in enumerate(folds(data, FOLDS, seed=self.seed)):
            probabilities[np.isin(data.groups, test.groups)] = self._outputs(
                f"fold{number}", self.remedies.inner, train, lambda m, test=test: m.predict(test)
            )
        return probabilities

    def _outputs(
        self, name: str, learner: Learner, train: Dataset, use: Callable[..., np.ndarray]
    ) -> np.ndarray:
        if name not in self._done:
            folder = stages.subfolder(self.folder, name)

            def work() -> stages.Stage:
                model = learner.fit(train, self.seed, folder)
                return stages.Stage({"outputs": use(model)}, [], model.seconds)

            stage = stages.once(folder, work)
            self._done[name] = stage.weights["outputs"]
            self.seconds += sum(stage.seconds.values())
        return self._done[name]

    _done: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
