"""What a classifier's learning curves say, in a sentence."""

import math
from collections.abc import Mapping, Sequence

LEAST_GAP = 0.03
LOSS_RISE = 1.25
GOOD_FIT = 0.9


def diagnosis(history: Sequence[Mapping[str, float]], validation_images: int) -> str:
    """Empty unless the curves show a fault. A gap must exceed two of its standard errors."""
    if not history or "accuracy" not in (last := history[-1]):
        return ""
    trained, held = last["accuracy"], last.get("val_accuracy")
    if held is not None:
        # Laplace's estimate, so that a few images that are all right or wrong prove little.
        share = (held * validation_images + 1) / (validation_images + 2)
        error = math.sqrt(share * (1 - share) / max(validation_images, 1))
        best = min(history, key=lambda row: row["val_loss"])
        worsened = last["val_loss"] > LOSS_RISE * best["val_loss"] and last["loss"] < best["loss"]
        if trained - held > 2 * error + (0 if worsened else LEAST_GAP):
            rise = f", and validation loss has risen since epoch {best['epoch']}" * worsened
            return (
                f"The curves show overfitting: accuracy is {trained:.1%} in training but {held:.1%}"
                f" in validation{rise}. Try more augmentation, dropout or data."
            )
    # Dropout and augmentation lower the training figure alone, so without validation it is mute.
    if held is not None and max(trained, held) < GOOD_FIT:
        return (
            f"The curves show underfitting: accuracy is only {trained:.1%} even in training. Try"
            " more epochs or a wider network, unless many labels are wrong."
        )
    return ""
