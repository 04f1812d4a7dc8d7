"""Features from pretrained networks."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxcv.models import pretrained
from jaxcv.nn import use_precision

SIDE = 224
BATCH = 4
STAGE_WIDTHS = {
    "resnet18": [64, 128, 256, 512],
    "resnet50": [256, 512, 1024, 2048],
    "vgg16": [64, 128, 256, 512, 512],
}


@functools.lru_cache(maxsize=2)
def embedder(
    name: str, file: str | None, checksum: str
) -> Callable[[list[np.ndarray]], np.ndarray]:
    """RGB `uint8` pictures → every stage's mean activations. `checksum` tells files apart.

    Early stages describe colour and texture, which often tell more than the last stage's objects.
    """
    model, variables = pretrained(name, file)
    variables = jax.device_put(variables)

    @jax.jit
    def embed(variables: dict, images: Array) -> Array:
        with use_precision("float32"):
            _, sown = model.apply(variables, images / 255, train=False, mutable="intermediates")
        return jnp.concatenate(sown["intermediates"]["stages"], axis=-1)

    def embed_all(pictures: list[np.ndarray]) -> np.ndarray:
        padded = np.stack(pictures + pictures[:1] * (-len(pictures) % BATCH))
        batches = np.split(padded, len(padded) // BATCH)
        return np.concatenate([np.asarray(embed(variables, batch)) for batch in batches])[
            : len(pictures)
        ]

    return embed_all
