"""Fixed descriptors of images: the correlogram, and pretrained embeddings."""

from jaxcv.features.correlogram import correlogram, huang_correlogram
from jaxcv.features.extraction import FEATURES, Features
from jaxcv.features.tables import write_features_arff, write_features_csv

__all__ = [
    "FEATURES",
    "Features",
    "correlogram",
    "huang_correlogram",
    "write_features_arff",
    "write_features_csv",
]
