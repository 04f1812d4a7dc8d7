"""Choosing a setting on validation data, afresh inside every training part."""

import contextlib
import dataclasses
import time
from collections.abc import Mapping, Sequence
from typing import Any

from jaxcv.data import Dataset, hide_labels, train_validation
from jaxcv.errors import DivergedError, UserError
from jaxcv.training import Learner, Model, Task
from jaxcv.training.folder import read_json, write_json

VALIDATION_SHARE = 0.2
MOST_VALIDATION_IMAGES = 10_000


@dataclasses.dataclass(frozen=True)
class Variant:
    """A learner, or several named candidates of which each fit takes the best."""

    candidates: Mapping[str, Learner]
    labels: int | None = None
    """All other labels are hidden first, so that tuning cannot reach them either."""

    def describe(self, train: Dataset) -> dict[str, Any]:
        train = hide_labels(train, self.labels, 0)
        described = {
            label: {
                "labels": self.labels,
                "preprocessing": learner.preparation_for(train).describe(),
                **learner.describe(train),
            }
            for label, learner in self.candidates.items()
        }
        if len(described) == 1:
            return next(iter(described.values()))
        code = "".join(each.pop("code") for each in described.values())
        return {"tuned": list(described), "candidates": described, "code": code}

    def capacity(self, train: Dataset) -> int:
        learners = self.candidates.values()
        return min(each.capacity(train) if hasattr(each, "capacity") else 1 for each in learners)

    def fit(self, tasks: Sequence[Task]) -> list[Model | DivergedError]:
        shown = [
            task._replace(train=hide_labels(task.train, self.labels, task.seed)) for task in tasks
        ]
        models = self._fit_best(shown)
        for task, model in zip(tasks, models, strict=True):
            if isinstance(model, Model):
                model.prepare_scoring(task.train)
        return models

    def _fit_best(self, tasks: Sequence[Task]) -> list[Model | DivergedError]:
        """Each candidate gets one fit on the same inner split. The winner gets all the data."""
        if len(self.candidates) == 1:
            return _fit(next(iter(self.candidates.values())), tasks)
        started = time.perf_counter()
        merits = {
            label: _merits(learner, number, tasks)
            for number, (label, learner) in enumerate(self.candidates.items())
        }
        seconds = (time.perf_counter() - started) / len(tasks)
        labels = list(merits)
        winners = [labels[row.index(max(row))] for row in zip(*merits.values(), strict=True)]
        models: dict[int, Model | DivergedError] = {}
        for label in dict.fromkeys(winners):
            won = [index for index, winner in enumerate(winners) if winner == label]
            for index, model in zip(
                won, _fit(self.candidates[label], [tasks[i] for i in won]), strict=True
            ):
                if isinstance(model, Model):
                    model.details["tuned"], model.seconds["tune"] = label, seconds
                models[index] = model
        return [models[index] for index in range(len(tasks))]


def _fit(learner: Learner, tasks: Sequence[Task]) -> list[Model | DivergedError]:
    if hasattr(learner, "fit_many"):
        return learner.fit_many(tasks)
    models: list[Model | DivergedError] = []
    for task in tasks:
        try:
            models.append(learner.fit(*task))
        except DivergedError as error:
            models.append(error)
    return models


def _merits(learner: Learner, number: int, tasks: Sequence[Task]) -> list[list[float]]:
    """Validation scores that sort best last. They are kept on disk."""
    trials, files = {}, []
    for task in tasks:
        assert task.folder is not None
        files.append(file := task.folder / f"candidate{number}.json")
        if not file.exists():
            train, held = train_validation(
                task.train, VALIDATION_SHARE, most=MOST_VALIDATION_IMAGES, seed=task.seed
            )
            if not len(held):
                raise UserError(f"{train.name} is too small to set validation images aside.")
            trials[file] = Task(train, task.seed, file.with_suffix("")), held
    models = _fit(learner, [trial for trial, _ in trials.values()]) if trials else []
    for (file, (_, held)), model in zip(trials.items(), models, strict=True):
        merit: list[float] = []
        with contextlib.suppress(DivergedError):
            if isinstance(model, Model):
                merit = model.merit(held)
        write_json(file, merit)
    return [read_json(file) for file in files]
