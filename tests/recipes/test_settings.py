import jax.numpy as jnp
import numpy as np
import pytest

import jaxcv
from jaxcv.data import Augment, train_test
from tests.samples import Tiny, blobs


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("lenet", {}, "Did you mean 'lenet5'"),
        ("lenet5", {"activation": "relo"}, "Did you mean 'relu'"),
        ("lenet5", {"epoch": 3}, "Did you mean 'epochs'"),
        ("lenet5", {"epochs": 0}, "at least 1"),
        ("lenet5", {"learning_rate": -1.0}, "above 0"),
        ("lenet5", {"dropout": 1.0}, "below 1"),
        ("lenet5", {"optimizer": "adm"}, "Did you mean 'adam'"),
        ("lenet5", {"augment": "heavy"}, "no augmentation named"),
        ("mlp", {"features": "resnet"}, "no feature named"),
        (Tiny(), {}, "jaxcv.classifier"),
    ],
)
def test_mistakes_name_the_remedy(model, settings, message):
    with pytest.raises(jaxcv.UserError, match=message):
        jaxcv.recipe(model, **settings)


def test_small_data_gets_more_epochs_and_augmentation():
    large = jaxcv.from_arrays(np.zeros((60_000, 1, 1), "B"), np.arange(60_000) % 2)
    few, many = (jaxcv.recipe("fast-cnn").suited_to(data) for data in (large, blobs()))
    assert few.epochs < many.epochs
    assert few.objective()["augment"] == Augment() != many.objective()["augment"]
    assert jaxcv.recipe("fast-cnn", epochs=2).suited_to(blobs()).epochs == 2


def test_the_default_model_learns_real_digits(digits):
    train, test = train_test(digits)
    model = jaxcv.recipe("fast-cnn", epochs=8).learner().fit(train, 0)
    assert model.score(test)["accuracy"] > 0.97


def test_a_recipe_with_an_own_activation_opens_from_its_saved_program(tmp_path):
    run = jaxcv.train("lenet5", blobs(), out=tmp_path, epochs=1, activation=jnp.sin)
    np.testing.assert_allclose(
        jaxcv.load_run(tmp_path).predict(blobs()), run.predict(blobs()), atol=1e-5
    )


def test_the_activation_at_the_output_has_no_hidden_layer():
    recipe = jaxcv.recipe(
        "mlp", position="output", activation="softsign", features="pixels:2", epochs=30
    )
    model = recipe.learner().fit(blobs(), 0)
    assert model.parameter_count == 12 * 3 + 3
    assert model.score(blobs(seed=1))["accuracy"] > 0.9
