"""The players of a semi-supervised GAN. A critic's scores are its class logits."""

import functools
import math
from typing import Any

import flax.linen as nn
from jax import Array
from jax.scipy.special import ndtr

from jaxcv.models.critics import Verdict
from jaxcv.models.generators import Generator
from jaxcv.models.network import ScalableNetwork, flatten
from jaxcv.models.small import FastCNN
from jaxcv.nn import Activation, GaussianNoise, Norm, NormalisedDense, normalise


class ConvClassCritic(FastCNN):
    """`FastCNN`, whose last hidden layer is there to be matched."""

    @nn.nowrap
    def logits(self, inputs: Array) -> Any:
        return Verdict(super().logits(inputs), flatten(inputs))


class DenseClassCritic(ScalableNetwork):
    """Weight-normalised layers with Gaussian noise (Salimans et al. 2016, for MNIST)."""

    hidden: tuple[int, ...] = (1000, 500, 250, 250, 250)

    @nn.compact
    def __call__(self, images: Array, *, train: bool) -> Verdict:
        noisy = train or self.is_initializing()
        x = GaussianNoise(0.3)(flatten(images), train=noisy)
        for units in self.hidden:
            x = NormalisedDense(self.units(units), learn_gain=False)(x)
            features = self.act(normalise(self.norm, x, train=train), train)
            x = GaussianNoise(0.5)(features, train=noisy)
        return Verdict(NormalisedDense(self.classes, name="head")(x), features)


class SoftplusGenerator(Generator):
    """Two dense layers on uniform noise (Salimans et al. 2016, for MNIST)."""

    activation: Activation | str = "softplus"
    norm: Norm = functools.partial(nn.BatchNorm, momentum=0.9, epsilon=1e-6, use_scale=False)

    kernel_init = staticmethod(nn.initializers.glorot_uniform())

    @nn.compact
    def __call__(self, codes: Array, *, train: bool) -> Array:
        x = self.perceptron(ndtr(codes), (500, 500), train)
        output = NormalisedDense(math.prod(self.shape), self.kernel_init, fit_inputs=False)
        return nn.sigmoid(output(x)).reshape(len(x), *self.shape)
