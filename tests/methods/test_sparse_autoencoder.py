import os
import signal

import jax
import numpy as np
import optax
import pytest
from flax.traverse_util import unflatten_dict
from scipy import special, stats

import jaxcv
from jaxcv.methods.sparse import sparse_autoencoder
from jaxcv.models import StackedAutoencoder
from jaxcv.training import Examples, loop, stages
from jaxcv.training.interrupts import Interrupted
from jaxcv.training.job import Tracker
from tests.samples import blobs

pytestmark = pytest.mark.usefixtures("optimised")

QUICK = {"hidden": "48+24", "pretraining_steps": 1000, "epochs": 60, "augment": "none"}


@pytest.fixture(scope="module")
def run(tmp_path_factory, digits):
    return jaxcv.train("ssae", digits, out=tmp_path_factory.mktemp("ssae"), **QUICK)


def test_the_loss_is_the_equations_and_only_its_own_layer_moves():
    key, images = jax.random.key(0), np.random.default_rng(0).random((9, 2, 3, 1), "f")
    batch = {"labelled": Examples(images, np.zeros(9, int), 1)}
    settings = {"target": 0.1, "sparsity": 2.0, "decay": 0.3}
    method = sparse_autoencoder(StackedAutoencoder((5, 4)), 2, optax.sgd(0.1), **settings)
    state = jax.jit(method.init)(key, batch, 1)
    after, metrics = jax.device_get(jax.jit(method.step)(state, key, batch))
    params = jax.device_get(state.variables["params"])

    def layer(name, inputs):
        return special.expit(inputs @ params[name]["kernel"] + params[name]["bias"])

    inputs = layer("encoder1", images.reshape(9, -1))
    codes = layer("encoder2", inputs)
    error = np.square(layer("decoder2", codes) - inputs).sum() / (2 * 9)
    size = sum(np.square(params[name]["kernel"]).sum() for name in ("encoder2", "decoder2"))
    divergence = sum(stats.entropy([0.1, 0.9], [mean, 1 - mean]) for mean in codes.mean(0))
    assert metrics["loss"] == pytest.approx(error + 0.15 * size + 2 * divergence, rel=1e-5)
    for name, weights in after.variables["params"].items():
        assert (weights["kernel"] != params[name]["kernel"]).any() == name.endswith("2")


def test_it_classifies_digits_from_codes_near_their_target(run):
    assert run.metrics["accuracy"] > 0.95
    for layer in (1, 2):
        assert run.result["details"][f"mean_activation_{layer}"] == pytest.approx(0.05, abs=0.015)


def test_pretrained_codes_rebuild_images_far_better_than_their_mean(run, digits):
    images = digits.images.pixels[:200] / np.float32(255)
    variables = unflatten_dict(run.model.pretrained, sep="/")["variables"]
    rebuilt = run.model.network.apply(variables, images, method="rebuild")
    assert np.square(rebuilt - images).mean() < 0.6 * images.var(0).mean()


def test_a_saved_run_predicts_the_same_and_keeps_no_stages(run, digits):
    opened = jaxcv.load_run(run.folder)
    np.testing.assert_array_equal(opened.predict(digits[:70]), run.predict(digits[:70]))
    assert not (run.folder / stages.FOLDER).exists()


def test_the_report_explains_the_model(run):
    page = (run.folder / "report.html").read_text("utf-8")
    for title in ("Filters", "Reconstructions", "Mean activations", "What explains a query"):
        assert f"<h2>{title}</h2>" in page
    assert page.count("Query: ") == 6


def test_a_run_resumes_in_its_last_stage_and_refuses_other_settings(run, digits, tmp_path):
    record, stages_seen = Tracker.record, []

    def record_and_stop(tracker, *arguments):
        record(tracker, *arguments)
        stages_seen.append(tracker.job.folder.name)
        if stages_seen.count("3") == 2:
            os.kill(os.getpid(), signal.SIGTERM)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Tracker, "record", record_and_stop)
        with pytest.raises(Interrupted):
            jaxcv.train("ssae", digits, out=tmp_path, **QUICK)
        with pytest.raises(jaxcv.UserError, match=r"target: was 0\.05, now 0\.1"):
            jaxcv.train("ssae", digits, out=tmp_path, target=0.1, **QUICK)
        before = len(stages_seen)
        resumed = jaxcv.train("ssae", digits, out=tmp_path, **QUICK)
    assert set(stages_seen[before:]) == {"3"}
    assert resumed.metrics == run.metrics


def test_pretraining_learns_from_the_pool_and_rotations_multiply_the_atoms():
    settings = {"hidden": "4", "pretraining_steps": 2, "epochs": 0, "head": "neighbours"}
    learner = jaxcv.recipe("ssae", rotations=4, batch_size=8, **settings).learner()
    first, second = (
        learner.fit(jaxcv.load(blobs(9), unlabelled=blobs(seed=seed)), 0) for seed in (1, 2)
    )
    assert first.arrays["inputs"].shape == (36, 4)
    assert (first.arrays["inputs"] != second.arrays["inputs"]).any()
    pixels = first.atoms.images.pixels
    np.testing.assert_array_equal(pixels[9:18], np.rot90(pixels[:9], axes=(1, 2)))


def test_a_study_trains_equal_stages_once_and_unequal_ones_apart(tmp_path, monkeypatch):
    fits, fit = [], loop.fit
    monkeypatch.setattr(loop, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    monkeypatch.setattr("jaxcv.studies.runner.MOST_FITS_AT_ONCE", 1)
    small = {"hidden": "4", "pretraining_steps": 2, "epochs": 1, "validation": 0}
    vary = {"head": ["softmax", "neighbours"], "rotations": [1, 2]}
    jaxcv.compare("ssae", blobs(), vary=vary, seeds=2, out=tmp_path, **small)
    assert len(fits) == 2 * (1 + 2)
