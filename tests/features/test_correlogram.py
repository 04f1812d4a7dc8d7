import csv
import hashlib
import io
import itertools

import jax
import numpy as np
import pytest

import jaxcv
from jaxcv.features import Features, correlogram, huang_correlogram
from jaxcv.features.correlogram import _count, hsv_bins
from tests.samples import class_folders, picture, write


def patchy(seed, height, width):
    rng = np.random.default_rng(seed)
    return rng.integers(0, 256, (5, 3), np.uint8)[
        rng.choice(5, (height, width), p=[0.6] + [0.1] * 4)
    ]


def naive_pairs(bins, count, distance):
    """For each bin, the ordered pairs at that distance that match, and all in the image."""
    padded = np.pad(bins, distance, constant_values=-1)
    matching, possible = np.zeros((2, count), int)
    for down, across in itertools.product(range(2 * distance + 1), repeat=2):
        if max(abs(down - distance), abs(across - distance)) == distance:
            other = padded[down:, across:][: bins.shape[0], : bins.shape[1]]
            matching += np.bincount(bins[other == bins], minlength=count)
            possible += np.bincount(bins[other >= 0], minlength=count)
    return matching, possible


def test_all_colours_fall_in_lires_bins():
    colours = np.arange(1 << 24, dtype=np.int32)
    table = jax.jit(lambda c: hsv_bins(c >> 16, c >> 8 & 255, c & 255).astype("B"))(colours)
    digest = "6ba53af311d489537e4126f518227ebc7f5823730b54b6e090110da92e30c613"
    assert hashlib.sha256(np.asarray(table).tobytes()).hexdigest() == digest


@pytest.mark.parametrize("size", [(1, 1), (3, 2), (1, 200), (64, 64), (65, 67), (130, 400)])
def test_both_forms_match_a_naive_count(size):
    image = patchy(size[0], *size)
    bins = np.asarray(hsv_bins(*image.astype(np.int32).transpose(2, 0, 1)))
    pixels = np.maximum(np.bincount(bins.ravel(), minlength=256), 1)
    weka = [16 * naive_pairs(bins, 256, d)[0] // (8 * d * pixels) for d in (1, 2, 3, 4)]
    np.testing.assert_array_equal(correlogram(image), np.transpose(weka).ravel())

    bins = (image // 64).astype(int) @ [16, 4, 1]
    pairs = np.array([naive_pairs(bins, 64, d) for d in (2, 7)])
    huang = pairs[:, 0] / np.maximum(pairs[:, 1], 1)
    np.testing.assert_allclose(huang_correlogram(image, (2, 7)), huang.T.ravel(), rtol=1e-6)


def test_flat_images_of_any_size():
    assert correlogram(np.full((32, 32, 3), (40, 160, 60), "B"))[360:364].tolist() == [
        15,
        14,
        13,
        13,
    ]
    # WEKA's counter overflows here, and gives 15, 15, 10, 8.
    assert correlogram(np.zeros((1024, 1024, 3), "B"))[:4].tolist() == [15] * 4
    assert huang_correlogram(np.zeros((9, 9, 3), "B"), (2, 7))[:2].tolist() == [1, 1]


def test_new_sizes_compile_nothing():
    correlogram(patchy(0, 9, 9)), correlogram(patchy(0, 200, 200))
    before = _count._cache_size()
    for size in [(10, 11), (77, 300), (500, 333)]:
        correlogram(patchy(0, *size))
    assert _count._cache_size() == before


def test_grey_palette_and_rgba_files_equal_their_rgb_form(tmp_path):
    grey = picture((120, 120, 120), 0).convert("L")
    for mode in ("L", "P", "RGB", "RGBA"):
        write(tmp_path / f"{mode}.png", grey.convert(mode))
    features = jaxcv.data.find_images([tmp_path]).prepared(Features())
    assert (features == correlogram(np.asarray(grey.convert("RGB")))).all()


def test_wekas_own_vectors(real_data):
    folder = real_data.parent / "correlogram-reference"
    _, *rows = csv.reader((folder / "acc_reference.csv").read_text().splitlines())
    expected = {name: np.array(values, float) for name, *values in rows}
    # WEKA reads one channel as red alone, which jaxcv does not copy.
    expected["grey_one_channel_64x64.png"] = expected["grey_as_rgb_64x64.png"]
    images = jaxcv.data.find_images([folder / name for name in expected])
    np.testing.assert_array_equal(images.prepared(Features()), list(expected.values()))


def test_scipy_reads_the_arff_back(tmp_path):
    from scipy.io import arff

    dataset = jaxcv.load(class_folders(tmp_path, 2, {"leaf spot": (9, 99, 9), "a,b": (99, 9, 9)}))
    features = dataset.inputs(Features("huang:1:2"))
    jaxcv.features.write_features_arff(text := io.StringIO(), dataset, features)
    rows = arff.loadarff(io.StringIO(text.getvalue().replace("'", '"')))[0].tolist()
    np.testing.assert_array_equal(np.array([row[:-1] for row in rows], "f"), features)
    assert [row[-1] for row in rows] == [b"a,b", b"a,b", b"leaf spot", b"leaf spot"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("corelogram", "Did you mean 'correlogram'"), ("huang:0", "above 0"), ("huang:99", "1 to 32")],
)
def test_bad_names(name, message, digits):
    with pytest.raises(jaxcv.UserError, match=message):
        digits[:2].compact().inputs(Features(name))
