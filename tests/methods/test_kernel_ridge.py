import numpy as np
import pytest
from PIL import Image
from sklearn import kernel_ridge

import jaxcv
from jaxcv.features import Features
from jaxcv.methods import KernelRidge
from jaxcv.methods import kernel_ridge as module
from tests.samples import blobs, encoded, write

PIXELS = Features("pixels:2")


def test_weights_and_held_out_outputs_match_refitting_scikit_learn(monkeypatch):
    monkeypatch.setattr(module, "CHUNK", 7)
    rng = np.random.default_rng(0)
    points, targets, groups = rng.random((30, 4)), rng.normal(size=(30, 2)), rng.integers(0, 12, 30)
    weights, held_out = KernelRidge(PIXELS, penalty=0.1)._solve(points, points, targets, groups)
    theirs = kernel_ridge.KernelRidge(alpha=0.1, kernel="rbf", gamma=1)
    np.testing.assert_allclose(weights, theirs.fit(points, targets).dual_coef_, atol=1e-3)
    for group in set(groups):
        theirs.fit(points[groups != group], targets[groups != group])
        np.testing.assert_allclose(
            held_out[groups == group], theirs.predict(points[groups == group]), atol=1e-5
        )


@pytest.mark.parametrize("centres", [4000, 60])
def test_probabilities_are_calibrated_even_with_copies(centres):
    def noisy(count, seed):
        rng, labels = np.random.default_rng(seed), np.arange(count) % 3
        images = rng.normal(120, 25, (count, 2, 2, 3)) + 20 * np.eye(3)[labels][:, None, None]
        return np.clip(images, 0, 255), labels

    train = jaxcv.from_arrays(*(np.concatenate([each, each]) for each in noisy(400, 0)))
    test = jaxcv.from_arrays(*noisy(3000, 1))
    probabilities = KernelRidge(PIXELS, centres=centres).fit(train, 0).predict(test)
    accuracy = (probabilities.argmax(1) == test.labels).mean()
    assert accuracy > 0.55
    assert probabilities.max(1).mean() == pytest.approx(accuracy, abs=0.05)


def test_a_saved_model_is_plain_arrays_that_predict_the_same(tmp_path):
    run = jaxcv.train(
        "leaf", blobs(), out=tmp_path, features="pixels:2+correlogram", size=32, refit=True
    )
    reopened = jaxcv.load_run(tmp_path)
    np.testing.assert_array_equal(reopened.predict(blobs(seed=1)), run.predict(blobs(seed=1)))
    assert len(reopened.model.arrays["centres"]) == 60


@pytest.mark.hub
def test_a_large_photo_and_its_small_copy_get_the_same_answer(tmp_path, real_data):
    rice = jaxcv.load(real_data / "rice_leaf_diseases")
    model = jaxcv.recipe("leaf").learner().fit(rice[::4].compact(), 0)
    for row in (1, 41, 81):
        large = rice.images.read(row).resize((4000, 3000), Image.Resampling.BICUBIC)
        files = [
            write(tmp_path / f"{picture.width}.jpg", encoded(picture, "JPEG", quality=90))
            for picture in (large, large.resize((800, 600), Image.Resampling.LANCZOS))
        ]
        first, second = model.predict(files)
        assert first.argmax() == second.argmax()
        np.testing.assert_allclose(first, second, atol=0.1)


def test_one_label_of_each_class_is_enough_to_start_self_training():
    few = jaxcv.data.hide_labels(blobs(), 3, 0)
    model = jaxcv.recipe("leaf", features="pixels:2").learner().fit(few, 0)
    assert model.score(blobs(seed=1))["accuracy"] > 0.95


def test_unlabelled_images_lower_the_error(digits):
    train, test = jaxcv.data.train_test(digits)

    def error(**settings):
        learner = jaxcv.recipe("leaf", features="pixels:8", **settings).learner()
        models = (learner.fit(jaxcv.data.hide_labels(train, 30, seed), 0) for seed in range(2))
        return 1 - np.mean([model.score(test)["accuracy"] for model in models])

    assert error() < 0.85 * error(labelled_only=True)
