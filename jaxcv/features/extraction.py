"""Named features of images, alone or joined."""

import dataclasses
import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from jaxcv.data import Images, Resize
from jaxcv.errors import UserError, look_up
from jaxcv.features import embeddings
from jaxcv.features.correlogram import HUANG_DISTANCES, correlogram, huang_correlogram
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

    With `side`, each picture is first brought to that square. Otherwise a correlogram sees it at
    its own size, and a network at 224×224.
    """

    names: str = "correlogram"
    side: int | None = None

    def __post_init__(self) -> None:
        self.blocks()

    def __call__(self, images: Images) -> np.ndarray:
        if "+" in self.names:
            parts = [images.prepared(Features(name, self.side)) for name in self.names.split("+")]
            return np.concatenate(parts, axis=1)
        kind, option = _parse(self.names)
        description = f"Computing {kind}"
        if kind in PRETRAINED:
            embed = embeddings.embedder(kind, option or None, option and _checksum(option))
            side = self.side or embeddings.SIDE
            return images.map(Resize(side, side, 3).picture, description, side=side, then=embed)
        if kind == "pixels":
            pixels = Resize(option[0], option[0], 3)(images)
            return pixels.reshape(len(images), -1) / np.float32(255)

        def describe(picture: Image.Image) -> np.ndarray:
            if kind == "huang":
                return huang_correlogram(self._rgb(picture), option)
            # As floats, because the loop takes `uint8` for pixels.
            return correlogram(self._rgb(picture)).astype(np.float32)

        return images.map(describe, description, side=self.side)

    def blocks(self) -> tuple[int, ...]:
        """The number of values in each joined feature, and in each stage of a network."""
        widths: list[int] = []
        for kind, option in map(_parse, self.names.split("+")):
            if kind in PRETRAINED:
                widths += embeddings.STAGE_WIDTHS[kind]
            elif kind == "pixels":
                widths.append(3 * option[0] ** 2)
            else:
                widths.append(64 * len(option) if kind == "huang" else 1024)
        return tuple(widths)

    def describe(self) -> dict[str, Any]:
        options = map(_parse, self.names.split("+"))
        files = [_checksum(option) for kind, option in options if kind in PRETRAINED and option]
        return {"kind": "features", **dataclasses.asdict(self), "checksums": files}

    def _rgb(self, picture: Image.Image) -> np.ndarray:
        if self.side is not None:
            return Resize(self.side, self.side, 3).picture(picture)
        return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))


def _checksum(file: str) -> str:
    if not (path := Path(file).expanduser()).is_file():
        raise UserError(f"The file of weights {file} does not exist.")
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]


def _parse(name: str) -> tuple[str, Any]:
    """`huang:1:2` → its kind and its numbers, or for a network its file."""
    kind, _, option = name.strip().partition(":")
    look_up("feature", kind := kind.lower(), FEATURES)
    if kind in PRETRAINED:
        return kind, option
    if option and kind == "correlogram":
        raise UserError("WEKA's correlogram has fixed distances. For others, use huang:1:3:5.")
    pieces = option.split(":") if option else []
    if not all(piece.isdecimal() and int(piece) for piece in pieces):
        raise UserError(f"The feature '{name}' takes only whole numbers above 0 after a colon.")
    return kind, [int(piece) for piece in pieces] or ([16] if kind == "pixels" else HUANG_DISTANCES)
