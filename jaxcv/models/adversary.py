"""What generators, encoders and critics share."""

import math

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxcv.errors import UserError
from jaxcv.models.network import ScalableNetwork
from jaxcv.nn import Conv, avg_pool

Shape = tuple[int, ...]


class Adversary(ScalableNetwork):
    attention: bool = False
    """Add self-attention to the maps that are a quarter of the image's size."""
    residual: bool = False
    """Add a residual block to the same maps, and to all coarser ones."""

    kernel_init = staticmethod(nn.initializers.lecun_uniform())

    @nn.nowrap
    def stages(self, shape: Shape) -> list[Shape]:
        """The maps' shapes, finest first.

        Channels double as sides halve, from 16 to 128. Grey images are a doubling behind.
        """
        if len(shape) != 3:
            raise UserError("This network takes images. For points, use the model gan.")
        stages: list[Shape] = []
        for sides in halvings(shape):
            doublings = round(math.log2(32 / math.sqrt(math.prod(sides))))
            doublings -= shape[2] < 3
            stages.append((*sides, self.units(16 << min(max(doublings, 0), 3))))
        return stages

    @nn.nowrap
    def perceptron(self, x: Array, hidden: Shape, train: bool) -> Array:
        for units in hidden:
            x = self.act(self.dense(x, self.units(units), train), train)
        return x

    @nn.nowrap
    def refine(self, maps: Array, shape: Shape, train: bool) -> Array:
        quarter = halvings(shape)[:2][-1]
        if self.residual and maps.shape[1] <= quarter[0]:
            branch = self.act(self.conv(maps, maps.shape[-1] // 2 or 1, 3, train), train)
            maps += Conv(maps.shape[-1], 1, kernel_init=nn.initializers.zeros)(branch)
        return SelfAttention()(maps) if self.attention and maps.shape[1:3] == quarter else maps


class SelfAttention(nn.Module):
    """y = x + γ·W softmax(f(x)·g(x)ᵀ) h(x), where γ starts at 0 (Zhang et al. 2019).

    Keys have an eighth of the channels. Keys and values are pooled to at most 8×8 positions.
    """

    @nn.compact
    def __call__(self, maps: Array) -> Array:
        count, *sides, channels = maps.shape
        queries = maps.reshape(count, -1, channels)
        pooled = avg_pool(maps, [math.ceil(side / 8) for side in sides]).reshape(
            count, -1, channels
        )
        narrow, half = max(channels // 8, 1), max(channels // 2, 1)
        logits = jnp.einsum(
            "npc,nqc->npq", nn.Dense(narrow)(queries), nn.Dense(narrow, False)(pooled)
        )
        attended = nn.Dense(channels)(nn.softmax(logits) @ nn.Dense(half, False)(pooled))
        return maps + self.param("gain", nn.initializers.zeros, ()) * attended.reshape(maps.shape)


def halvings(shape: Shape) -> list[tuple[int, int]]:
    """The height and width after each halving, until fewer than 32 positions are left."""
    sizes = [(math.ceil(shape[0] / 2), math.ceil(shape[1] / 2))]
    return sizes if math.prod(sizes[0]) < 32 else sizes + halvings(sizes[0])
