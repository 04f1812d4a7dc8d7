import csv
import json
import subprocess
import sys

import pytest

from jaxcv.cli import main
from jaxcv.nn import ACTIVATIONS
from jaxcv.recipes import RECIPES
from tests.samples import COLOURS, class_folders, picture, write


@pytest.fixture
def command(capsys):
    def run(*words):
        main([str(word) for word in words])
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return class_folders(tmp_path_factory.mktemp("photos"), 15)


@pytest.fixture(scope="module")
def run(tmp_path_factory, photos):
    folder = tmp_path_factory.mktemp("run")
    main(["train", "--epochs", "6", str(photos), "--out", str(folder), "--batch-size", "8"])
    return folder


def test_help_imports_nothing_heavy():
    check = "assert not {'jax', 'numpy', 'PIL'} & set(sys.modules)"
    script = f"import sys, jaxcv.cli; jaxcv.cli.main(['--help']); {check}"
    assert "compare" in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_list(command):
    assert {*RECIPES, *ACTIVATIONS, "correlogram"} <= set(command("list").split())


def test_help_shows_the_settings_of_the_named_model(command, capsys):
    with pytest.raises(SystemExit):
        command("train", "--model", "mlp", "--help")
    assert "--position" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["train", "compare"])
def test_a_misspelt_flag_is_named(command, capsys, name):
    with pytest.raises(SystemExit):
        command(name, "digits", "--out", "x", "--epocks", 3)
    assert "--epocks" in capsys.readouterr().err


def test_evaluate_gives_the_runs_own_score(command, run, photos):
    saved = json.loads((run / "result.json").read_text())["metrics"]
    scores = json.loads(command("evaluate", run, photos, "--json"))
    assert scores["accuracy"] == saved["accuracy"] == 1
    assert scores["examples"] == 9
    assert "specificity" in command("evaluate", run, photos)


def test_predict_files_and_folders(command, run, tmp_path):
    one = write(tmp_path / "one, two.png", picture(COLOURS["red"], 0, (90, 70)))
    other = write(tmp_path / "more/deep/other.png", picture(COLOURS["blue"], 1))
    text = command("predict", run, one, tmp_path / "more", "--out", tmp_path / "out")
    header, *rows = csv.reader(text.splitlines())
    assert header == ["file", "label", "probability"]
    assert [row[:2] for row in rows] == [[str(one), "red"], [str(other), "blue"]]
    assert all(1 / 3 < float(row[2]) <= 1 for row in rows)
    assert (tmp_path / "out/predictions.csv").read_text() == text


def test_features(command, photos):
    header, *rows = csv.reader(command("features", photos).splitlines())
    assert header == ["file", "label", *(f"f{index}" for index in range(1024))]
    assert rows[0][:2] == ["blue/0.png", "blue"]
    assert 0 < max(map(int, rows[0][2:])) <= 15
    arff = command("features", photos, "--format", "arff", "--features", "pixels:2", "correlogram")
    assert arff.count("@attribute") == 12 + 1024 + 1


def test_compare(command, photos, tmp_path):
    printed = command(
        *("compare", photos, "--out", tmp_path, "--folds", 3, "--features", "pixels:2"),
        *("--models", "mlp", "rbf-svm", "--activations", "relu", "tanh", "--epochs", 5),
        *("--vary", "hidden=4", "--tune", "c=1,10", "--baseline", "rbf-svm"),
    )
    rows = list(csv.DictReader((tmp_path / "summary.csv").read_text().splitlines()))
    assert {row["variant"] for row in rows} == {"mlp relu hidden=4", "mlp tanh hidden=4", "rbf-svm"}
    assert "Nadeau" in printed


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("trian digits", "Did you mean 'train'"),
        ("train /no/such --out {out}", "does not exist"),
        ("train {empty} --out {out}", "no images"),
        ("train {photos}/red --out {out}", "not in class folders"),
        ("train {photos}/red/0.png --out {out}", "not a folder"),
        ("train {photos} --out {out} --model lenet", "Did you mean 'lenet5'"),
        ("train {photos} --out {out} --activation gleu", "Did you mean 'gelu'"),
        ("train {photos} --out {out} --batch-size 0", "at least 1"),
        ("train {photos} --out {out} --groups nope.csv", "does not exist"),
        ("train {photos} --out {run} --epochs 2 --batch-size 8", "epochs: was 6, now 2"),
        ("evaluate {empty} {photos}", "is not a run"),
        ("predict {run} /no/such.png", "does not exist"),
        ("compare {photos} --out {out} --vary dropout", "SETTING=A,B"),
        ("compare {photos} --out {out} --vary dropout=a,b", "takes numbers"),
        ("compare {photos} --out {out} --vary drop=0,0.5", "Did you mean 'dropout'"),
        ("compare {photos} --out {out} --folds 99", "not 99"),
    ],
)
def test_mistakes_get_a_short_message_and_write_nothing(
    command, run, photos, tmp_path, words, message
):
    places = {"out": tmp_path / "out", "empty": tmp_path, "photos": photos, "run": run}
    with pytest.raises(SystemExit, match=message) as stopped:
        command(*words.format(**places).split())
    assert len(stopped.value.code.splitlines()) <= 4
    assert not (tmp_path / "out").exists()
