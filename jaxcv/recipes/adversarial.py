"""The settings that every GAN has."""

import abc
import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal, Self

import optax

from jaxcv.data import Augment, Dataset, Part, Points, SizeRange
from jaxcv.errors import UserError, chosen, look_up
from jaxcv.features import Features
from jaxcv.games import SOLVERS
from jaxcv.methods.adversarial import LOSSES, PENALTIES, Formulation, adversarial
from jaxcv.methods.schedules import hold_and_decay
from jaxcv.nn import ACTIVATIONS, NORMS, Precision
from jaxcv.recipes.base import Recipe
from jaxcv.recipes.judging import OWN_FEATURES, judge_for
from jaxcv.training import GeneratorLearner, Plan

AUGMENTATIONS = {
    "none": None,
    "light": Augment(shift=0.1, cutout=0.3),
    "strong": Augment(shift=0.125, cutout=0.5, contrast=0.5, brightness=0.25),
}
WATCHED = {"quality": None, "gap": "gap", "critic-gain": "critic_gain"}
# A critic learns fewer images than this by heart, and then has nothing to teach.
FEW_IMAGES = 5000
GENERATED_SIZES = SizeRange(8, 128)


@dataclasses.dataclass(frozen=True, kw_only=True)
class GANRecipe(Recipe):
    steps: int = 5000
    """The generator's updates."""
    epochs: int | None = None
    """Train for this many passes over the data instead."""
    batch_size: int = 64
    """Real examples behind each gradient, over all devices."""
    loss: str = "non-saturating"
    """See `jaxcv list`."""
    penalty: str = "none"
    """See `jaxcv list`. Join several with +. A weight follows a colon, as in r1:0.5+r2:0.5."""
    solver: str = "alternating"
    """See `jaxcv list`. Its number follows a colon, as in alternating:5 for five critic steps."""
    optimizer: Literal["adam", "rmsprop", "sgd"] = "adam"
    """For both players."""
    learning_rate: float = 0.003
    """The generator's. It falls to zero over the second half of the run."""
    critic_rate: float = 1.0
    """The critic's learning rate, as a multiple of the generator's."""
    momentum: float = 0.5
    """Adam's β₁."""
    average: float = 0.99
    """Sample from a moving average of the generator that has this decay; 0 for none."""
    augment: str = "auto"
    """Of all that the critic sees: none, light, strong, or auto: strong below 5,000 images."""
    latent: int = 32
    """The number of noise values in a code."""
    width: float = 1.0
    """Scales the number of units in every hidden layer."""
    activation: str | None = None
    """For every hidden layer of both players. By default ReLU, and a slope of 0.2 in the critic."""
    norm: str = "batch"
    """none, batch or layer, for the generator's hidden layers."""
    critic_norm: str = "none"
    """The same for the critic's, but for its first."""
    size: int | None = None
    """Resize to this square. By default the data's median shape, up to 128 pixels."""
    judge: str = OWN_FEATURES
    """The features that samples are scored on: a classifier's, or named ones such as resnet18."""
    validation: float = 0.1
    """Share of the training part, up to 2,000 images, that is watched instead of trained on."""
    checks: int = 10
    """How often in a run the samples and the duality gap are measured."""
    gap_steps: int = 40
    """How long each challenger trains, for the duality gap. 0 leaves the gap out."""
    watch: str = "quality"
    """Keep the generator whose sample quality, gap or critic-gain was best at its check."""
    patience: int | None = None
    """Stop after this many checks with no gain in what is watched."""
    precision: Precision = "mixed"
    """mixed trains with bfloat16 products where the hardware has them."""

    spectral_generator: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.complete() is not self:
            return  # The complete copy has been checked.
        for rate in ("learning_rate", "critic_rate"):
            self._require(0 < getattr(self, rate) < math.inf, rate, "above 0")
        for share in ("momentum", "average"):
            self._require(0 <= getattr(self, share) < 1, share, "at least 0 and below 1")
        self._require(0 < self.width <= 16, "width", "above 0 and at most 16")
        self._require(1 <= self.latent <= 4096, "latent", "from 1 to 4,096")
        self._require(self.batch_size > 1, "batch_size", "at least 2")
        self._require(self.gap_steps >= 0, "gap_steps", "0 or more")
        needs_gap = look_up("figure to watch", self.watch, WATCHED)
        self._require(self.gap_steps > 0 or not needs_gap, "gap_steps", "above 0 to watch the gap")
        self._require(self.size is None or 8 <= self.size <= 512, "size", "from 8 to 512")
        if self.judge != OWN_FEATURES:
            Features(self.judge)
        self.learner()

    @abc.abstractmethod
    def formulation(self) -> Formulation: ...

    def complete(self) -> Self:
        """The same recipe, with the values for images where a default depends on the data."""
        return self

    def layers(self, norm: Any) -> dict[str, Any]:
        """In Python, any named part may also be the user's own object."""
        layers = {"width": self.width, "norm": chosen("norm", norm, NORMS)}
        if self.activation is not None:
            layers["activation"] = chosen("activation", self.activation, ACTIVATIONS)
        return layers

    def suited_to(self, dataset: Dataset) -> Self:
        if self.augment != "auto":
            return self
        few = (dataset.parts == Part.TRAIN).sum() < FEW_IMAGES
        return self.with_settings(
            augment="strong" if few and not isinstance(dataset.images, Points) else "none"
        )

    def learner(self) -> GeneratorLearner:
        if (complete := self.complete()) is not self:
            return complete.learner()
        rates = self.learning_rate, self.learning_rate * self.critic_rate
        penalty: Any = self.penalty
        if isinstance(penalty, str):
            names = [name for name in penalty.split("+") if name.strip().lower() != "none"]
            penalty = [_made("penalty", name, PENALTIES) for name in names]
        method = adversarial(
            self.formulation(),
            optimizer=[self._descent(rate) for rate in rates],
            loss=_made("loss", self.loss, LOSSES),
            penalty=penalty,
            solver=_made("solver", self.solver, SOLVERS),
            schedule=hold_and_decay(),
            average=self.average,
            augment=chosen("augmentation", self.augment, AUGMENTATIONS | {"auto": None}),
            spectral_generator=self.spectral_generator,
            gap_steps=self.gap_steps,
            precision=self.precision,
        )
        plan = Plan(
            **({"steps": self.steps} if self.epochs is None else {"epochs": self.epochs}),  # type: ignore[arg-type]
            batch_size=self.batch_size,
            validation=self.validation,
            checks=self.checks,
            watch=look_up("figure to watch", self.watch, WATCHED),
            patience=self.patience,
        )
        sizes = GENERATED_SIZES if self.size is None else SizeRange(self.size, self.size)
        judge = functools.partial(judge_for, features=self.judge)
        return GeneratorLearner(method, plan, sizes, judge_for=judge, features=self.judge)

    def _descent(self, rate: float) -> optax.GradientTransformation:
        if self.optimizer == "adam":
            return optax.adam(rate, self.momentum, 0.99)
        return optax.sgd(rate) if self.optimizer == "sgd" else optax.rmsprop(rate, eps=1e-16)


def _made(kind: str, value: Any, makers: Mapping[str, Callable[..., Any]]) -> Any:
    """`r1:0.5` → `r1(0.5)`."""
    if not isinstance(value, str):
        return value
    name, colon, text = (piece.strip() for piece in value.partition(":"))
    make = look_up(kind, name, makers)
    if not colon:
        return make()
    if not make.__code__.co_argcount:
        raise UserError(f"The {kind} {name} takes no number.")
    try:
        number = int(text) if text.isdecimal() else float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise UserError(f"The {kind} {name} takes a number of 0 or more, not '{text}'.")
    return make(number)
