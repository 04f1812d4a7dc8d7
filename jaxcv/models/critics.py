"""Networks that read samples: critics, and encoders."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxcv.models.adversary import Adversary, Shape
from jaxcv.models.network import flatten
from jaxcv.nn import Activation, Conv


class Verdict(NamedTuple):
    """What a critic returns. Bare scores serve too, where nothing needs the rest."""

    scores: Array
    features: Any = None
    """A hidden layer."""
    guesses: Any = None
    """The outputs of a second head, such as class logits."""


def leaky_relu(x: Array) -> Array:
    """φ(x) = max(x, 0.2x), the usual one in critics (Radford et al. 2016)."""
    return nn.leaky_relu(x, 0.2)


class Reader(Adversary):
    activation: Activation | str = leaky_relu
    outputs: int = 1

    @nn.nowrap
    def maps(self, images: Array, train: bool) -> Array:
        """4×4 convolutions of stride 2. The first is not normalised, so it sees true brightness."""
        x, shape = 2 * images - 1, images.shape[1:]
        for index, (*_, channels) in enumerate(self.stages(shape)):
            if index:
                x = self.conv(x, channels, 4, train, strides=2)
            else:
                x = Conv(channels, 4, 2, kernel_init=self.kernel_init)(x)
            x = self.refine(self.act(x, train), shape, train)
        return flatten(x)


class Critic(Reader):
    guesses: int = 0
    """The size of the second head."""

    @nn.nowrap
    def verdict(self, features: Array, given: Array | None, hidden: Shape, train: bool) -> Verdict:
        """A given vector joins the dense layers, and projects onto the last (Miyato 2018)."""
        joined = jnp.hstack([features, given]) if given is not None and hidden else features
        last = self.perceptron(joined, hidden, train)
        scores = nn.Dense(self.outputs, name="head")(last)
        if given is not None:
            projection = nn.Dense(given.shape[1], False, name="projection")(last)
            scores += (projection * given).sum(1, keepdims=True)
        if hidden and self.norm is not None:
            # Batch norm after a dense layer hides whatever all samples share, such as a pattern.
            scores += nn.Dense(self.outputs, False, name="shortcut")(features)
        guesses = nn.Dense(self.guesses, name="guesses")(last) if self.guesses else None
        return Verdict(scores, features, guesses)


class DenseCritic(Critic):
    """A multilayer perceptron (Goodfellow et al. 2014), for images, points or codes."""

    hidden: tuple[int, ...] | None = None
    """By default 512 and 256 units for images, and three layers of 64 for anything else."""

    kernel_init = staticmethod(nn.initializers.he_uniform())

    @nn.compact
    def __call__(self, inputs: Array, given: Array | None = None, *, train: bool) -> Verdict:
        x, usual = (
            (flatten(2 * inputs - 1), (512, 256)) if inputs.ndim == 4 else (inputs, (64,) * 3)
        )
        return self.verdict(x, given, usual if self.hidden is None else self.hidden, train)


class ConvCritic(Critic):
    """Strided convolutions (Radford et al. 2016). `given` is a vector or a second image."""

    hidden: tuple[int, ...] = ()
    """Dense layers after the convolutions."""

    @nn.compact
    def __call__(self, images: Array, given: Array | None = None, *, train: bool) -> Verdict:
        if given is not None and given.ndim == 4:
            images, given = jnp.concatenate([images, given], axis=-1), None
        return self.verdict(self.maps(images, train), given, self.hidden, train)


class ConvEncoder(Reader):
    """The critic's layers, from an image to `outputs` numbers."""

    @nn.compact
    def __call__(self, images: Array, *, train: bool) -> Array:
        return nn.Dense(self.outputs, name="code")(self.maps(images, train))
