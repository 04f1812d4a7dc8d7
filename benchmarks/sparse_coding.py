"""KNNRCD beside `scipy.optimize.nnls`, and its time as the dictionary grows.

python benchmarks/sparse_coding.py --data mnist

The vectors are the images' first principal components. SciPy is given the kernel's Cholesky factor
and each query's target for nothing, whereas jaxcv's time runs from the raw queries.
"""

from collections.abc import Callable

import numpy as np
import tyro
from scipy import linalg, optimize
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from timing import in_turn, seconds, show

import jaxcv

QUERIES, SCIPY_QUERIES = 512, 16


def main(
    data: str,
    atoms: int = 1800,
    sizes: tuple[int, ...] = (6000, 60_000),
    components: int = 128,
    rounds: int = 3,
) -> None:
    train, test = jaxcv.data.train_test(jaxcv.load(data))
    resize = jaxcv.data.SizeRange()(train)
    vectors, queries = (
        each.inputs(resize).reshape(len(each), -1) / np.float32(255)
        for each in (train, test[:QUERIES])
    )
    reduce = PCA(components, random_state=0).fit(vectors[:5000]).transform
    vectors, queries = reduce(vectors), reduce(queries)

    def timer(model: jaxcv.KNNSRC) -> Callable[[], float]:
        model.encode(queries)
        return lambda: 1000 * seconds(lambda: model.encode(queries)) / QUERIES

    models = {
        size: jaxcv.KNNSRC().fit(vectors[:size], train.labels[:size]) for size in (atoms, *sizes)
    }
    model, few = models[atoms], queries[:SCIPY_QUERIES]
    gram, near = (
        np.exp(-cdist(each, vectors[:atoms], "sqeuclidean") / (2 * model.width_**2))
        for each in (vectors[:atoms], few)
    )
    root, targets = linalg.cholesky(gram), near - model.penalty
    whitened = linalg.solve_triangular(root, targets.T, trans="T").T

    def scipy_codes() -> np.ndarray:
        return np.array([optimize.nnls(root, target)[0] for target in whitened])

    ours, theirs = (
        ((codes @ gram / 2 - targets) * codes).sum(1)
        for codes in (model.encode(few).toarray(), scipy_codes())
    )
    print(f"The objectives differ by at most {np.abs(ours - theirs).max():.1e}")
    rivals = {"jaxcv": timer(model), "SciPy": lambda: 1000 * seconds(scipy_codes) / SCIPY_QUERIES}
    show(f"A query at {atoms:,} atoms", in_turn(rivals, rounds), "ms")
    growth = {f"{size:,} atoms": timer(models[size]) for size in sizes}
    show("A query as the dictionary grows", in_turn(growth, rounds), "ms")


if __name__ == "__main__":
    tyro.cli(main)
