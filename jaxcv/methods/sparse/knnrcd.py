"""Non-negative sparse coding under a kernel, by random coordinate descent (Liu and An 2020).

The paper's equations are lost, so these are a reconstruction. For atoms dᵢ and a query y, with
Kᵢⱼ = k(dᵢ, dⱼ) and κᵢ = k(dᵢ, y), a code c ≥ 0 minimises F(c) = ½cᵀKc − κᵀc + λΣcᵢ.
"""

import collections
import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxcv import progress
from jaxcv.errors import UserError
from jaxcv.nn import use_precision

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Kernel = Literal["gaussian", "laplace", "linear"]
QUERIES = 64
FIRST_SET, FIRST_SUSPECTS, LARGEST_SET = 48, 192, 3072
MOST_SWEEPS, MOST_ROUNDS = 2000, 200
VALUES_AT_ONCE = 1 << 24
# Padding atoms rank below all real ones, and above those that are ruled out.
PADDING = -1e30


def kernel_from(kind: Kernel, products: Any, left: Any, right: Any, xp: Any = jnp) -> Any:
    """u·v, exp(−‖u − v‖²/2) or exp(−‖u − v‖), given u·v, ‖u‖² and ‖v‖²."""
    if kind == "linear":
        return products
    squared = xp.maximum(left + right - 2 * products, 0)
    return xp.exp(-squared / 2 if kind == "gaussian" else -xp.sqrt(squared))


class Dictionary(NamedTuple):
    """Atoms as columns and as rows, padded so that similar sizes share their programs."""

    rows: Array
    columns: Array
    norms: Array
    length: Array
    """The number of real atoms."""

    @classmethod
    def of(cls, atoms: np.ndarray) -> "Dictionary":
        step = max(1 << max(len(atoms).bit_length() - 3, 0), FIRST_SUSPECTS)
        rows = _padded(atoms, len(atoms) + -len(atoms) % step)
        arrays = rows, rows.T.copy(), np.square(rows).sum(1), np.int32(len(atoms))
        return cls(*jax.device_put(arrays))


class Work(NamedTuple):
    """One query's working set, its coefficients, and how many other atoms to examine."""

    members: np.ndarray
    code: np.ndarray
    suspects: int
    solved: bool = False


def sparse_codes(
    dictionary: Dictionary,
    queries: np.ndarray,
    *,
    kernel: Kernel = "gaussian",
    penalty: float = 0.0,
    tolerance: float = 1e-4,
    seed: int = 0,
) -> "csr_array":
    """A row c for each query, at which |min(cᵢ, ∂F/∂cᵢ)| ≤ `tolerance` for every atom.

    Descent runs on a working set, at first the nearest atoms. Atoms that break the condition then
    replace its idle ones, and it doubles when few are idle. K itself is never formed.
    """
    from scipy.sparse import csr_array

    queries, size = _padded(queries, len(queries)), len(dictionary.rows)
    solve = functools.partial(_round, kernel, dictionary, penalty, tolerance, np.uint32(seed))
    (nearest,) = _batched(functools.partial(_nearest, kernel, dictionary), QUERIES, queries)
    works = [Work(members, np.zeros(FIRST_SET, np.float32), FIRST_SUSPECTS) for members in nearest]
    with progress.track("Sparse coding", len(queries)) as advance:
        for _ in range(MOST_ROUNDS):
            for indices in _unsolved_by_shape(works):
                alike = [works[index] for index in indices]
                advanced = _advanced(solve, queries[indices], alike, size)
                for index, work in zip(indices, advanced, strict=True):
                    works[index] = work
                    advance(work.solved)
    if not all(work.solved for work in works):
        raise UserError(f"Sparse coding did not reach a tolerance of {tolerance}. Raise it.")
    members = np.concatenate([work.members[work.code > 0] for work in works])
    codes = [work.code[work.code > 0] for work in works]
    ends, shape = np.cumsum([0, *map(len, codes)]), (len(queries), int(dictionary.length))
    return csr_array((np.concatenate(codes), members, ends), shape)


def _unsolved_by_shape(works: list[Work]) -> list[list[int]]:
    by_shape = collections.defaultdict(list)
    for index, work in enumerate(works):
        if not work.solved:
            by_shape[len(work.members), work.suspects].append(index)
    return list(by_shape.values())


def _advanced(solve: Any, queries: np.ndarray, works: list[Work], size: int) -> Iterator[Work]:
    """One round for queries whose work has one shape, in a dictionary of `size` atoms."""
    width, suspects = len(works[0].members), works[0].suspects
    fitting = VALUES_AT_ONCE // (suspects * max(width, queries.shape[1]))
    members, codes = (np.stack(column) for column in list(zip(*works, strict=True))[:2])
    batch = int(np.clip(fitting, 1, QUERIES))
    results = _batched(functools.partial(solve, suspects), batch, queries, members, codes)
    for ranked, code, clean, proven in zip(*results, strict=True):
        grown = min(width * (2 if 4 * np.count_nonzero(code) > 3 * width else 1), size)
        if grown > LARGEST_SET:
            raise UserError(f"A code needs over {LARGEST_SET:,} working atoms. Raise the penalty.")
        wanted = min(max(suspects * (4 if clean else 1), 2 * grown), size)
        yield Work(ranked[:grown], code[:grown], wanted, bool(clean and proven))


def coordinate_descent(
    gram: Array, target: Array, code: Array, tolerance: Any, key: Array
) -> Array:
    """cᵢ ← max(0, cᵢ − gᵢ/Kᵢᵢ), with g = Kc − target, for i in a random order in each sweep.

    Queries lie along the last axis. Each stops by itself, so that its batch does not affect it.
    """
    size = len(gram)
    rates = 1 / jnp.maximum(gram[jnp.arange(size), jnp.arange(size)], 1e-30)
    orders = jnp.argsort(jax.random.uniform(key, (16, size))).astype(jnp.uint32)

    def is_open(code: Array, gradient: Array) -> Array:
        return jnp.abs(jnp.minimum(code, gradient)).max(0) > tolerance

    def sweep(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        code, gradient, number = carry
        order, open_rates = orders[number % len(orders)], rates * is_open(code, gradient)

        def update(gradient: Array, visit: tuple[Array, ...]) -> tuple[Array, Array]:
            i, coefficient, rate = visit
            change = jnp.maximum(
                -coefficient, -rate * lax.dynamic_index_in_dim(gradient, i, 0, False)
            )
            return gradient + change * lax.dynamic_index_in_dim(gram, i, 0, False), change

        # A sweep visits each coordinate once, so only the gradient need be carried through it.
        gradient, changes = lax.scan(update, gradient, (order, code[order], open_rates[order]))
        return code.at[order].add(changes), gradient, number + 1

    start = code, (gram * code[:, None]).sum(0) - target, jnp.int32(0)
    return lax.while_loop(lambda at: is_open(*at[:2]).any() & (at[2] < MOST_SWEEPS), sweep, start)[
        0
    ]


@functools.partial(jax.jit, static_argnums=0)
def _nearest(kind: Kernel, atoms: Dictionary, queries: Array) -> tuple[Array]:
    with use_precision("float32"):
        closeness = queries @ atoms.columns - (0 if kind == "linear" else atoms.norms / 2)
    return (lax.top_k(_real(atoms, closeness), FIRST_SET)[1],)


@functools.partial(jax.jit, static_argnums=(0, 5))
def _round(
    kind: Kernel,
    atoms: Dictionary,
    penalty: Array,
    tolerance: Array,
    seed: Array,
    examined: int,
    queries: Array,
    members: Array,
    code: Array,
) -> tuple[Array, ...]:
    """Descend, and look for atoms that should join.

    Gives the atoms in use and then the most wanted, with their code; whether none that was examined
    breaks the condition; and whether none of the others can.
    """
    held, norms = atoms.rows[members], atoms.norms[members]

    def against_members(rows: Array, row_norms: Array) -> Array:
        products = jnp.einsum("qid,qjd->qij", rows, held)
        return kernel_from(kind, products, row_norms[:, :, None], norms[:, None])

    def against_all(points: Array, point_norms: Array) -> Array:
        return kernel_from(kind, points @ atoms.columns, point_norms[:, None], atoms.norms)

    with use_precision("float32"):
        targets = _real(atoms, against_all(queries, jnp.square(queries).sum(1)) - penalty)
        gram, target = against_members(held, norms), jnp.take_along_axis(targets, members, 1)
        if kind != "linear":
            gram = jnp.where(jnp.eye(members.shape[1], dtype=bool), 1, gram)
        key = jax.random.key(seed)
        code = coordinate_descent(gram.transpose(1, 2, 0), target.T, code.T, tolerance / 2, key).T
        slack = jnp.minimum(code, (gram * code[:, None]).sum(2) - target)

        # Each kernel is convex in ‖u − v‖², so Jensen's inequality bounds Kc from one product.
        total = code.sum(1, keepdims=True)
        shares = code / jnp.maximum(total, 1e-30)
        least = total * against_all((shares[..., None] * held).sum(1), (shares * norms).sum(1))
        rows = jnp.arange(len(code))[:, None]
        room = (targets - least).at[rows, members].add(jnp.where(code > 0, -jnp.inf, 0))
        bounds, suspects = lax.top_k(room, examined)
        covered = (
            against_members(atoms.rows[suspects], atoms.norms[suspects]) * code[:, None]
        ).sum(2)
    wants = jnp.minimum(bounds, jnp.take_along_axis(targets, suspects, 1) - covered)
    priorities = jnp.hstack([jnp.where(code > 0, jnp.inf, -jnp.inf), wants])
    order = lax.top_k(priorities, min(2 * members.shape[1], len(atoms.rows)))[1]
    return (
        jnp.take_along_axis(jnp.hstack([members, suspects]), order, 1),
        jnp.take_along_axis(jnp.hstack([code, jnp.zeros_like(wants)]), order, 1),
        jnp.maximum(wants.max(1), jnp.abs(slack).max(1)) <= tolerance,
        (lax.optimization_barrier(bounds).min(1) <= tolerance) | (examined == len(atoms.rows)),
    )


def _real(atoms: Dictionary, values: Array) -> Array:
    return jnp.where(jnp.arange(len(atoms.rows)) < atoms.length, values, PADDING)


def _padded(vectors: np.ndarray, count: int) -> np.ndarray:
    padded = np.zeros((count, vectors.shape[1] + -vectors.shape[1] % 16), np.float32)
    padded[: len(vectors), : vectors.shape[1]] = vectors
    return padded


def _batched(function: Callable[..., Any], size: int, *arrays: np.ndarray) -> list[np.ndarray]:
    """Apply a function that takes exactly `size` rows of each array."""
    count = len(arrays[0])
    batches = np.minimum(np.arange(count + -count % size), count - 1).reshape(-1, size)
    results = [jax.device_get(function(*(each[rows] for each in arrays))) for rows in batches]
    return [np.concatenate(parts)[:count] for parts in zip(*results, strict=True)]
