"""The stacked autoencoder of Liu and An 2020."""

import flax.linen as nn
from jax import Array

from jaxcv.models.network import flatten


class StackedAutoencoder(nn.Module):
    """Sigmoid layers, each with a decoder of its own, under a linear head.

    Only the layers that a call uses get parameters.
    """

    hidden: tuple[int, ...] = (512, 128)
    classes: int = 10

    def __call__(self, images: Array) -> Array:
        return self.logits(self.activations(images)[-1])

    def activations(self, images: Array, depth: int | None = None) -> list[Array]:
        """The pixels, and then aₗ = σ(Wₗaₗ₋₁ + bₗ) for the first `depth` layers."""
        layers = [flatten(images)]
        for number, units in enumerate(self.hidden[:depth], 1):
            layers.append(nn.sigmoid(self.dense(layers[-1], units, f"encoder{number}")))
        return layers

    def decode(self, codes: Array, number: int, outputs: int) -> Array:
        """x̂ = σ(W′a + b′), the input of layer `number` as rebuilt from its code."""
        return nn.sigmoid(self.dense(codes, outputs, f"decoder{number}"))

    def rebuild(self, images: Array, depth: int | None = None) -> Array:
        """Images, up through `depth` layers and down again."""
        *inputs, codes = self.activations(images, depth)
        for number in range(len(inputs), 0, -1):
            codes = self.decode(codes, number, inputs[number - 1].shape[1])
        return codes.reshape(images.shape)

    def logits(self, codes: Array) -> Array:
        return self.dense(codes, self.classes, "head")

    @nn.compact
    def dense(self, inputs: Array, units: int, name: str) -> Array:
        return nn.Dense(units, kernel_init=nn.initializers.glorot_uniform(), name=name)(inputs)
