"""GANs as their users meet them: runs, samples, reports, studies and commands."""

import csv
import json

import flax.linen as nn
import jax
import numpy as np
import optax
import pytest
from PIL import Image

import jaxcv
from jaxcv.cli import main
from jaxcv.games import X, Y
from jaxcv.recipes import GANS
from jaxcv.recipes.judging import judge_for
from jaxcv.training import Examples, Prior
from tests.samples import COLOURS, blobs, class_folders, picture, write

NAMED = {"=red": COLOURS["red"], "<b>green": COLOURS["green"], "$blue$": COLOURS["blue"]}
QUICK = {"width": 0.25, "batch_size": 16, "checks": 3, "gap_steps": 2, "size": 8}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return class_folders(tmp_path_factory.mktemp("photos"), 20, NAMED)


@pytest.fixture(scope="module")
def conditional(tmp_path_factory, photos):
    folder = tmp_path_factory.mktemp("cgan")
    return jaxcv.train("cgan", photos, out=folder, steps=600, augment="none", **QUICK)


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flat")
    for index in range(40):
        write(folder / f"{index}.png", picture(list(COLOURS.values())[index % 3], index))
    return folder


@pytest.fixture(scope="module")
def autoencoder(tmp_path_factory, unlabelled):
    return jaxcv.train("aae", unlabelled, out=tmp_path_factory.mktemp("aae"), steps=300, **QUICK)


def command(*words):
    main([str(word) for word in words])


def test_a_conditional_generator_draws_the_colour_that_is_asked_for(conditional):
    for name, colour in NAMED.items():
        means = np.asarray(conditional.sample(30, label=name)).mean((1, 2))
        assert np.abs(means - colour).mean() < 30
    assert conditional.metrics["label_accuracy"] > 0.95


def test_the_scores_lie_beside_real_images_and_noise(conditional):
    references = conditional.result["references"]
    assert list(references) == ["held-out real", "noise"]
    assert references["noise"]["frechet"] > 2 * conditional.metrics["frechet"]
    assert references["noise"]["frechet"] > 2 * references["held-out real"]["frechet"]
    assert "fast-cnn" in conditional.result["judge"]


def test_the_history_has_the_gap_and_the_best_check_is_kept(conditional):
    history = conditional.history
    figures = ("gap", "critic_accuracy", "generator_gradient", "critic_gradient")
    assert all(row[f"val_{name}"] >= 0 for row in history for name in figures)
    best = min(history, key=lambda row: row["val_frechet"])
    assert conditional.result["details"]["kept_step"] == best["step"]


def test_the_report_has_its_pictures_and_names_stay_text(conditional, autoencoder):
    page = (conditional.folder / "report.html").read_text("utf-8")
    for title in ("Samples over time", "Interpolations", "Nearest training images", "Convergence"):
        assert f"<h2>{title}</h2>" in page
    assert "&lt;b&gt;green" in page
    assert "<b>" not in page
    assert "<h2>Reconstructions" in (autoencoder.folder / "report.html").read_text("utf-8")


def test_a_saved_run_draws_and_scores_the_same(conditional, photos):
    opened = jaxcv.load_run(conditional.folder)
    np.testing.assert_array_equal(opened.sample(9, seed=4), conditional.sample(9, seed=4))
    assert (np.asarray(opened.sample(9, seed=5)) != np.asarray(opened.sample(9, seed=4))).any()
    assert opened.evaluate(photos).metrics == pytest.approx(conditional.metrics, rel=1e-4)


def test_sample_writes_a_grid_or_a_folder(conditional, tmp_path):
    command("sample", conditional.folder, "--count", 6, "--out", tmp_path / "a/grid.PNG")
    assert Image.open(tmp_path / "a/grid.PNG").size == (18, 28)
    command("sample", conditional.folder, "--count", 6, "--out", tmp_path / "all")
    rows = list(csv.DictReader((tmp_path / "all/labels.csv").read_text().splitlines()))
    assert sorted({row["label"] for row in rows}) == ["$blue$", "'=red", "<b>green"]
    command(
        "sample", conditional.folder, "--count", 2, "--label", "=red", "--out", tmp_path / "red"
    )
    drawn = [np.asarray(Image.open(path)) for path in sorted((tmp_path / "red").iterdir())]
    np.testing.assert_array_equal(drawn, conditional.sample(2, label="=red"))


def test_predict_reconstructs_and_never_overwrites(autoencoder, tmp_path):
    write(tmp_path / "in/a.png", picture(COLOURS["red"], 0))
    write(tmp_path / "in/A.bmp", picture(COLOURS["blue"], 0))
    command("predict", autoencoder.folder, tmp_path / "in", "--out", tmp_path / "out")
    for name, colour in (("A.png", "blue"), ("a-2.png", "red")):
        mean = np.asarray(Image.open(tmp_path / "out" / name)).mean((0, 1))
        np.testing.assert_allclose(mean, COLOURS[colour], atol=40)
    with pytest.raises(SystemExit, match="overwrite the input"):
        command("predict", autoencoder.folder, tmp_path / "in/a.png", "--out", tmp_path / "in")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sample {cgan} --label red --out {out}", "no class named 'red'"),
        ("sample {cgan} --count 0 --out {out}", "from 1 to"),
        ("sample {cgan} --out {flat}", "is in use"),
        ("sample {aae} --label 1 --out {out}", "takes no label"),
        ("predict {cgan} {flat} --out {out}", "no encoder"),
        ("predict {aae} {flat}", "--out"),
        ("train {flat} --model cgan --out {out}", "two classes"),
        ("train {flat} --out {out}", "no labels"),
        ("train ring8 --model dcgan --out {out}", "use the model gan"),
        ("train ring8 --out {out}", "points"),
        ("train {flat} --model dcgan --solver optimstic --out {out}", "Did you mean 'optimistic'"),
        ("train {flat} --model dcgan --solver alternating:0.5 --out {out}", "whole number"),
        ("train {flat} --model dcgan --penalty r1:x --out {out}", "takes a number"),
        ("train {flat} --model dcgan --penalty r1 --out {out}", "layer norm, or none"),
        ("train {flat} --model dcgan --loss wasserstein --out {out}", "Add a penalty"),
        ("train {flat} --model dcgan --watch gap --gap-steps 0 --out {out}", "above 0 to watch"),
        ("compare {photos} --models dcgan lenet5 --out {out}", "cannot be ranked together"),
    ],
)
def test_mistakes_name_their_cause(
    conditional, autoencoder, unlabelled, photos, tmp_path, words, message
):
    places = {"cgan": conditional.folder, "aae": autoencoder.folder, "flat": unlabelled}
    with pytest.raises(SystemExit, match=message):
        command(*words.format(**places, photos=photos, out=tmp_path / "out").split())


@pytest.mark.parametrize("shape", [(28, 28, 1), (45, 70, 3), (128, 128, 3)])
@pytest.mark.parametrize("name", [kind.name for kind in GANS])
def test_every_recipe_fits_every_size(name, shape):
    method, key = jaxcv.recipe(name).learner().method, jax.random.key(0)
    batch = {"labelled": Examples(np.zeros((2, *shape), np.float32), np.arange(2), 2)}
    state = jax.eval_shape(method.init, key, batch, 1)
    codes = np.zeros((3, method.prior.size(2)), np.float32)
    assert jax.eval_shape(method.predict, state, codes).shape == (3, *shape)


def test_a_run_stops_on_the_gap_and_keeps_its_lowest(tmp_path):
    settings = {"steps": 400, "checks": 40, "gap_steps": 4, "watch": "gap", "patience": 2}
    run = jaxcv.train("gan", "ring8", out=tmp_path, width=0.25, **settings)
    gaps = [row["val_gap"] for row in run.history]
    assert len(gaps) == np.argmin(gaps) + 3 < 40
    assert run.result["details"]["kept_step"] == run.history[np.argmin(gaps)]["step"]


def test_a_class_with_no_training_points_spoils_no_other_mode():
    ring = jaxcv.load("ring8")
    judge = judge_for(ring[ring.labels > 0], jaxcv.data.Coordinates())
    modes = judge(ring.images.coordinates[:800]).modes
    assert np.mean(modes == np.where(ring.labels[:800], ring.labels[:800], -1)) > 0.97


def test_own_networks_sample_from_the_command_line(tmp_path):
    method = jaxcv.gan(nn.Dense(2), nn.Dense(1), prior=Prior(3), gap_steps=0)
    run = jaxcv.train(method, "ring8", out=tmp_path / "run", steps=4, checks=1)
    command("sample", run.folder, "--count", 5, "--out", tmp_path / "points")
    saved = np.loadtxt(tmp_path / "points/points.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(saved, run.sample(5), atol=1e-5)


def test_a_study_ranks_an_own_solver_by_sample_quality(tmp_path):
    def idle_generator(game, point):
        return game.respond(point, Y)

    def generator_first(game, point):
        return game.respond(game.respond(point, X), Y)

    settings = {"steps": 1500, "checks": 1, "gap_steps": 0, "seeds": 1}
    solvers = {"solver": [idle_generator, generator_first]}
    study = jaxcv.compare("gan", "ring8", vary=solvers, out=tmp_path, **settings)
    assert study.summary["variant"].tolist() == ["generator_first", "idle_generator"]
    assert study.summary["mode_error"].is_monotonic_increasing
    for table in (str(study), study.to_markdown(), study.to_latex()):
        assert "(held-out real)" in table
        assert "(noise)" in table
    assert Image.open(tmp_path / "samples.png").width > 800


def test_an_unconditional_generator_never_reads_the_labels():
    data = blobs(24)
    method = jaxcv.gan(jaxcv.models.DenseGenerator(hidden=()), nn.Dense(1), optimizer=optax.sgd(1))
    pixels, key = data.images.pixels / np.float32(255), jax.random.key(0)

    @jax.jit
    def stepped(labels):
        batch = {"labelled": Examples(pixels, labels, 3)}
        return method.step(method.init(key, batch, 1), key, batch)

    np.testing.assert_equal(
        *(jax.device_get(jax.tree.leaves(stepped(each))) for each in (data.labels, 0 * data.labels))
    )


@pytest.mark.hub
def test_pretrained_features_can_judge(conditional, photos, tmp_path):
    settings = {"steps": 600, "augment": "none", "judge": "resnet18"}
    run = jaxcv.train("cgan", photos, out=tmp_path, **settings | QUICK)
    result = json.loads((tmp_path / "result.json").read_text("utf-8"))
    assert result["judge"].startswith("resnet18")
    assert result["references"]["noise"]["frechet"] > run.metrics["frechet"]
    assert run.metrics["frechet"] != conditional.metrics["frechet"]
