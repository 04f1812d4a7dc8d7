"""Labels for unlabelled feature vectors."""

import warnings

import numpy as np

DIMENSIONS = 128
SHRINKAGE = 0.5
CONFIDENT = 0.99


def self_trained(points: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """The classes of the points that come after the labelled ones (Yarowsky 1995).

    A linear discriminant takes in its confident guesses, round by round. Its shared covariance is
    what the unlabelled points teach: the directions in which a class varies.
    """
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.neighbors import NearestCentroid
    from sklearn.semi_supervised import SelfTrainingClassifier

    known = len(labels)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of classes with one example, and of constant features.
        reduced = PCA(min(DIMENSIONS, *points.shape), random_state=seed).fit_transform(points)
        given = np.pad(labels, (0, len(points) - known), constant_values=-1)
        model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=SHRINKAGE)
        if known == len(np.unique(labels)):
            # One example of each class has no covariance to start from.
            return NearestCentroid().fit(reduced[:known], labels).predict(reduced[known:])
        model = SelfTrainingClassifier(model, threshold=CONFIDENT)
        return model.fit(reduced, given).predict(reduced[known:])
