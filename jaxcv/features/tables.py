"""Features as CSV, or as ARFF for WEKA."""

from collections.abc import Iterator
from typing import TextIO

import numpy as np

from jaxcv.data import Dataset
from jaxcv.data.spreadsheets import write_csv


def write_features_csv(stream: TextIO, dataset: Dataset, features: np.ndarray) -> None:
    header = ["file", "label", *(f"f{index}" for index in range(features.shape[1]))]
    rows = zip(dataset.files, dataset.labels, _numbers(features), strict=True)
    write_csv(stream, header, ([file, dataset.classes[label], *row] for file, label, row in rows))


def write_features_arff(stream: TextIO, dataset: Dataset, features: np.ndarray) -> None:
    """The label comes last, where WEKA looks for it. File names would stop its classifiers."""
    classes = [_quoted(name) for name in dataset.classes]
    stream.write(f"@relation {_quoted(dataset.name)}\n\n")
    stream.writelines(f"@attribute f{index} numeric\n" for index in range(features.shape[1]))
    stream.write(f"@attribute label {{{','.join(classes)}}}\n\n@data\n")
    for label, row in zip(dataset.labels, _numbers(features), strict=True):
        stream.write(f"{','.join(map(str, row))},{classes[label]}\n")


def _numbers(features: np.ndarray) -> Iterator[list[object]]:
    """Whole numbers as such, and others with the fewest digits that give back the same float32."""
    whole = np.array_equal(features, np.rint(features))
    return (row.astype(int).tolist() if whole else list(row) for row in features)


def _quoted(text: str) -> str:
    escapes = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t", "%": "\\%"}
    return f"'{text.translate(str.maketrans(escapes))}'"
