"""Random changes to a batch of images, made inside the compiled step."""

import dataclasses
import math

import jax
import jax.numpy as jnp
from jax import Array

from jaxcv.errors import UserError


@dataclasses.dataclass(frozen=True, kw_only=True)
class Augment:
    """Each image draws its own amounts, uniformly up to these limits. Zero turns a change off.

    All geometric changes are one affine map, sampled once and bilinearly. Pixels from beyond the
    edge repeat the edge.
    """

    flip: bool = False
    """Mirror half of the images left to right."""
    rotation: float = 0.0
    """Degrees either way."""
    shear: float = 0.0
    """Degrees either way, along the rows."""
    shift: float = 0.0
    """Share of the height and of the width, either way."""
    crop: float = 0.0
    """Share of each side that may be cut away; the rest, from anywhere, fills the frame."""
    zoom: float = 0.0
    """Scale about the centre by a factor between 1 / (1 + zoom) and 1 + zoom."""
    contrast: float = 0.0
    """Scale the differences from the image's mean by 1 ± contrast."""
    brightness: float = 0.0
    """Add up to ± brightness, where white is 1."""
    cutout: float = 0.0
    """Paint a box grey, anywhere, whose sides are this share of the image's."""
    paste: float = 0.0
    """The same with what the batch's previous image has there, which hides and adds detail."""

    def __post_init__(self) -> None:
        limits = {"rotation": 180, "shear": 80, "crop": 0.95, "zoom": 10}
        for name, amount in dataclasses.asdict(self).items():
            if not 0 <= amount <= (limit := limits.get(name, 1)):
                raise UserError(f"The {name} must be between 0 and {limit}, not {amount}.")

    def __call__(self, key: Array, images: Array) -> Array:
        """Augment NHWC images with values in [0, 1]."""
        if self == Augment():
            return images
        if images.ndim != 4:
            raise UserError("Only pictures can be augmented.")
        draws = _draws(key, len(images))
        if self.rotation or self.shear or self.shift or self.crop or self.zoom:
            images = _sample(images, *self._sources(draws, *images.shape[1:3]))
        if self.flip:
            images = jnp.where(draws[0, ..., None] < 0, images[:, :, ::-1], images)
        if self.contrast or self.brightness:
            mean = images.mean((1, 2, 3), keepdims=True)
            images = mean + (images - mean) * (1 + self.contrast * draws[1, ..., None])
            images = jnp.clip(images + self.brightness * draws[2, ..., None], 0, 1)
        if self.cutout:
            images = _paint_box(jax.random.fold_in(key, 1), images, self.cutout, 0.5)
        if self.paste:
            others = jnp.roll(images, 1, 0)
            images = _paint_box(jax.random.fold_in(key, 2), images, self.paste, others)
        return images

    def masks(self, key: Array, masks: Array, outside: int | None = None) -> Array:
        """Move [count, height, width] class numbers as the same key moves their images.

        Pixels from beyond the edge become `outside`, such as an ignored label, or repeat the edge.
        """
        draws, (height, width) = _draws(key, len(masks)), masks.shape[1:]
        rows, columns = (jnp.rint(each).astype(int) for each in self._sources(draws, height, width))
        inner = jnp.clip(rows, 0, height - 1), jnp.clip(columns, 0, width - 1)
        moved = jax.vmap(lambda mask, *at: mask[at])(masks, *inner)
        if outside is not None:
            moved = jnp.where((rows == inner[0]) & (columns == inner[1]), moved, outside)
        return jnp.where(self.flip & (draws[0] < 0), moved[:, :, ::-1], moved)

    def boxes(self, key: Array, boxes: Array, height: int, width: int) -> Array:
        """Move [count, boxes, 4] of x0, y0, x1, y1 as the same key moves their images.

        Each becomes the upright box around its corners, cut to the frame. One that leaves the
        frame, or had no area, has none.
        """
        draws = _draws(key, len(boxes))
        # The map is affine, so three pixels' sources give it. Pixel centres lie at whole numbers.
        sources = jnp.stack(self._sources(draws, height, width)[::-1], -1)
        first = sources[:, 0, 0]
        axes = jnp.stack(
            [(sources[:, 0, -1] - first) / (width - 1), (sources[:, -1, 0] - first) / (height - 1)],
            1,
        )
        corners = boxes[..., jnp.array([[0, 1], [2, 1], [0, 3], [2, 3]])] - 0.5
        offsets = corners - first[:, None, None]
        moved = jnp.einsum("nbci,nij->nbcj", offsets, jnp.linalg.inv(axes), precision="highest")
        x, y = jnp.moveaxis(jnp.clip(moved + 0.5, 0, jnp.array([width, height])), -1, 0)
        x = jnp.where(self.flip & (draws[0] < 0), width - x, x)
        upright = jnp.stack([x.min(-1), y.min(-1), x.max(-1), y.max(-1)], -1)
        return jnp.where((boxes[..., 2:] > boxes[..., :2]).all(-1, keepdims=True), upright, 0)

    def _sources(self, draws: Array, height: int, width: int) -> tuple[Array, Array]:
        """For each output pixel, the row and column that it is read from."""
        turn, slant, scale, cut, shift_y, shift_x, place_y, place_x = draws[3:]
        angle = math.radians(self.rotation) * turn
        removed = self.crop * (cut + 1) / 2
        extent = (1 - removed) * jnp.exp(math.log1p(self.zoom) * scale)
        y = (jnp.arange(height) - (height - 1) / 2)[None, :, None] * extent
        x = (jnp.arange(width) - (width - 1) / 2)[None, None, :] * extent
        x = x + jnp.tan(math.radians(self.shear) * slant) * y
        centre_y = (height - 1) / 2 + height * (self.shift * shift_y + removed / 2 * place_y)
        centre_x = (width - 1) / 2 + width * (self.shift * shift_x + removed / 2 * place_x)
        cos, sin = jnp.cos(angle), jnp.sin(angle)
        return centre_y + cos * y + sin * x, centre_x + cos * x - sin * y


def _draws(key: Array, count: int) -> Array:
    return jax.random.uniform(key, (11, count, 1, 1), minval=-1, maxval=1)


def _paint_box(key: Array, images: Array, share: float, colour: Array | float) -> Array:
    centres = jax.random.uniform(key, (2, len(images), 1))
    rows, columns = (
        jnp.abs((jnp.arange(side) + 0.5) / side - centre) < share / 2
        for side, centre in zip(images.shape[1:3], centres, strict=True)
    )
    return jnp.where((rows[:, :, None] & columns[:, None])[..., None], colour, images)


def _sample(images: Array, rows: Array, columns: Array) -> Array:
    count, height, width, channels = images.shape
    rows, columns = jnp.clip(rows, 0, height - 1), jnp.clip(columns, 0, width - 1)
    top, left = rows.astype(jnp.int32), columns.astype(jnp.int32)
    bottom, right = jnp.minimum(top + 1, height - 1), jnp.minimum(left + 1, width - 1)
    down, across = (rows - top)[..., None], (columns - left)[..., None]
    pixels = images.reshape(count, height * width, channels)

    def blend_across(row: Array) -> Array:
        read = jax.vmap(lambda image, at: image.at[at].get(mode="promise_in_bounds"))
        first, second = read(pixels, row * width + left), read(pixels, row * width + right)
        return first + across * (second - first)

    upper, lower = blend_across(top), blend_across(bottom)
    return upper + down * (lower - upper)
