import numpy as np
import pytest
from scipy.linalg import sqrtm
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.neighbors import NearestNeighbors

from jaxcv import metrics
from jaxcv.metrics import samples


@pytest.fixture(params=[(0, 300, 200, 7), (1, 90, 150, 30), (2, 50, 50, 2)])
def sets(request, monkeypatch):
    monkeypatch.setattr(samples, "BLOCK", 64)
    seed, first, second, width = request.param
    random = np.random.default_rng(seed)
    mixing = np.eye(width) + 0.2 * random.normal(size=(width, width))
    return random.normal(size=(first, width)), 0.3 + random.normal(size=(second, width)) @ mixing


def test_frechet_distance_agrees_with_scipys_matrix_root(sets):
    first, second = (np.cov(each.T) for each in sets)
    expected = np.square(sets[0].mean(0) - sets[1].mean(0)).sum()
    expected += np.trace(first + second - 2 * sqrtm(first @ second).real)
    assert metrics.frechet_distance(*sets) == pytest.approx(expected, rel=1e-8)


def test_frechet_distance_is_exact_with_fewer_samples_than_features():
    features = np.random.default_rng(0).normal(size=(5, 400)).astype(np.float32)
    assert metrics.frechet_distance(features, features) == pytest.approx(0, abs=1e-9)
    assert metrics.frechet_distance(features, features + 2) == pytest.approx(1600, rel=1e-6)


def test_kernel_distance_agrees_with_scikit_learns_kernel(sets):
    within = [polynomial_kernel(each)[~np.eye(len(each), dtype=bool)].mean() for each in sets]
    expected = sum(within) - 2 * polynomial_kernel(*sets).mean()
    assert metrics.kernel_distance(*sets) == pytest.approx(expected, rel=1e-9)


def test_precision_and_recall_agree_with_scikit_learns_neighbours(sets):
    def inside(points, centres):
        radii = NearestNeighbors(n_neighbors=3).fit(centres).kneighbors()[0][:, -1]
        return (pairwise_distances(points, centres) <= radii).any(1).mean()

    assert metrics.precision_recall(*sets) == (inside(*sets), inside(*sets[::-1]))


def test_collapse_costs_recall_and_blur_costs_precision():
    real, other = np.random.default_rng(0).normal(size=(2, 500, 4))
    collapsed, blurred = (metrics.precision_recall(scale * other, real) for scale in (0.1, 5))
    assert collapsed[0] > 0.9 > 0.1 > collapsed[1]
    assert blurred[1] > 0.9 > 0.1 > blurred[0]


def test_a_stray_sample_covers_no_mode():
    made = np.repeat([0, 1, 2, samples.NO_MODE], [600, 199, 1, 200])
    found = metrics.mode_scores(made, np.arange(4), 4)
    assert found == pytest.approx({"modes": 2, "mode_error": 0.55, "on_mode": 0.8})


def test_categories_are_matched_one_to_one():
    categories = np.repeat([0, 1, 2], 10)
    assert metrics.matched_accuracy(categories, (categories + 1) % 3) == 1
    assert metrics.matched_accuracy(categories, np.minimum(categories, 1)) == pytest.approx(2 / 3)
