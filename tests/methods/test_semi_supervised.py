import itertools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy import stats

import jaxcv
from jaxcv import games
from jaxcv.data import hide_labels
from jaxcv.methods.adversarial.semi_supervised import inconsistency
from jaxcv.models import DenseClassCritic, SoftplusGenerator, Verdict
from jaxcv.nn import NormalisedDense
from jaxcv.nn.noise import normal
from jaxcv.training import Examples, Task
from tests.samples import Tiny, blobs

KEY = jax.random.key(0)
IMAGES = jax.random.uniform(KEY, (18, 2, 2, 1))
BATCH = {
    "unlabelled": Examples(IMAGES[:12], jnp.zeros(12, int), 3),
    "labelled": Examples(IMAGES[12:], jnp.arange(6) % 3, 3),
}


class Constant(nn.Module):
    """G(z) = θ"""

    @nn.compact
    def __call__(self, codes):
        return jnp.tile(
            self.param("image", nn.initializers.uniform(1), (2, 2, 1)), (len(codes), 1, 1, 1)
        )


class TwoLayers(nn.Module):
    @nn.compact
    def __call__(self, images):
        hidden = jnp.tanh(nn.Dense(5, False, name="first")(images.reshape(len(images), -1)))
        return Verdict(nn.Dense(3, False, name="head")(hidden), hidden)


def one_step(**parts):
    method = jaxcv.semi_supervised_gan(Constant(), TwoLayers(), optimizer=optax.sgd(0.5), **parts)

    @jax.jit
    def both():
        state = method.init(KEY, BATCH, 10)
        return state.variables["params"], method.step(state, KEY, BATCH)[0].variables["params"]

    return both()


@pytest.mark.parametrize("fresh", [False, True])
def test_a_step_equals_one_with_an_explicit_fake_class_in_pytorch(fresh):
    torch = pytest.importorskip("torch")
    before, after = one_step(solver=games.alternating(fresh=fresh))
    first, head, image = (
        torch.tensor(np.array(leaf), requires_grad=True)
        for leaf in (
            *(before["critic"]["critic"][name]["kernel"] for name in ("first", "head")),
            before["generator"]["generator"]["image"].reshape(1, 4),
        )
    )
    pixels = torch.tensor(np.array(IMAGES)).flatten(1)
    for_critic, for_generator = (pixels[0:12:2], pixels[1:12:2]) if fresh else [pixels[:12]] * 2

    def chance_of_fake(inputs):
        return torch.nn.functional.pad((inputs @ first).tanh() @ head, (0, 1)).softmax(1)[:, 3]

    loss = torch.nn.CrossEntropyLoss()((pixels[12:] @ first).tanh() @ head, torch.arange(6) % 3)
    loss -= ((1 - chance_of_fake(for_critic)).log().mean() + chance_of_fake(image).log()[0]) / 2
    loss.backward()
    torch.optim.SGD([first, head], 0.5).step()
    image.grad = None
    ((for_generator @ first).tanh().mean(0) - (image @ first).tanh()).square().mean().backward()
    for name, expected in (("first", first), ("head", head)):
        kernel = after["critic"]["critic"][name]["kernel"]
        np.testing.assert_allclose(kernel, expected.detach(), atol=1e-6)
    moved = after["generator"]["generator"]["image"].reshape(1, 4)
    np.testing.assert_allclose(moved, (image - 0.5 * image.grad).detach(), atol=1e-6)


@pytest.mark.parametrize("solver", games.SOLVERS)
def test_every_solver_moves_both_players(solver):
    before, after = one_step(solver=games.SOLVERS[solver]())
    for side in ("generator", "critic"):
        assert 0 < optax.tree.norm(optax.tree.sub(after[side], before[side])) < 2


def test_consistency_goes_from_mutual_information_to_confident_guesses():
    plain = np.log([[0.99, 0.01], [0.4, 0.6], [0.02, 0.98]])
    distorted = np.log([[0.7, 0.3], [0.5, 0.5], [0.1, 0.9]])
    joint = np.exp(plain).T @ np.exp(distorted) / 3
    joint = (joint + joint.T) / 2
    information = 2 * stats.entropy(joint.sum(0)) - stats.entropy(joint.ravel())
    errors = -np.log(0.7 * 0.9) / 3
    found = [inconsistency(plain, distorted, late) for late in (0, 0.5, 1)]
    np.testing.assert_allclose(found, [-information, (errors - information) / 2, errors], atol=1e-6)


def test_layer_noise_is_standard_normal_and_independent():
    values = np.asarray(jax.jit(normal, static_argnums=1)(KEY, (400, 500)), float)
    assert stats.kstest(values.ravel(), "norm").pvalue > 0.01
    assert stats.kurtosis(values.ravel()) == pytest.approx(0, abs=0.05)
    other = np.asarray(normal(jax.random.key(1), (400, 500)))
    for twin in (other, np.roll(values, 1, 0), np.roll(values, 1, 1)):
        assert abs(np.corrcoef(values.ravel(), twin.ravel())[0, 1]) < 0.01


def test_a_normalised_layer_starts_standardised_and_ignores_its_kernels_scale():
    inputs, layer = 3 * jax.random.normal(KEY, (50, 4)) + 2, NormalisedDense(6)
    outputs, variables = layer.init_with_output(KEY, inputs)
    np.testing.assert_allclose([outputs.mean(0), outputs.std(0) - 1], 0, atol=1e-5)
    variables["params"]["kernel"] *= jnp.arange(1, 7)
    np.testing.assert_allclose(layer.apply(variables, inputs), outputs, atol=1e-5)


def test_the_papers_networks_train_the_papers_parameters():
    def count(network, inputs):
        shapes = jax.eval_shape(lambda: network.init(KEY, jnp.zeros(inputs), train=False))
        return sum(leaf.size for leaf in jax.tree.leaves(shapes["params"]))

    widths = [784, 1000, 500, 250, 250, 250, 10]
    kernels_and_biases = sum((a + 1) * b for a, b in itertools.pairwise(widths))
    assert count(DenseClassCritic(), (2, 28, 28, 1)) == kernels_and_biases + 10
    assert count(SoftplusGenerator(), (2, 100)) == 101 * 500 + 501 * 500 + 502 * 784


def test_no_hidden_label_reaches_the_loop(digits):
    learner = jaxcv.recipe("sgan", validation=0.2).learner()
    kept = hide_labels(digits, 50, 0)
    job = learner.job(Task(kept, 0))
    unlabelled, labelled = job.streams
    assert (len(unlabelled.rows), unlabelled.labels.any()) == (len(digits) - 10, False)
    assert set(labelled.rows) < set(kept.rows)
    assert (len(labelled.rows), len(job.validation.labels)) == (40, 10)
    np.testing.assert_array_equal(labelled.labels, digits.labels[labelled.rows])


def test_a_users_own_networks_train_on_their_own_pool_reopen_and_sample(tmp_path):
    def method():
        return jaxcv.semi_supervised_gan(jaxcv.models.DenseGenerator(hidden=(8,)), Tiny())

    run = jaxcv.train(method, blobs(15), unlabelled=blobs(seed=1), steps=60, out=tmp_path)
    assert run.result["images"] == {"train": 12, "test": 3, "unlabelled": 60}
    assert run.evaluate(blobs(seed=2))["accuracy"] > 0.9
    again = jaxcv.load_run(tmp_path, method)
    np.testing.assert_array_equal(again.sample(70), run.sample(70))
    assert len(np.unique(np.asarray(run.sample(70)), axis=0)) == 70
    np.testing.assert_allclose(
        jaxcv.load_run(tmp_path).predict(blobs()), run.predict(blobs()), 1e-4
    )


@pytest.mark.usefixtures("optimised")
def test_unlabelled_digits_help(digits):
    train, test = jaxcv.data.train_test(digits)

    def error(**settings):
        learner = jaxcv.recipe("sgan", width=0.5, steps=300, batch_size=32, **settings).learner()
        models = (learner.fit(hide_labels(train, 20, seed), seed) for seed in range(3))
        return 1 - np.mean([model.score(test)["accuracy"] for model in models])

    assert error() < 0.8 * error(gan_weight=0.0, consistency=0.0)


def test_a_taught_generator_learns_from_inferred_labels_and_is_judged_by_true_ones(tmp_path):
    data = blobs(90)
    teacher = jaxcv.recipe("rbf-svm", features="pixels:2")
    small = {"steps": 2, "width": 0.0625, "checks": 1, "gap_steps": 0, "augment": "none"}
    run = jaxcv.train("cgan", data, labels=6, teacher=teacher, out=tmp_path, **small)
    train = jaxcv.data.train_test(data)[0]
    (stream,) = run.model.job.streams
    assert len(stream.rows) + len(run.model.job.validation.labels) == len(train)
    brightest = stream.inputs[stream.rows].mean((1, 2)).argmax(1)
    np.testing.assert_array_equal(stream.labels, brightest)
    assert run.model.judge is jaxcv.recipes.judging.judge_for(train, run.model.preparation)


def test_an_unconditional_generator_trains_on_the_pool_too():
    learner = jaxcv.recipe("gan", validation=0).learner()
    data = jaxcv.load(blobs(9), unlabelled=blobs(30, seed=1))
    assert len(learner.job(Task(data, 0)).streams[0].rows) == 39
