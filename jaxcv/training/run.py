"""A run: one learner trained once, scored on held-out data, and kept in a folder."""

import dataclasses
import functools
import io
import json
import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaxcv import progress
from jaxcv.data import Data, Dataset, Images, load, train_test
from jaxcv.data.splits import pooled
from jaxcv.data.spreadsheets import csv_text
from jaxcv.errors import UserError
from jaxcv.metrics import Scores, describe_metrics, score
from jaxcv.report import embed, run_page
from jaxcv.training import checkpoints, exported
from jaxcv.training import folder as folders
from jaxcv.training.job import HISTORY
from jaxcv.training.learner import Inputs, Learner, Model, restore_preparation
from jaxcv.training.method_learner import MethodLearner, MethodModel
from jaxcv.training.programs import default_devices

RESULT = "result.json"
REPORT = "report.html"
SEEN = "seen.npy"


class Run:
    """A finished run. `learner` rebuilds its model; without one, the saved program predicts."""

    def __init__(self, folder: Path, learner: Callable[[], Learner] | None = None) -> None:
        self.folder = folder
        self.settings = folders.read_settings(folder, "run")
        if not (folder / RESULT).exists():
            raise UserError(f"{folder} has not finished training. Run its command again to resume.")
        self.result: dict[str, Any] = folders.read_json(folder / RESULT)
        self.classes: tuple[str, ...] = tuple(self.settings["classes"])
        self.metrics: dict[str, float] = self.result["metrics"]
        self._learner = learner

    @functools.cached_property
    def model(self) -> Model:
        source = self._learner() if self._learner else exported
        preparation = restore_preparation(self.settings["preprocessing"])
        return source.load(self.folder, self.classes, preparation)

    @property
    def history(self) -> list[dict[str, float]]:
        return [
            json.loads(line) for line in (self.folder / HISTORY).read_text("utf-8").splitlines()
        ]

    @property
    def seen(self) -> np.ndarray:
        """The hashes of the images that training or validation used."""
        return np.load(self.folder / SEEN)

    def predict(self, images: Inputs) -> np.ndarray:
        """Probabilities, with a column for each of `classes`."""
        return self.model.predict(images)

    def prediction_table(self, images: Images) -> str:
        """A CSV of each file's likeliest label and its probability."""
        rows = [
            (name, self.classes[shares.argmax()], round(float(shares.max()), 6))
            for name, shares in zip(images.names, self.predict(images), strict=True)
        ]
        return csv_text(["file", "label", "probability"], rows)

    def evaluate(self, data: Data) -> Scores:
        """Score on the data's test part, or on all of it, less any images that the run has seen."""
        dataset = load(data)
        dataset = dataset[dataset.parts == dataset.parts.max()]
        seen = np.isin(dataset.digests, self.seen)
        if seen.all():
            progress.note(
                "The run was trained on all of these images, so this is no held-out score."
            )
        elif seen.any():
            progress.note(f"Left out {seen.sum():,} images that the run was trained on.")
            dataset = dataset[~seen]
        return self.model.score(dataset.compact())

    def __repr__(self) -> str:
        return f"{describe_metrics(self.metrics)}\nReport: {self.folder / REPORT}"

    def _repr_html_(self) -> str:
        return embed((self.folder / REPORT).read_text("utf-8"))


def run(
    learner: Learner,
    dataset: Dataset,
    folder: Path,
    *,
    seed: int = 0,
    recipe: Mapping[str, Any] | None = None,
    init_from: Run | None = None,
    refit: bool = False,
    same_code: bool = False,
    reading_seconds: float = 0.0,
) -> Run:
    """Train, resume or return the run in `folder`. `recipe` is saved for rebuilding the learner."""
    started = time.perf_counter() - reading_seconds
    train, test = train_test(dataset)
    seen_before = np.zeros(0, np.uint64)
    if init_from is not None:
        learner, seen_before = _starting_from(init_from, learner, train), init_from.seen
        test = test[~np.isin(test.digests, seen_before)]
        if not len(test):
            raise UserError(f"{init_from.folder} was trained on all of this data's test images.")
    preparation = learner.preparation_for(train)
    if not (folder / RESULT).exists():
        dataset.images.prepared(preparation)
    loaded = time.perf_counter()
    settings = {
        "recipe": recipe,
        "seed": seed,
        "refit": refit,
        "data": dataset.fingerprint(),
        "classes": dataset.classes,
        "preprocessing": preparation.describe(),
        **learner.describe(train),
        "versions": folders.versions(),
    }
    traced = time.perf_counter()

    with folders.locked(folder, "run"):
        finished = (folder / RESULT).exists()
        if finished or _has_progress(folder):
            # A recipe holds none of the user's code, so its finished run stands after an upgrade.
            trusted = same_code or (finished and recipe is not None)
            saved = folders.read_settings(folder, "run")
            folders.require_same(folder, saved, settings, same_code=trusted)
        if finished:
            return Run(folder, lambda: learner)
        folders.write_settings(folder, "run", settings)

        model = learner.fit(train, seed, folder)
        probabilities = model.predict(test)
        scores = score(test.labels, probabilities, model.classes)
        seconds = {"load": loaded - started, "compile": 0, "train": 0} | model.seconds
        seconds["compile"] += traced - loaded
        kept, used = model, train
        if refit:
            used = pooled(dataset)
            kept = learner.fit(used, seed, folder / "refit")
            seconds["refit"] = sum(kept.seconds.values())
        result = {
            "metrics": scores.metrics,
            **scores.by_class(),
            "images": {"train": len(train), "test": len(test)},
            "parameters": model.parameter_count,
            "details": kept.details,
            "seconds": seconds,
            "versions": settings["versions"],
            "devices": [device.device_kind for device in default_devices()],
        }
        page = run_page(settings, result, scores, model.history, test, probabilities)
        _keep(folder, kept, np.union1d(seen_before, used.digests), export=recipe is None)
        folders.write_text(folder / HISTORY, "".join(map(folders.json_line, model.history)))
        folders.write_text(folder / REPORT, page)
        # The result marks the run as finished, so it comes last.
        folders.write_json(folder / RESULT, result)
        checkpoints.drop_steps(folder)
        shutil.rmtree(folder / "refit", ignore_errors=True)
    finished_run = Run(folder, lambda: learner)
    finished_run.model = kept
    return finished_run


def _has_progress(folder: Path) -> bool:
    """A run that failed before its first checkpoint has nothing to lose, and may be replaced."""
    unfinished = any(checkpoints.latest_step(place) for place in (folder, folder / "refit"))
    return unfinished or (folder / checkpoints.FOLDER / checkpoints.FINAL).exists()


def _keep(folder: Path, model: Model, seen: np.ndarray, *, export: bool) -> None:
    model.save(folder)
    if export and isinstance(model, MethodModel):
        model.export(folder)
    np.save(content := io.BytesIO(), seen)
    folders.write_bytes(folder / SEEN, content.getvalue())


def _starting_from(source: Run, learner: Learner, train: Dataset) -> Learner:
    """Take over a run's weights and preprocessing, and its head too if the classes are the same."""
    if not isinstance(learner, MethodLearner):
        raise UserError("Only a network can start from another run.")
    arrays = checkpoints.restore(source.folder, checkpoints.FINAL)[0]
    weights = {name: array for name, array in arrays.items() if name.startswith("variables/")}
    if not weights:
        raise UserError(f"{source.folder} holds no network to start from.")
    if source.classes != train.classes:
        weights = {name: array for name, array in weights.items() if "/head/" not in name}
    preparation = restore_preparation(source.settings["preprocessing"])
    return dataclasses.replace(
        learner, start_from=lambda: weights, prepare=lambda train: preparation
    )
