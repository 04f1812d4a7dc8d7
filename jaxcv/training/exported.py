"""Prediction from a saved program, for runs of modules that only their author can import."""

import dataclasses
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxcv.data import Preparation
from jaxcv.errors import UserError
from jaxcv.training import checkpoints
from jaxcv.training.folder import write_bytes
from jaxcv.training.learner import Model
from jaxcv.training.method import State
from jaxcv.training.programs import Programs, in_batches
from jaxcv.training.streams import as_floats

FILE = "predict.jaxexport"
# Fixed, because users' modules often call `len` on their input.
BATCH = 16


def save(folder: Path, programs: Programs, state: State, example: jax.ShapeDtypeStruct) -> None:
    def predict(arrays: checkpoints.Arrays, inputs: jax.Array) -> jax.Array:
        return programs.method.predict(checkpoints.from_arrays(state, arrays), as_floats(inputs))

    arrays = {name: array for name, array in checkpoints.to_arrays(state).items() if array.size}
    inputs = jax.ShapeDtypeStruct((BATCH, *example.shape[1:]), example.dtype)
    program = jax.export.export(jax.jit(predict), platforms=("cpu", "cuda", "tpu"))(arrays, inputs)
    write_bytes(folder / FILE, bytes(program.serialize()))


def load(folder: Path, classes: tuple[str, ...], preparation: Preparation) -> Model:
    if not (folder / FILE).exists():
        raise UserError(f"{folder} holds your own model. Open it with load_run(folder, model).")
    call = jax.jit(jax.export.deserialize(bytearray((folder / FILE).read_bytes())).call)
    arrays = jax.device_put(checkpoints.restore(folder, checkpoints.FINAL)[0])
    return ExportedModel(call, arrays, classes=classes, preparation=preparation)


@dataclasses.dataclass(eq=False, repr=False)
class ExportedModel(Model):
    call: Any
    arrays: checkpoints.Arrays

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        return in_batches(lambda batch: self.call(self.arrays, batch), inputs, BATCH)
