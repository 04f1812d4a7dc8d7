"""The kernel non-negative sparse-representation classifier, as a scikit-learn estimator."""

import functools
import typing
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxcv.errors import UserError, unknown_name
from jaxcv.methods.sparse.knnrcd import Dictionary, Kernel, kernel_from, sparse_codes

WIDTH_IN_SPREADS = {"gaussian": 1.0, "laplace": 2.0, "linear": 1.0}


class KNNSRC(ClassifierMixin, BaseEstimator):
    """Code each query over the training vectors, and take the class that rebuilds it best.

    The code is that of `knnrcd`. With cˡ its part in class l, the class is the one with the least
    residual k(y, y) − 2κᵀcˡ + cˡᵀKcˡ (Liu and An 2020; our reconstruction). If no class lowers
    the residual, as when the code is zero, it is that of the nearest training vector.

    Args:
        kernel: exp(−‖u − v‖²/2s²), exp(−‖u − v‖/s), or u·v on vectors brought to length 1.
        width: s. By default, a fixed multiple of the training vectors' root-mean-square distance
            from their mean: 1 for "gaussian" and 2 for "laplace".
        penalty: λ. A larger one makes codes sparser.
        tolerance: How far from optimal any coordinate may be.
        random_state: Sets the order of the coordinates.
    """

    def __init__(
        self,
        kernel: Kernel = "gaussian",
        *,
        width: float | None = None,
        penalty: float = 0.01,
        tolerance: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
        self.width = width
        self.penalty = penalty
        self.tolerance = tolerance
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if self.kernel not in typing.get_args(Kernel):
            raise unknown_name("kernel", str(self.kernel), typing.get_args(Kernel))
        if not (
            self.penalty >= 0 and self.tolerance > 0 and (self.width is None or self.width > 0)
        ):
            raise UserError("The width and tolerance must be above 0, and the penalty 0 or more.")
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(y)
        self.classes_, self.labels_ = np.unique(y, return_inverse=True)
        self.mean_ = X.mean(0, dtype=float).astype(X.dtype)
        spread = float(np.sqrt(X.var(0, dtype=float).sum()))
        self.width_ = self.width or WIDTH_IN_SPREADS[self.kernel] * spread or 1.0
        self.atoms_ = self._scaled(X)
        self.seed_ = check_random_state(self.random_state).randint(2**31)
        return self

    def encode(self, X: Any) -> csr_array:
        """Each query's coefficient for each training vector."""
        return self._encode(self._queries(X))

    def residuals(self, X: Any) -> np.ndarray:
        """[queries, classes]"""
        queries = self._queries(X)
        own = np.square(queries).sum(1, keepdims=True, dtype=float)
        return kernel_from(self.kernel, own, own, own, np) - self._gains(queries)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the reductions in the residual. These are not calibrated."""
        queries = self._queries(X)
        gains = self._gains(queries).clip(0)
        if (idle := ~gains.any(1)).any():
            gains[idle, self.labels_[pairwise_distances_argmin(queries[idle], self.atoms_)]] = 1
        return gains / gains.sum(1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]

    def _queries(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._scaled(validate_data(self, X, reset=False, dtype=[np.float64, np.float32]))

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        scaled = normalize(X) if self.kernel == "linear" else (X - self.mean_) / self.width_
        return scaled.astype(np.float32)

    def _encode(self, queries: np.ndarray) -> csr_array:
        return sparse_codes(
            Dictionary.of(self.atoms_),
            queries,
            kernel=self.kernel,
            penalty=float(self.penalty),
            tolerance=float(self.tolerance),
            seed=self.seed_,
        )

    def _gains(self, queries: np.ndarray) -> np.ndarray:
        """2κᵀcˡ − cˡᵀKcˡ for each class l."""
        codes, gains = self._encode(queries), np.zeros((len(queries), len(self.classes_)))
        kernel = functools.partial(kernel_from, self.kernel, xp=np)
        for row, query in enumerate(queries):
            span = slice(*codes.indptr[row : row + 2])
            used, code = codes.indices[span], codes.data[span]
            vectors, labels = np.vstack([query, self.atoms_[used]], dtype=float), self.labels_[used]
            products = vectors @ vectors.T
            values = kernel(products, products.diagonal()[:, None], products.diagonal())
            within = (values[1:, 1:] * (labels[:, None] == labels)) @ code
            gains[row] = np.bincount(labels, code * (2 * values[0, 1:] - within), gains.shape[1])
        return gains
