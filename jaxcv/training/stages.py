"""Learners that call the loop once for each of their stages."""

from typing import Any, NamedTuple

from jaxcv.errors import DivergedError
from jaxcv.training import checkpoints, loop
from jaxcv.training.checkpoints import Arrays
from jaxcv.training.job import Job
from jaxcv.training.method_learner import MethodLearner

FOLDER = "stages"


class Stage(NamedTuple):
    weights: Arrays
    """Named as in a checkpoint, so that the next job can start from them."""
    history: list[dict[str, float]]
    seconds: dict[str, float]


def fit_stage(learner: MethodLearner, job: Job) -> Stage:
    """Train, resume or read one stage. Its folder is its own, under the run's `FOLDER`."""
    folder = job.folder
    if folder and (folder / checkpoints.FOLDER / checkpoints.FINAL).exists():
        weights, notes = checkpoints.restore(folder, checkpoints.FINAL)
        return Stage(weights, **notes)
    outcome: Any = loop.fit(learner.programs, learner.plan, [job])[0]
    if isinstance(outcome, DivergedError):
        raise outcome
    weights = checkpoints.to_arrays({"variables": outcome.state.variables})
    notes = {"history": outcome.position.history, "seconds": outcome.position.seconds}
    if folder:
        checkpoints.save(folder, checkpoints.FINAL, weights, notes)
        checkpoints.drop_steps(folder)
    return Stage(weights, **notes)
