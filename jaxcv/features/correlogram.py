"""The auto colour correlogram (Huang et al. 1997): how often a colour recurs at a distance."""

import functools
import itertools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxcv.errors import UserError
from jaxcv.nn.fence import fence

# Images are cut into tiles of one shape, so that no size of image needs a program of its own.
TILE = 64
TILES_PER_CALL = 16
FARTHEST = 32
HUANG_DISTANCES = (1, 3, 5, 7)


def correlogram(image: np.ndarray) -> np.ndarray:
    """f[4c + d − 1] = ⌊16 · N(c, d) / (8d · h(c))⌋: the 1,024 values of WEKA's filter.

    h(c) counts the pixels of HSV bin c in an RGB `uint8` image, and N(c, d) the ordered pairs of
    them at chessboard distance d = 1…4. This is what Lamba et al. 2021 classify.
    """
    distances = (1, 2, 3, 4)
    totals = _totals(image, hsv_bins, 256, distances, False)
    pixels, pairs = totals[:, :1], 2 * totals[:, 1:]
    return (2 * pairs // np.maximum(pixels * distances, 1)).astype(np.uint8).ravel()


def huang_correlogram(image: np.ndarray, distances: Sequence[int] = HUANG_DISTANCES) -> np.ndarray:
    """P(q has colour c | p has colour c, |p − q| = d), for 64 RGB bins and in-image pairs."""
    if not distances or not all(1 <= distance <= FARTHEST for distance in distances):
        raise UserError(
            f"Correlogram distances must be from 1 to {FARTHEST}, not {list(distances)}."
        )
    totals = _totals(image, rgb_bins, 64, tuple(distances), True)
    matching, possible = np.split(totals[:, 1:], 2, axis=1)
    return (2 * matching / np.maximum(possible, 1)).astype(np.float32).ravel()


def hsv_bins(red: Array, green: Array, blue: Array) -> Array:
    """16 hues × 4 saturations × 4 values, cut exactly where LIRE cuts them."""
    top = jnp.maximum(jnp.maximum(red, green), blue)
    spread = top - jnp.minimum(jnp.minimum(red, green), blue)
    sixths = jnp.where(green == top, 2 * spread + blue - red, 4 * spread + red - green)
    sixths = jnp.where(red == top, green - blue, sixths)
    # Integer division does not vectorise. The half keeps rounding clear of whole degrees.
    degrees = jnp.floor((60 * sixths + 0.5) / jnp.maximum(spread, 1))
    hue = jnp.floor((jnp.where(degrees < 0, degrees + 360, degrees) + 0.25) * (2 / 45))
    saturation = jnp.floor((255 * spread + 0.5) / (64 * jnp.maximum(top, 1)))
    return 16 * hue.astype(jnp.int32) + 4 * saturation.astype(jnp.int32) + (top >> 6)


def rgb_bins(red: Array, green: Array, blue: Array) -> Array:
    return 16 * (red >> 6) + 4 * (green >> 6) + (blue >> 6)


def _totals(
    image: np.ndarray,
    binning: Callable[..., Array],
    bins: int,
    distances: tuple[int, ...],
    with_possible: bool,
) -> np.ndarray:
    """For each bin: its pixels, its unordered pairs at each distance, and its possible pairs."""
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8:
        raise UserError(
            f"Expected uint8 [height, width, 3], got {image.dtype} {list(image.shape)}."
        )
    height, width, _ = image.shape
    reach = max(distances)
    corners = list(itertools.product(range(0, height, TILE), range(0, width, TILE)))
    # A small image would waste most of a full call.
    size = TILES_PER_CALL if len(corners) > 2 else 1
    totals = []
    for start in range(0, len(corners), size):
        tiles = np.zeros((size, TILE + reach, TILE + 2 * reach, 3), np.uint8)
        places = np.zeros((size, 4), np.int32)
        for index, (top, left) in enumerate(corners[start : start + size]):
            piece = image[top : top + TILE + reach, max(left - reach, 0) : left + TILE + reach]
            offset = max(reach - left, 0)
            tiles[index, : len(piece), offset : offset + piece.shape[1]] = piece
            places[index] = top, left, height, width
        totals.append(np.asarray(_count(tiles, places, binning, bins, distances, with_possible)))
    return np.array(totals, np.int64).sum(0)


@functools.partial(jax.jit, static_argnums=(2, 3, 4, 5))
def _count(
    tiles: Array,
    places: Array,
    binning: Callable[..., Array],
    bins: int,
    distances: tuple[int, ...],
    with_possible: bool,
) -> Array:
    """Tiles have a margin below and at both sides, which holds half of each pixel's rings."""
    reach = max(distances)
    top, left, height, width = places.T[..., None, None]
    rows = top + jnp.arange(TILE + reach)[:, None]
    columns = left - reach + jnp.arange(TILE + 2 * reach)
    inside = (rows < height) & (columns >= 0) & (columns < width)
    colours = binning(*(tiles[..., channel].astype(jnp.int32) for channel in range(3)))
    colours = fence(jnp.where(inside, colours, bins).astype(jnp.int16))

    def shifted(down: int, across: int) -> Array:
        return colours[:, down : down + TILE, reach + across : reach + across + TILE]

    def window_area(radius: int) -> Array:
        y, x = rows[:, :TILE], columns[..., reach:-reach]
        tall = jnp.minimum(y + radius, height - 1) - jnp.maximum(y - radius, 0) + 1
        return tall * (jnp.minimum(x + radius, width - 1) - jnp.maximum(x - radius, 0) + 1)

    centre = shifted(0, 0)
    counts = [jnp.ones_like(centre)]
    for distance in distances:
        same = [(shifted(*step) == centre).astype(jnp.int16) for step in _half_ring(distance)]
        counts.append(functools.reduce(jnp.add, same))
    if with_possible:
        counts += [window_area(distance) - window_area(distance - 1) for distance in distances]
    # Each pixel adds one whole vector register to its bin. Stacking would transpose, slowly.
    lanes = jnp.arange(-(-len(counts) // 8) * 8)
    updates = jnp.ones((*centre.shape, len(lanes)), jnp.int32)
    for lane, count in enumerate(counts[1:], 1):
        updates = jnp.where(lanes == lane, fence(count)[..., None], updates)
    table = jnp.zeros((bins + 1, len(lanes)), jnp.int32)
    return table.at[centre].add(updates, mode="promise_in_bounds")[:bins, : len(counts)]


def _half_ring(distance: int) -> list[tuple[int, int]]:
    """One of each two opposite steps of that chessboard length."""
    steps = itertools.product(range(distance + 1), range(-distance, distance + 1))
    return [step for step in steps if max(map(abs, step)) == distance and step > (0, 0)]
