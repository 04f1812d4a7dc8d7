"""Generated images or points, which show and save themselves."""

import dataclasses
import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from jaxcv.data.spreadsheets import csv_text
from jaxcv.errors import UserError
from jaxcv.report.page import Picture, data_uri

GAP = 2
MOST_GRID_PIXELS = 80_000_000
PLOT_SIDE = 256
INK = (37, 99, 235)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Samples:
    """`uint8` images of [count, height, width, channels], or points of [count, 2]."""

    values: np.ndarray
    labels: Sequence[str] | None = None
    columns: int | None = None
    """Of the grid, which is square by default."""

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"Samples({list(self.values.shape)})"

    def grid(self) -> Image.Image:
        if self.values.ndim == 2:
            return as_picture(scatter(self.values, np.abs(self.values).max()))
        count, height, width, channels = self.values.shape
        columns = min(self.columns or math.ceil(math.sqrt(count)), count)
        rows = math.ceil(count / columns)
        if rows * columns * (height + GAP) * (width + GAP) > MOST_GRID_PIXELS:
            raise UserError(f"{count:,} samples are too many for one grid. Give a folder instead.")
        edges = [(0, rows * columns - count), (0, GAP), (0, GAP), (0, 0)]
        tiles = np.pad(self.values, edges, constant_values=255)
        sheet = tiles.reshape(rows, columns, *tiles.shape[1:]).swapaxes(1, 2)
        return as_picture(sheet.reshape(rows * (height + GAP), -1, channels)[:-GAP, :-GAP])

    def save(self, path: str | Path) -> None:
        """A grid if `path` ends in .png. Otherwise a new or empty folder of single images."""
        path = Path(path).expanduser()
        if path.suffix.lower() == ".png":
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self._repr_png_())
            return
        require_empty(path)
        path.mkdir(parents=True, exist_ok=True)
        if self.values.ndim == 2:
            (path / "points.csv").write_text(csv_text(["x", "y"], self.values.tolist()), "utf-8")
            return
        names = [f"{number:0{len(str(len(self) - 1))}}.png" for number in range(len(self))]
        for name, image in zip(names, self.values, strict=True):
            as_picture(image).save(path / name)
        if self.labels and len(set(self.labels)) > 1:
            table = csv_text(["file", "label"], zip(names, self.labels, strict=True))
            (path / "labels.csv").write_text(table, "utf-8")

    def picture(self, description: str) -> Picture:
        """For a page, enlarged by a whole factor where it is small."""
        grid = self.grid()
        zoom = (
            1
            if self.values.ndim == 2
            else max(min(64 // self.values.shape[2], 900 // grid.width), 1)
        )
        return Picture(data_uri("image/png", png(grid)), [description], zoom * grid.width)

    def _repr_png_(self) -> bytes:
        return png(self.grid())


def require_empty(folder: Path) -> None:
    if folder.is_file() or (
        folder.exists() and any(each.name[0] != "." for each in folder.iterdir())
    ):
        raise UserError(
            f"{folder} is in use. Give a new or empty folder, or a name ending in .png."
        )


def scatter(points: np.ndarray, reach: float, side: int = PLOT_SIDE) -> np.ndarray:
    """An RGB picture of the square that extends a little past ±`reach`. Piled dots darken."""
    limits = [(-1.2 * reach, 1.2 * reach)] * 2
    counts = np.histogram2d(-points[:, 1], points[:, 0], side // 2, limits)[0]
    ink = np.kron(1 - 0.6**counts, np.ones((2, 2)))[..., None]
    return np.rint((1 - ink) * 243 + ink * INK).astype(np.uint8)


def as_picture(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)


def png(picture: Image.Image) -> bytes:
    picture.save(content := io.BytesIO(), "PNG")
    return content.getvalue()
