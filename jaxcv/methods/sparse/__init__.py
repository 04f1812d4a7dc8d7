"""Sparse autoencoders and sparse coding. `knnsrc` imports scikit-learn, so it loads on demand."""

from jaxcv.methods.sparse.autoencoder import sparse_autoencoder
from jaxcv.methods.sparse.stacked import StackedLearner

__all__ = ["StackedLearner", "sparse_autoencoder"]
