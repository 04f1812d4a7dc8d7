"""`Method`, `Learner`, the one loop, sharding and the run folder."""

from jaxcv.training.learner import Learner, Model, Task
from jaxcv.training.method import Batch, Examples, Method, Metrics, Predict, State
from jaxcv.training.method_learner import MethodLearner
from jaxcv.training.plan import Plan
from jaxcv.training.replicas import average_gradients
from jaxcv.training.run import Run

__all__ = [
    "Batch",
    "Examples",
    "Learner",
    "Method",
    "MethodLearner",
    "Metrics",
    "Model",
    "Plan",
    "Predict",
    "Run",
    "State",
    "Task",
    "average_gradients",
]
