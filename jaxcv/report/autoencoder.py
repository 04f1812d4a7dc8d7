"""The part of a run's report that is about a sparse autoencoder and its sparse codes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxcv.data import Dataset
from jaxcv.report import charts
from jaxcv.report.generator import over_under
from jaxcv.report.page import Picture, Section, thumbnail
from jaxcv.report.samples import Samples

FILTERS_SHOWN = 80
QUERIES_SHOWN, ATOMS_SHOWN = 6, 5


def autoencoder_sections(
    filters: np.ndarray,
    images: np.ndarray,
    rebuilt: np.ndarray,
    means: Mapping[str, Sequence[np.ndarray]],
) -> list[Section]:
    """`means` has, for each moment of training, each layer's mean activations."""
    filters = filters[:FILTERS_SHOWN]
    reach = np.abs(filters).max((1, 2, 3), keepdims=True) + 1e-12
    sheet = Samples(np.rint(127.5 + 127.5 * filters / reach).astype(np.uint8), columns=16)
    text = "Under each held-out image is its reconstruction through all layers, after pretraining."
    return [
        Section(
            "Filters",
            f"The first layer's first {len(filters)} units after pretraining. Grey is zero.",
            [sheet.picture("Filters")],
        ),
        over_under("Reconstructions", text, images, np.rint(255 * rebuilt).astype(np.uint8)),
        Section(
            "Mean activations",
            "Each unit's mean over held-out images. Fine-tuning has no sparsity penalty.",
            [_histograms(means)],
        ),
    ]


def explanation_section(queries: Dataset, atoms: Dataset, codes: Any) -> Section:
    """`codes` is a sparse array of [queries, atoms]."""

    def picture(dataset: Dataset, index: int, role: str) -> Picture:
        row, label = dataset.rows[index], dataset.classes[dataset.labels[index]]
        caption = [f"{role}: {label}", dataset.images.names[row]]
        return thumbnail(dataset.images.read(row, side=64), caption)

    rows = []
    for index in range(min(len(queries), QUERIES_SHOWN)):
        code = codes[[index]].toarray()[0]
        largest = [atom for atom in np.argsort(-code)[:ATOMS_SHOWN] if code[atom] > 0]
        used = [picture(atoms, atom, f"{code[atom]:.3f}") for atom in largest]
        rows.append([picture(queries, index, "Query"), *used])
    text = "Each held-out query, then the training images with its largest coefficients."
    return Section("What explains a query", text, galleries=rows)


def _histograms(means: Mapping[str, Sequence[np.ndarray]]) -> Picture:
    depth = len(next(iter(means.values())))
    with charts.drawing("Mean activations", min(4.2 * depth, 10), 2.6) as chart:
        for layer, axes in enumerate(chart.figure.subplots(1, depth, squeeze=False)[0]):
            edges = np.linspace(0, 1.1 * max(each[layer].max() for each in means.values()), 61)
            for (name, each), colour in zip(
                means.items(), (charts.BLUE, charts.ORANGE), strict=False
            ):
                axes.stairs(np.histogram(each[layer], edges)[0], edges, color=colour, label=name)
            axes.set(title=f"layer {layer + 1}", xlabel="mean activation", ylabel="units")
            axes.legend()
    return chart.picture
