import numpy as np
import pytest
from scipy import stats

from jaxcv.studies import Design, compare_pairs
from jaxcv.studies.statistics import holm

RNG = np.random.default_rng(0)


def test_over_seeds_it_is_the_paired_t_test():
    first, second = RNG.normal(size=(2, 6))
    ours, theirs = Design().difference(first, second), stats.ttest_rel(first, second)
    assert (ours.p_value, ours.low, ours.high) == pytest.approx(
        (theirs.pvalue, *theirs.confidence_interval())
    )


def test_over_folds_it_is_the_nadeau_bengio_test():
    first, second = RNG.normal(size=(2, 30))
    differences = first - second
    t = differences.mean() / np.sqrt((1 / 30 + 10 / 90) * differences.var(ddof=1))
    assert Design(folds=10).difference(first, second).p_value == pytest.approx(
        2 * stats.t.sf(abs(t), 29)
    )


def test_holm():
    corrected = holm(np.array([0.04, 0.01, np.nan, 0.03, 0.5]))
    np.testing.assert_allclose(corrected, [0.12, 0.05, np.nan, 0.12, 1])


def test_scores_that_never_vary_are_not_certain():
    design, steady = Design(images=200), np.full(5, 0.9)
    assert design.difference(steady + 1 / 200, steady).p_value > 0.5
    assert design.difference(steady, steady).p_value == 1
    assert design.difference(steady, steady - 0.4).p_value < 0.001
    assert np.isnan(design.difference(steady[:1], steady[:1] - 0.4).p_value)


def claims(scores, design, baseline=None):
    pairs = compare_pairs(dict(enumerate(scores)), design, baseline=baseline)
    return [pair for pair, estimate in pairs.items() if estimate.p_value < 0.05]


def over_seeds(rng):
    """Accuracies on 10,000 images, with luck that each seed shares and luck that it does not."""
    return np.round(0.98 + rng.normal(0, 0.002, 5) + rng.normal(0, 0.001, (17, 5)), 4)


def over_folds(rng, images=400, folds=10, shuffles=3):
    """Really cross-validate 17 nearest-mean classifiers, each on its own equally good features."""
    signs = np.tile([1, -1], images // 2)
    features = rng.normal(size=(17, images, 5)) + 0.3 * signs[:, None]
    evidence, scores = features * signs[:, None], []
    for _ in range(shuffles):
        tests = evidence[:, rng.permutation(images)].reshape(17, folds, -1, 5)
        directions = evidence.sum(1)[:, None] - tests.sum(2)
        scores.append((np.einsum("vfnd,vfd->vfn", tests, directions) > 0).mean(2))
    return np.concatenate(scores, axis=1)


@pytest.mark.parametrize(
    ("simulate", "design", "baseline"),
    [
        (over_seeds, Design(images=10_000), None),
        (over_seeds, Design(images=10_000), 0),
        (over_folds, Design(10, 400), None),
        (over_folds, Design(10, 400), 0),
    ],
)
def test_among_17_identical_variants_differences_are_rarely_claimed(simulate, design, baseline):
    rng, trials = np.random.default_rng(1), 400
    false_alarms = sum(bool(claims(simulate(rng), design, baseline)) for _ in range(trials))
    assert false_alarms <= stats.binom.ppf(0.95, trials, 0.05)


def test_a_plain_t_test_over_folds_would_claim_them():
    rng = np.random.default_rng(2)
    assert np.mean([bool(claims(over_folds(rng), Design())) for _ in range(50)]) > 0.5


@pytest.mark.parametrize(
    ("simulate", "design", "gain"),
    [(over_seeds, Design(images=10_000), 0.012), (over_folds, Design(10, 400), 0.25)],
)
def test_a_large_real_difference_is_found(simulate, design, gain):
    rng = np.random.default_rng(3)
    found = [(0, 1) in claims(simulate(rng) + gain * np.eye(17, 1), design) for _ in range(60)]
    assert np.mean(found) > 0.85
