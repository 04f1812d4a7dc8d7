"""Each experiment file, and the README's example, run at a small size."""

import json
import re
import runpy
from pathlib import Path

import pytest

import jaxcv
from tests.samples import class_folders

ROOT = Path(__file__).parent.parent


def main(name):
    return runpy.run_path(str(ROOT / "experiments" / f"{name}.py"))["main"]


def test_digit_cnn(tmp_path):
    main("digit_cnn")(epochs=6, out=tmp_path)
    assert jaxcv.load_run(tmp_path).metrics["accuracy"] > 0.85


def test_lenet_alexnet_vgg(tmp_path):
    main("lenet_alexnet_vgg")(epochs=1, seeds=1, width=0.05, out=tmp_path)
    assert set(jaxcv.Study(tmp_path).summary["variant"]) == {"lenet5", "alexnet", "vgg16"}


def test_lenet_activations(tmp_path):
    main("lenet_activations")(
        activations=("tanh",), rates=(1e-7, 0.01), epochs=3, seeds=1, out=tmp_path
    )
    assert jaxcv.Study(tmp_path).results["tuned"].tolist() == ["learning-rate=0.01"]


def test_pmap_replicas(tmp_path, four_devices, capsys):
    main("pmap_replicas")(steps=60, out=tmp_path)
    assert json.loads((tmp_path / "metrics.json").read_text())["accuracy"] > 0.9
    assert "on 4 devices" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:n_components")
def test_plant_disease(tmp_path, monkeypatch):
    experiment = main("plant_disease")
    monkeypatch.setitem(experiment.__globals__, "ACTIVATIONS", ("softsign",))
    experiment(data=str(class_folders(tmp_path / "data", 12)), folds=2, out=tmp_path / "out")
    tables = (tmp_path / "out/paper-tables.md").read_text()
    assert len(re.findall(r"\| +1\.0000 \|$|\| +0\.\d{4} \|$", tables, re.M)) == 13 + 2
    assert re.search(r"softsign \(hidden\) +(\| +1\.0000 ){6}", tables)


def test_the_readmes_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    exec(example.replace("epochs=20", "epochs=2"), scope := {"__name__": "readme"})
    assert scope["study"].summary["runs"].tolist() == [5, 5]
