import jax
import jax.numpy as jnp
import numpy as np

import jaxcv
from jaxcv.nn import conv
from jaxcv.nn.sharing import sharing_convolutions
from jaxcv.training import Examples

KEY = jax.random.key(0)
IMAGES, KERNEL = jax.random.normal(KEY, (2, 5, 5, 2)), jax.random.normal(KEY, (3, 3, 2, 2))


def convolutions(function, *arguments):
    return str(jax.make_jaxpr(function)(*arguments)).count("jaxcv_conv")


def test_only_true_repeats_are_shared():
    def network(images, kernel, slope, seed):
        noise = jax.random.normal(jax.random.key(seed), images.shape)
        return conv(jax.nn.leaky_relu(conv(images + noise, kernel), slope), kernel)

    def program(images, kernel):
        twice = [network(images, kernel, 0.1, 0) for _ in range(2)]
        others = network(images, kernel, 0.2, 0), network(images, kernel, 0.1, 1)
        return twice, others, conv(images, kernel, strides=2), conv(images, kernel)

    shared = sharing_convolutions(program)
    assert convolutions(program, IMAGES, KERNEL) == 10
    assert convolutions(shared, IMAGES, KERNEL) == 7
    results = (jax.tree.leaves(jax.jit(each)(IMAGES, KERNEL)) for each in (shared, program))
    for got, wanted in zip(*results, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-4)


def test_a_dcgan_step_runs_its_generator_forwards_once():
    method = jaxcv.recipe("dcgan").learner().method
    batch = {"labelled": Examples(jnp.zeros((2, 32, 32, 3)), jnp.zeros(2, int), 1)}
    state = jax.eval_shape(method.init, KEY, batch, 1)
    jaxpr = jax.make_jaxpr(method.step)(state, KEY, batch).jaxpr
    forward = [
        equation
        for equation in jaxpr.eqns
        if equation.params.get("form") == "image_gradient"
        and "ConvGenerator" in str(equation.source_info.name_stack)
    ]
    assert len(forward) == 3
