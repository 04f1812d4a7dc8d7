"""States on disk, as Orbax checkpoints of named host arrays that suit any number of devices."""

import shutil
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxcv.errors import UserError

Arrays = dict[str, np.ndarray]
FOLDER = "checkpoints"
FINAL = "final"
BLOCK = 1 << 18
# Orbax numbers its operations globally, so two threads would finish each other's.
_one_at_a_time = threading.Lock()


def to_arrays(tree: Any) -> Arrays:
    """A host copy of each leaf, named by its path, such as `variables/params/head/bias`."""
    return {
        _name(path): np.array(jax.random.key_data(leaf) if _is_key(leaf) else leaf)
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def from_arrays(template: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """A tree like `template`, which need only have shapes, filled from `arrays`."""

    def fill(path: Any, leaf: Any) -> Any:
        if not leaf.size:
            return np.zeros(leaf.shape, leaf.dtype)
        value: Any = arrays.get(_name(path))
        if value is not None and _is_key(leaf):
            value = jax.random.wrap_key_data(value, dtype=leaf.dtype)
        if value is None or value.shape != leaf.shape:
            raise UserError(
                f"The saved weights do not fit this model: they differ at {_name(path)}."
            )
        return value

    return jax.tree.map_with_path(fill, template)


def save(folder: Path, name: str, arrays: Arrays, notes: Mapping[str, Any]) -> None:
    """Write a checkpoint, which appears whole or not at all, and only then drop those before it."""
    import orbax.checkpoint as ocp

    path = (folder / FOLDER / name).resolve()
    # Orbax refuses empty arrays, and takes a slash in a name for a folder.
    stored = {key.replace("/", "|"): array for key, array in arrays.items() if array.size}
    content = ocp.args.Composite(arrays=ocp.args.PyTreeSave(stored), notes=ocp.args.JsonSave(notes))
    try:
        _require_room(folder, sum(array.nbytes for array in stored.values()))
        with _one_at_a_time:
            ocp.Checkpointer(ocp.CompositeCheckpointHandler()).save(path, content, force=True)
    except (OSError, ValueError) as error:
        for unfinished in path.parent.glob(f"{name}.*"):
            shutil.rmtree(unfinished, ignore_errors=True)
        reason = getattr(error, "strerror", None) or str(error).split(" [")[0]
        raise UserError(f"Cannot write {path}: {reason}. Earlier checkpoints are intact.") from None
    if name != FINAL:
        drop_steps(folder, keep=name)


def restore(folder: Path, name: str) -> tuple[Arrays, dict[str, Any]]:
    import orbax.checkpoint as ocp

    path = (folder / FOLDER / name).resolve()
    content = ocp.args.Composite(arrays=ocp.args.PyTreeRestore(), notes=ocp.args.JsonRestore())
    try:
        with _one_at_a_time:
            restored = ocp.Checkpointer(ocp.CompositeCheckpointHandler()).restore(path, content)
    except Exception as error:  # Orbax raises plain `Exception` for a damaged array.
        raise UserError(f"The checkpoint {path} is missing or damaged: {error}"[:400]) from None
    arrays = {key.replace("|", "/"): np.asarray(array) for key, array in restored["arrays"].items()}
    return arrays, restored["notes"]


def latest_step(folder: Path) -> str | None:
    steps = [path.name for path in (folder / FOLDER).glob("*") if path.name.isdigit()]
    return max(steps, key=int, default=None)


def drop_steps(folder: Path, *, keep: str = FINAL) -> None:
    for path in (folder / FOLDER).glob("*"):
        if path.name != keep:
            shutil.rmtree(path, ignore_errors=True)


def _require_room(folder: Path, size: int) -> None:
    """Meet a full disk or quota here, because Orbax prints dozens of tracebacks when it does."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as probe:
        for _ in range(size // BLOCK + 2):
            probe.write(bytes(BLOCK))


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/") or "state"


def _is_key(leaf: Any) -> bool:
    return hasattr(leaf, "dtype") and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
