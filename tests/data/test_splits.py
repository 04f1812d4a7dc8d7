import numpy as np
import pytest

import jaxcv
from jaxcv.data import ArrayImages, Dataset, Part, folds, splits, train_test, train_validation


def random_dataset(seed, copies=1):
    rng = np.random.default_rng(seed)
    labels = np.repeat([0, 1, 2], rng.integers(12, 60, 3))
    images = rng.integers(0, 256, (len(labels), 3, 5), np.uint8)
    return jaxcv.from_arrays(np.tile(images, (copies, 1, 1)), np.tile(labels, copies))


@pytest.mark.parametrize("seed", range(5))
def test_the_test_part_is_a_shuffled_fifth_of_each_class(seed):
    dataset = random_dataset(seed)
    train, test = train_test(dataset)
    assert sorted([*train.rows, *test.rows]) == list(range(len(dataset)))
    np.testing.assert_allclose(np.bincount(test.labels), np.bincount(dataset.labels) / 5, atol=0.5)
    assert (np.diff(test.rows) > 1).sum() > 3


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("most", [0, 3000])
def test_copies_and_groups_stay_on_one_side(seed, most, monkeypatch):
    monkeypatch.setattr(splits, "MOST_GROUPS_TO_BALANCE", most)
    dataset = random_dataset(seed, copies=2)
    given = np.arange(len(dataset))
    given[: len(given) // 2] //= 3
    dataset = dataset.grouped(given)
    cuts = folds(dataset, 4, seed=seed)
    assert sorted(row for _, test in cuts for row in test.rows) == list(range(len(dataset)))
    for one, other in [*cuts, train_test(dataset), train_validation(dataset, 0.1)]:
        assert len(one) + len(other) == len(dataset)
        assert not set(one.digests) & set(other.digests)
        assert not set(given[one.rows]) & set(given[other.rows])


def test_folds_are_stratified_and_follow_the_seed():
    dataset = random_dataset(0)
    tests = [[test for _, test in folds(dataset, 5, seed=seed)] for seed in (0, 0, 1)]
    assert np.ptp([np.bincount(test.labels) for test in tests[0]], axis=0).max() <= 1
    assert tests[0][0].files == tests[1][0].files != tests[2][0].files


def test_copies_of_held_out_images_leave_a_given_training_part():
    pixels = np.arange(6, dtype=np.uint8)[[0, 1, 2, 3, 2, 4, 3, 5], None, None] * np.ones(
        (2, 2), "B"
    )
    dataset = Dataset.of("x", ArrayImages(pixels), list("abababba"), [0, 0, 0, 0, 1, 1, 2, 2])
    train, test = train_test(dataset)
    assert (train.rows.tolist(), test.rows.tolist()) == ([0, 1, 4, 5], [6, 7])
    assert train_validation(train, 0.1)[1].rows.tolist() == [4, 5]


def test_with_no_test_part_the_validation_part_is_the_test_and_nothing_else():
    source = random_dataset(1)
    parts = np.arange(len(source)) % 4 == 0
    train, test = train_test(Dataset.of("x", source.images, source.labels.astype(str), parts))
    assert (test.parts == Part.VALIDATION).all()
    assert not set(train_validation(train, 0.1)[1].rows) & set(test.rows)


def test_a_class_of_one_image_is_trained_on():
    dataset = random_dataset(0)
    dataset = dataset[(dataset.labels > 0) | (dataset.rows == 0)]
    assert 0 in train_validation(train_test(dataset)[0], 0.1)[0].labels


@pytest.mark.parametrize("count", [1, 500])
def test_an_impossible_number_of_folds_is_refused(count):
    with pytest.raises(jaxcv.UserError, match=f"not {count}"):
        folds(random_dataset(0), count, seed=0)
