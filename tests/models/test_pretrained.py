import jax
import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import hf_hub_download
from PIL import Image
from sklearn.datasets import load_sample_image

import jaxcv
from jaxcv.models import PRETRAINED, pretrained
from tests.samples import class_folders

pytestmark = pytest.mark.hub


def weights_file(name):
    return hf_hub_download(PRETRAINED[name][1], "model.safetensors")


def pytorch_logits(name, images):
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    weights = {
        k: torch.tensor(v) for k, v in safetensors.numpy.load_file(weights_file(name)).items()
    }

    def conv(x, layer, stride=1):
        kernel = weights[f"{layer}.weight"]
        margin = 0 if layer.startswith("pre_logits") else kernel.shape[-1] // 2
        return functional.conv2d(x, kernel, weights.get(f"{layer}.bias"), stride, margin)

    def norm(x, layer):
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(weights[f"{layer}.{part}"] for part in parts))

    x = (images - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    x = torch.tensor(x, dtype=torch.float32).permute(0, 3, 1, 2)
    if name == "vgg16":
        for stage in ([0, 2], [5, 7], [10, 12, 14], [17, 19, 21], [24, 26, 28]):
            for index in stage:
                x = conv(x, f"features.{index}").relu()
            x = functional.max_pool2d(x, 2)
        x = conv(conv(x, "pre_logits.fc1").relu(), "pre_logits.fc2").relu().flatten(1)
        return functional.linear(x, weights["head.fc.weight"], weights["head.fc.bias"]).numpy()
    x = functional.max_pool2d(norm(conv(x, "conv1", 2), "bn1").relu(), 3, 2, 1)
    depths, convs = ((2, 2, 2, 2), 2) if name == "resnet18" else ((3, 4, 6, 3), 3)
    for stage, depth in enumerate(depths, 1):
        for index in range(depth):
            block, stride, y = f"layer{stage}.{index}", 1 + (stage > 1 and index == 0), x
            for k in range(1, convs + 1):
                y = conv(y, f"{block}.conv{k}", stride if k == convs - 1 else 1)
                y = norm(y, f"{block}.bn{k}")
                y = y.relu() if k < convs else y
            if f"{block}.downsample.0.weight" in weights:
                x = norm(conv(x, f"{block}.downsample.0", stride), f"{block}.downsample.1")
            x = (x + y).relu()
    return functional.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"]).numpy()


@pytest.mark.parametrize("name", PRETRAINED)
def test_outputs_match_pytorch(name):
    photo = Image.fromarray(load_sample_image("china.jpg")).resize((224, 224))
    images = np.asarray(photo, "f")[None] / 255
    expected = pytorch_logits(name, images)
    model, variables = pretrained(name)
    ours = jax.jit(lambda variables, x: model.apply(variables, x, train=False))(variables, images)
    np.testing.assert_allclose(ours, expected, atol=1e-3)


def test_a_wrong_local_file_is_named(tmp_path):
    with pytest.raises(jaxcv.UserError, match="does not hold the weights of resnet50"):
        pretrained("resnet50", weights_file("resnet18"))
    (tmp_path / "x.pth").write_bytes(b"PK not safetensors")
    with pytest.raises(jaxcv.UserError, match=r"as a \.safetensors file"):
        pretrained("resnet18", tmp_path / "x.pth")


def test_fine_tuning_starts_from_a_local_file_with_a_new_head(tmp_path):
    train = jaxcv.load(class_folders(tmp_path, 3))
    settings = {"weights": weights_file("resnet18"), "size": 32, "epochs": 1, "validation": 0}
    state = jaxcv.recipe("resnet18", **settings).learner().fit(train, 0).state
    start = pretrained("resnet18")[1]["params"]["Conv_7"]["kernel"]
    assert 0 < np.abs(state.variables["params"]["Conv_7"]["kernel"] - start).max() < 1e-3
    assert state.variables["params"]["head"]["kernel"].shape == (512, 3)


def test_features_are_the_same_alone_and_joined(tmp_path):
    dataset = jaxcv.load(class_folders(tmp_path, 2))
    joined = dataset.inputs(jaxcv.features.Features("correlogram+resnet18"))
    alone = dataset[4].compact().inputs(jaxcv.features.Features("resnet18"))
    assert joined.shape == (6, 1024 + 64 + 128 + 256 + 512)
    np.testing.assert_allclose(joined[4, 1024:], alone[0], atol=1e-4)
