import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from PIL import Image

import jaxcv
from jaxcv.nn.attacks import Attack
from jaxcv.nn.class_maps import class_maps
from tests.samples import Tiny, class_folders

KEY = jax.random.key(0)
IMAGES = jax.random.uniform(KEY, (5, 4, 4, 1))


@pytest.mark.parametrize("attack", [Attack.fgsm(0.2), Attack.pgd(0.2, 80)])
@pytest.mark.parametrize("scale", [1, 1000])
def test_on_a_linear_model_an_attack_finds_the_worst_corner_however_sure_it_is(attack, scale):
    weights, labels = jax.random.normal(jax.random.key(1), (16, 2)), np.arange(5) % 2
    step = jax.jit(
        lambda at: attack.step(lambda x: x.reshape(5, -1) @ weights * scale, IMAGES, labels, at)
    )
    search = attack.start(KEY, IMAGES)
    for _ in range(attack.steps + 1):
        search = step(search)
    worse = jnp.sign(weights[:, 1 - labels] - weights[:, labels]).T.reshape(IMAGES.shape)
    np.testing.assert_allclose(search.worst, jnp.clip(IMAGES + 0.2 * worse, 0, 1), atol=1e-6)


def test_adversarial_training_gives_up_the_fragile_features():
    """One pixel tells the class loudly but fallibly, the others faintly (Tsipras et al. 2019)."""
    random, labels = np.random.default_rng(0), np.arange(600) % 2
    images = 0.5 + 0.08 * (labels - 0.5)[:, None, None] + random.normal(0, 0.02, (600, 6, 6))
    images[:, 0, 0] = labels ^ (random.random(600) < 0.1)
    data = jaxcv.from_arrays(images, labels)

    def scores(adversary):
        method = jaxcv.classifier(Tiny(), optax.adam(0.01), adversary=adversary)
        recipe = jaxcv.recipe(method, steps=200, validation=0, attack=0.1)
        return recipe.remedied().fit(data[:400], 0).score(data[400:])

    plain, hardened = scores(None), scores(Attack.pgd(0.1, 3))
    assert plain["accuracy"] == 1
    assert plain["pgd_accuracy"] <= plain["fgsm_accuracy"] < 0.1
    assert hardened["pgd_accuracy"] == pytest.approx(0.9, abs=0.05)


class Pooled(nn.Module):
    @nn.compact
    def __call__(self, images):
        maps = jaxcv.nn.activate("relu", nn.Conv(3, (1, 1))(images), train=False)
        return nn.Dense(4, name="head")(maps.mean((1, 2))), maps


def test_under_average_pooling_a_map_is_zhous():
    (logits, maps), variables = Pooled().init_with_output(KEY, IMAGES)
    kernel = variables["params"]["head"]["kernel"]
    chosen = kernel.T[logits.argmax(1)] - kernel.mean(1)
    found = class_maps(lambda images: Pooled().apply(variables, images)[0], IMAGES)
    np.testing.assert_allclose(found, jnp.einsum("nhwc,nc->nhw", maps, chosen) / 16, atol=1e-6)


def test_layers_inside_a_lifted_transform_are_passed_over():
    class Rematerialised(nn.Module):
        @nn.compact
        def __call__(self, images):
            return nn.remat(Pooled)()(nn.Conv(2, (1, 1))(images))[0]

    variables = Rematerialised().init(KEY, IMAGES)
    found = jax.jit(lambda: class_maps(lambda x: Rematerialised().apply(variables, x), IMAGES))()
    assert found.shape == (5, 4, 4)
    assert jnp.abs(found).max() > 0


def test_maps_find_the_mark_that_tells_the_class_and_predict_writes_them(tmp_path):
    random, labels = np.random.default_rng(0), np.arange(120) % 2
    images = random.integers(0, 60, (120, 24, 24, 3), np.uint8)
    images[np.arange(120), 3:8, 16:21, labels] = 255
    settings = {"epochs": 4, "width": 0.25, "validation": 0}
    run = jaxcv.train(
        "fast-cnn", jaxcv.from_arrays(images, labels), out=tmp_path / "run", **settings
    )
    mean = run.model.class_maps(images[:16]).mean(0)
    row, column = np.unravel_index(mean.argmax(), mean.shape)
    assert (row, column) == pytest.approx((5, 18), abs=2)
    assert "Where it looks" in (tmp_path / "run/report.html").read_text("utf-8")

    photos = class_folders(tmp_path / "photos", 1)
    run.write_predictions([photos], tmp_path / "maps")
    assert Image.open(tmp_path / "maps/red/0.png").size == (128, 102)
    with pytest.raises(jaxcv.UserError, match="overwrite the input"):
        run.write_predictions([photos], photos)
