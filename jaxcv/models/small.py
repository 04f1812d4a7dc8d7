"""Networks for small images and for feature vectors."""

import itertools

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxcv.models.network import Network, ScalableNetwork, flatten
from jaxcv.nn import Activation, BatchNorm, Dropout, Norm, Standardise, avg_pool, max_pool


class DigitCNN(Network):
    """Conv 32, conv 64, pool, dense 128 (Abirami et al. 2021, section 4.1)."""

    dropout: float = 0.5
    """Before the output. Half this rate follows the pooling."""

    kernel_init = staticmethod(nn.initializers.glorot_uniform())

    @nn.compact
    def __call__(self, images: Array, *, train: bool) -> Array:
        x = Standardise()(images)
        for features in (32, 64):
            x = self.act(self.conv(x, features, 3, train, padding="VALID"), train)
        x = Dropout(self.dropout / 2)(max_pool(x), train=train)
        x = self.act(self.dense(x, 128, train), train)
        return self.logits(Dropout(self.dropout)(x, train=train))


class LeNet5(Network):
    """LeCun et al. 1998, with a full C3 layer and a dense output. Images are padded to 32×32."""

    activation: Activation | str = "tanh"
    dropout: float = 0.0

    kernel_init = staticmethod(nn.initializers.lecun_uniform())

    @nn.compact
    def __call__(self, images: Array, *, train: bool) -> Array:
        x = Standardise()(images)
        missing = [max(32 - side, 0) for side in x.shape[1:3]]
        margins = [(pixels // 2, pixels - pixels // 2) for pixels in missing]
        x = jnp.pad(x, [(0, 0), *margins, (0, 0)], mode="edge")
        for features in (6, 16):
            x = avg_pool(self.act(self.conv(x, features, 5, train, padding="VALID"), train))
        for features in (120, 84):
            x = self.act(self.dense(x, features, train), train)
        return self.logits(Dropout(self.dropout)(x, train=train))


class FastCNN(ScalableNetwork):
    """Strided convolutions with batch norm, chosen for accuracy per second on small images."""

    norm: Norm = BatchNorm
    dropout: float = 0.0

    @nn.compact
    def __call__(self, images: Array, *, train: bool) -> Array:
        def layer(x: Array, features: int, size: int, stride: int, padding: str = "VALID") -> Array:
            padding = padding if min(x.shape[1:3]) > size else "SAME"
            features = self.units(features)
            return self.act(
                self.conv(x, features, size, train, strides=stride, padding=padding), train
            )

        x = layer(Standardise()(images), 24, 4, 2)
        x = layer(x, 48, 3, 2)
        while x.shape[1] * x.shape[2] > 64:
            x = layer(x, 48, 3, 2)
        x = layer(x, 48, 3, 1)
        x = layer(x, 96, 3, 2, "SAME")
        return self.logits(Dropout(self.dropout)(x, train=train))


class MLP(Network):
    """A dense network on standardised features. With no hidden layer, a logistic regression."""

    hidden: tuple[int, ...] = (64,)
    dropout: float = 0.0
    activate_output: bool = False
    blocks: tuple[int, ...] = ()
    """The widths of joined features, each of which is scaled apart."""

    kernel_init = staticmethod(nn.initializers.glorot_uniform())

    @nn.compact
    def __call__(self, features: Array, *, train: bool) -> Array:
        # A high floor scales a block nearly as one. Rare colours would otherwise swamp the rest.
        blocks = jnp.split(flatten(features), list(itertools.accumulate(self.blocks[:-1])), axis=1)
        x = jnp.concatenate([Standardise(floor=10)(block) for block in blocks], axis=1)
        for units in self.hidden:
            x = Dropout(self.dropout)(self.act(self.dense(x, units, train), train), train=train)
        return self.act(self.logits(x), train) if self.activate_output else self.logits(x)
