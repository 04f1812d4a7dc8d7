"""Linen layers on the fast operations. Their variables have Flax's names and shapes."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array
from jax.nn.initializers import Initializer

from jaxcv.nn.conv import conv, conv_transpose
from jaxcv.nn.geometry import Padding, Size, pair
from jaxcv.nn.noise import bernoulli


class Conv(nn.Module):
    """A 2-D convolution of NHWC images, in place of `flax.linen.Conv`."""

    features: int
    kernel_size: Size = 3
    strides: Size = 1
    padding: Padding = "SAME"
    use_bias: bool = True
    kernel_init: Initializer = nn.initializers.lecun_normal()

    operation = staticmethod(conv)

    @nn.compact
    def __call__(self, images: Array) -> Array:
        shape = (*pair(self.kernel_size), images.shape[-1], self.features)
        kernel = self.param("kernel", self.kernel_init, shape, jnp.float32)
        outputs = self.operation(images, kernel, strides=self.strides, padding=self.padding)
        if self.use_bias:
            outputs += self.param("bias", nn.initializers.zeros, (self.features,), jnp.float32)
        return outputs


class ConvTranspose(Conv):
    """A 2-D transposed convolution, in place of `flax.linen.ConvTranspose`."""

    operation = staticmethod(conv_transpose)


class Dropout(nn.Module):
    """y = x · m / (1 − p) with m ~ Bernoulli(1 − p), in training (Srivastava et al. 2014)."""

    rate: float

    @nn.compact
    def __call__(self, inputs: Array, *, train: bool) -> Array:
        if not 0 <= self.rate < 1:
            raise ValueError(f"The dropout rate must be at least 0 and below 1, not {self.rate}.")
        if not train or self.rate == 0:
            return inputs
        kept = bernoulli(self.make_rng("dropout"), 1 - self.rate, inputs.shape)
        return jnp.where(kept, inputs * (1 / (1 - self.rate)), 0)
