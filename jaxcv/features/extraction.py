"""Named features of images, alone or joined."""

import dataclasses
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from jaxcv.data import Images, Resize
from jaxcv.errors import UserError, look_up
from jaxcv.features import embeddings
from jaxcv.features.correlogram import correlogram, huang_correlogram
from jaxcv.models import PRETRAINED

FEATURES = {
    "correlogram": "WEKA's auto colour correlogram: 1,024 integers",
    "huang": "Huang's real-valued correlogram; huang:1:2:4 chooses the distances",
    "pixels": "RGB pixels at 16×16; pixels:28 chooses the side",
    **{
        name: f"ImageNet {name}, pooled at every stage; {name}:FILE reads local weights"
        for name in PRETRAINED
    },
}


@dataclasses.dataclass(frozen=True)
class Features:
    """Vectors that describe each image by itself. `names` joins several with `+`.

    With `side`, a correlogram sees each picture at that square size instead of at its own.
    """

    names: str = "correlogram"
    side: int | None = None

    def __post_init__(self) -> None:
        for name in self.names.split("+"):
            look_up("feature", name.partition(":")[0], FEATURES)

    def __call__(self, images: Images) -> np.ndarray:
        if "+" in self.names:
            blocks = [images.prepared(Features(name, self.side)) for name in self.names.split("+")]
            return np.concatenate(blocks, axis=1)
        kind, _, option = self.names.partition(":")
        kind, description = kind.lower(), f"Computing {kind}"
        if kind in PRETRAINED:
            stamp = os.path.getmtime(option) if os.path.isfile(option) else None
            embed = embeddings.embedder(kind, option or None, stamp)
            resize = Resize(embeddings.SIDE, embeddings.SIDE, 3)
            return images.map(resize.picture, description, side=embeddings.SIDE, then=embed)
        numbers = _numbers(option, self.names)
        if kind == "pixels":
            side = numbers[0] if numbers else 16
            return Resize(side, side, 3)(images).reshape(len(images), -1) / np.float32(255)
        describe = _correlogram(kind, numbers)
        return images.map(lambda picture: describe(self._rgb(picture)), description, side=self.side)

    def describe(self) -> dict[str, Any]:
        return {"kind": "features", **dataclasses.asdict(self)}

    def _rgb(self, picture: Image.Image) -> np.ndarray:
        if self.side is not None:
            return Resize(self.side, self.side, 3).picture(picture)
        return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))


def _correlogram(kind: str, distances: list[int]) -> Callable[[np.ndarray], np.ndarray]:
    if kind == "huang":
        return lambda image: huang_correlogram(image, *[distances] if distances else [])
    if distances:
        raise UserError("WEKA's correlogram has fixed distances. For others, use huang:1:3:5.")
    # As floats, because the loop takes `uint8` for pixels.
    return lambda image: correlogram(image).astype(np.float32)


def _numbers(option: str, name: str) -> list[int]:
    pieces = option.split(":") if option else []
    if not all(piece.isdecimal() and int(piece) for piece in pieces):
        raise UserError(f"The feature '{name}' takes only whole numbers above 0 after a colon.")
    return [int(piece) for piece in pieces]
