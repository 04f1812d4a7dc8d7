import dataclasses

import numpy as np
import pytest
from PIL import Image

import jaxcv
from jaxcv.data import Part, folds, hide_labels, train_test
from jaxcv.methods import EstimatorLearner
from tests.samples import blobs, write


@pytest.mark.parametrize("seed", range(3))
def test_kept_labels_are_even_nested_and_the_rest_unreachable(digits, seed):
    few, more = (hide_labels(digits, count, seed) for count in (20, 55))
    assert np.bincount(few.labels).tolist() == [2] * 10
    assert sorted(np.bincount(more.labels)) == [5] * 5 + [6] * 5
    assert set(few.rows) < set(more.rows)
    assert set(few.rows) != set(hide_labels(digits, 20, seed + 1).rows)
    (pool,) = few.pool
    assert sorted([*few.rows, *pool.rows]) == digits.rows.tolist()
    assert (pool.classes, pool.labels.any()) == (("",), False)


def test_a_rare_class_gives_all_it_has_and_validation_labels_count_too():
    data = blobs()[np.r_[0:60:3, 1:60:3, 2]]
    data = dataclasses.replace(data, parts=np.arange(len(data), dtype=np.int8) % 2)
    kept = hide_labels(data, 9, 0)
    assert np.bincount(kept.labels).tolist() == [4, 4, 1]
    assert (kept.parts == Part.TRAIN).all()


@pytest.mark.parametrize("count", [-1, 0, 2, 61])
def test_an_impossible_count_is_refused(count):
    with pytest.raises(jaxcv.UserError, match=r"from 3, one for each class, to 60"):
        hide_labels(blobs(), count, 0)


def test_copies_of_test_images_leave_the_pool_in_any_format(tmp_path):
    data = blobs(30)
    for index, pixels in enumerate(data.images.pixels):
        write(
            tmp_path / ("deep/er" if index % 2 else ".") / f"{index}.png", Image.fromarray(pixels)
        )
    data = jaxcv.load(data, unlabelled=tmp_path)
    assert len(data.pool[0]) == 30
    for train, _ in (train_test(data), *folds(data, 3, seed=0)):
        numbers = [int(name.rpartition("/")[2][:-4]) for name in train.pool[0].files]
        assert sorted(numbers) == train.rows.tolist()


def test_neither_fitting_nor_tuning_sees_a_hidden_label(tmp_path, monkeypatch):
    seen, fit, merit = [], EstimatorLearner.fit, jaxcv.training.Classifier.merit
    monkeypatch.setattr(
        EstimatorLearner,
        "fit",
        lambda self, data, *rest: seen.extend(data.rows) or fit(self, data, *rest),
    )
    monkeypatch.setattr(
        jaxcv.training.Classifier,
        "merit",
        lambda self, data: seen.extend(data.rows) or merit(self, data),
    )
    settings = {"labels": 9, "features": "pixels:2"}
    jaxcv.compare("rbf-svm", blobs(), tune={"c": [1, 9]}, seeds=1, out=tmp_path / "a", **settings)
    run = jaxcv.train("rbf-svm", blobs(), out=tmp_path / "b", **settings)
    assert len(set(seen)) == run.result["images"]["train"] == 9


def test_a_network_trains_on_all_of_its_few_labels(digits):
    recipe = jaxcv.recipe("lenet5", labels=20).suited_to(digits)
    job = recipe.learner().job(jaxcv.training.Task(hide_labels(digits, 20, 0), 0))
    assert len(job.streams[0].rows) == 20


def test_a_model_that_would_ignore_the_pool_says_so(tmp_path):
    with pytest.raises(jaxcv.UserError, match="learns from unlabelled"):
        jaxcv.train("lenet5", blobs(), unlabelled=blobs(seed=1), out=tmp_path)
