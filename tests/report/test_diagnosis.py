import pytest

from jaxcv.report.diagnosis import diagnosis


@pytest.mark.parametrize(
    ("trained", "held", "images", "fault"),
    [
        (1.0, 0.85, 500, "overfitting"),
        (1.0, 0.85, 7, ""),
        (0.999, 0.992, 2000, ""),
        (0.6, 0.62, 500, "underfitting"),
        (0.8, 0.97, 500, ""),
    ],
)
def test_a_fault_is_named_only_where_the_curves_show_it(trained, held, images, fault):
    row = {"epoch": 1, "accuracy": trained, "val_accuracy": held, "loss": 1, "val_loss": 1}
    assert diagnosis([row], images).partition(":")[0].removeprefix("The curves show ") == fault


def test_a_rising_validation_loss_is_dated():
    history = [
        {"epoch": n, "accuracy": 1, "val_accuracy": 0.98, "loss": 1 / n, "val_loss": loss}
        for n, loss in enumerate([0.3, 0.1, 0.2], 1)
    ]
    assert "risen since epoch 2" in diagnosis(history, 2000)
