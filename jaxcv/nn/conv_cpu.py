"""Convolution and its two gradients as cache-sized matrix products.

XLA's CPU matrix product is several times faster than its convolution gradients, and only the
product gains from bfloat16. Patches are built for a few images at a time, so they stay in cache.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxcv.nn.fence import fence, fenced
from jaxcv.nn.geometry import Geometry, pair

CHUNK_BYTES = 4 << 20


class Products(NamedTuple):
    """The three forms of one convolution."""

    geometry: Geometry
    bfloat16: bool

    def output(self, images: Array, kernel: Array) -> Array:
        """y[p] = Σₖ x[s·p + k] · w[k]"""
        rows, columns, channels, features = kernel.shape
        # A narrowing layer moves less memory by adding rows of outputs than by copying inputs.
        by_rows = features < channels and rows > 1 and self.geometry.strides[0] == 1
        geometry = self.geometry._replace(window=(1, columns)) if by_rows else self.geometry
        if by_rows:
            kernel = kernel.transpose(1, 2, 0, 3).reshape(1, columns, channels, rows * features)
        matrix = self._unpack(self._pack(kernel.reshape(-1, kernel.shape[-1])))
        height, width = self.geometry.output

        def convolve(chunk: Array) -> Array:
            products = _multiply(self._patch_rows(chunk, geometry), matrix, images.dtype)
            products = products.reshape(len(chunk), -1, width, rows if by_rows else 1, features)
            shifted = [products[:, row : row + height, :, row] for row in range(products.shape[3])]
            return sum(shifted[1:], shifted[0])

        chunks = _split(images, self._chunk_count(images, matrix.shape[1] if by_rows else 0))
        outputs = convolve(chunks[0]) if len(chunks) == 1 else lax.map(convolve, chunks)
        return outputs.reshape(-1, height, width, features)[: len(images)]

    def image_gradient(self, cotangent: Array, kernel: Array) -> Array:
        """dx[s·q + r] = Σₘ g[q − m] · w[s·m + r]ᵀ

        Each phase r of the stride is a convolution of stride one, so no product is with an
        inserted zero (the sub-pixel form of Shi et al. 2016).
        """
        image, window, strides, padding = self.geometry
        channels, features = kernel.shape[2:]
        taps, edges, crops = [], [], []
        for axis, stride in enumerate(strides):
            before = padding[axis][0]
            first, last = before // stride, (before + image[axis] - 1) // stride
            taps.append(math.ceil(window[axis] / stride))
            edges.append((taps[axis] - 1 - first, last + 1 - cotangent.shape[1 + axis]))
            crops.append(slice(before % stride, before % stride + image[axis]))
        spare = [(0, taps[axis] * strides[axis] - window[axis]) for axis in (0, 1)]
        phases = jnp.pad(kernel, [*spare, (0, 0), (0, 0)])
        phases = phases.reshape(taps[0], strides[0], taps[1], strides[1], channels, features)
        phases = phases[::-1, :, ::-1].transpose(0, 2, 5, 1, 3, 4).reshape(*taps, features, -1)
        geometry = Geometry(self.geometry.output, pair(taps), (1, 1), (edges[0], edges[1]))
        blocks = self._replace(geometry=geometry).output(cotangent, phases)
        count, height, width, _ = blocks.shape
        pixels = blocks.reshape(count, height, width, *strides, channels).swapaxes(2, 3)
        pixels = pixels.reshape(count, height * strides[0], width * strides[1], channels)
        return pixels[:, crops[0], crops[1]]

    def kernel_gradient(self, images: Array, cotangent: Array) -> Array:
        """dw[k] = Σₚ x[s·p + k]ᵀ · g[p]"""
        channels, features = images.shape[-1], cotangent.shape[-1]
        count = self._chunk_count(images, 0)

        def accumulate(total: Array, chunk: tuple[Array, Array]) -> tuple[Array, None]:
            rows = self._unpack(self._pack(chunk[1]).transpose(1, 2, 0, 3)).reshape(-1, features)
            return total + _multiply(self._patch_columns(chunk[0]), rows, total.dtype), None

        total = jnp.zeros_like(images, shape=(math.prod(self.geometry.window) * channels, features))
        if count == 1:
            total, _ = accumulate(total, (images, cotangent))
        else:
            total, _ = lax.scan(
                accumulate, total, (_split(images, count), _split(cotangent, count))
            )
        return total.reshape(*self.geometry.window, channels, features)

    def _patch_rows(self, images: Array, geometry: Geometry) -> Array:
        """A row for each output pixel, holding the window that it sees."""
        padded = self._padded(images, geometry)
        count, height, width, channels = padded.shape
        (rows, columns), (down, across) = geometry.window, geometry.strides

        def gather(padded: Array) -> Array:
            image, y, x, row = _grid(count, *geometry.output, rows)
            starts = ((image * height + y * down + row) * width + x * across) * channels
            return self._runs(padded, starts, columns * channels)

        return fenced(gather, padded).reshape(-1, rows * columns * channels)

    def _patch_columns(self, images: Array) -> Array:
        """The same as columns, batch innermost: XLA's fast product cannot transpose them."""
        padded = self._padded(images, self.geometry)
        count, height, width, channels = padded.shape
        # Two passes are quicker than one: the first moves whole pixels, and vectorises.
        planes = fence(padded.transpose(1, 2, 0, 3).reshape(-1, channels)).T
        (down, across), (out_height, out_width) = self.geometry.strides, self.geometry.output
        adjacent = out_width if across == 1 else 1

        def gather(flat: Array) -> Array:
            row, column, channel, y, x = _grid(
                *self.geometry.window, channels, out_height, out_width // adjacent
            )
            starts = ((channel * height + y * down + row) * width + x * across + column) * count
            return self._runs(flat, starts, adjacent * count)

        # Flat, or XLA would keep the old layout and only relabel the axes.
        return fenced(gather, planes.reshape(-1)).reshape(-1, out_height * out_width * count)

    def _padded(self, images: Array, geometry: Geometry) -> Array:
        """Fused with padding, the arithmetic that makes the images would not vectorise."""
        packed, channels = self._pack(images), images.shape[-1]
        if not any(map(any, geometry.padding)):
            return packed
        # With a row's pixels and channels as one axis, padding is as quick as a copy.
        rows, (left, right) = geometry.padding
        edges = [(0, 0, 0), (*rows, 0), (left * channels, right * channels, 0)]

        def pad(packed: Array) -> Array:
            padded = lax.pad(packed.reshape(*packed.shape[:2], -1), packed.dtype.type(0), edges)
            return padded.reshape(*padded.shape[:2], -1, channels)

        return fenced(pad, packed)

    def _runs(self, packed: Array, starts: Array, length: int) -> Array:
        """Contiguous runs of values, copied in one pass."""
        starts = starts.squeeze()  # Unit axes lead XLA to a layout that it must then copy.
        numbers = lax.GatherDimensionNumbers((starts.ndim,), (), (0,))
        runs = lax.gather(
            packed.reshape(-1), starts[..., None], numbers, (length,), mode="promise_in_bounds"
        )
        return self._unpack(runs)

    def _pack(self, values: Array) -> Array:
        """Round to bfloat16, held as integers: XLA would widen floats again to copy them."""
        if not self.bfloat16:
            return values
        return lax.bitcast_convert_type(values.astype(jnp.bfloat16), jnp.uint16)

    def _unpack(self, values: Array) -> Array:
        return lax.bitcast_convert_type(values, jnp.bfloat16) if self.bfloat16 else values

    def _chunk_count(self, images: Array, features: int) -> int:
        patch = math.prod(self.geometry.window) * images.shape[-1] * (2 if self.bfloat16 else 4)
        fitting = CHUNK_BYTES // (math.prod(self.geometry.output) * max(patch, 4 * features))
        # A power of two divides the usual batch sizes, which saves padding them.
        size = 1 << max(fitting.bit_length() - 1, 0)
        return max(1, math.ceil(len(images) / size))


def _split(values: Array, count: int) -> Array:
    """[batch, …] → [count, chunk, …], filled up with zeros."""
    spare = -len(values) % count
    values = jnp.pad(values, [(0, spare), (0, 0), (0, 0), (0, 0)]) if spare else values
    return values.reshape(count, -1, *values.shape[1:])


def _grid(*sizes: int) -> list[Array]:
    return [lax.broadcasted_iota(jnp.int32, sizes, axis) for axis in range(len(sizes))]


def _multiply(left: Array, right: Array, dtype: jnp.dtype) -> Array:
    product = jnp.dot(left, right, preferred_element_type=jnp.promote_types(dtype, jnp.float32))
    # XLA would fold a later transpose into the product, and has no such kernel for bfloat16.
    return lax.optimization_barrier(product).astype(dtype)
