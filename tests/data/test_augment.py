import jax
import numpy as np
import pytest
from scipy import ndimage

import jaxcv
from jaxcv.data import Augment
from jaxcv.data.augment import _sample

KEY = jax.random.key(0)


def affine_maps(augment, height=41, width=61):
    """Each image's map from output to source pixels, read off images of their own coordinates."""
    coordinates = np.stack(np.mgrid[:height, :width], -1).astype("f")
    warped = np.asarray(jax.jit(augment)(KEY, np.tile(coordinates, (400, 1, 1, 1))))
    y, x = height // 2, width // 2
    centre = warped[:, y, x]
    matrices = np.stack([warped[:, y + 1, x] - centre, warped[:, y, x + 1] - centre], -1)
    return matrices, centre - (y, x)


def assert_spans(values, low, high):
    assert (values.min(), values.max()) == pytest.approx((low, high), abs=0.03 * (high - low))


def test_rotation():
    matrices, shifts = affine_maps(Augment(rotation=30))
    np.testing.assert_allclose(matrices @ matrices.swapaxes(1, 2) - np.eye(2), 0, atol=1e-4)
    assert_spans(np.degrees(np.arctan2(matrices[:, 0, 1], matrices[:, 0, 0])), -30, 30)
    np.testing.assert_allclose(shifts, 0, atol=1e-4)


def test_shear_shift_and_zoom():
    assert_spans(np.degrees(np.arctan(affine_maps(Augment(shear=20))[0][:, 1, 0])), -20, 20)
    shifts = affine_maps(Augment(shift=0.2))[1]
    assert_spans(shifts[:, 0] / 41, -0.2, 0.2)
    assert_spans(shifts[:, 1] / 61, -0.2, 0.2)
    assert_spans(affine_maps(Augment(zoom=0.25))[0][:, 0, 0], 0.8, 1.25)


def test_a_crop_stays_inside_the_image():
    matrices, shifts = affine_maps(Augment(crop=0.4))
    assert_spans(matrices[:, 1, 1], 0.6, 1)
    assert (abs(shifts[:, 1]) + matrices[:, 1, 1] * 61 / 2 <= 61 / 2 + 1e-3).all()
    assert abs(shifts[:, 1]).max() > 8


def test_flip_contrast_and_brightness():
    images = np.tile(np.array([0.4, 0.6], "f")[:, None], (400, 1, 1, 1))
    assert (Augment(flip=True)(KEY, images)[:, 0, 0, 0] > 0.5).mean() == pytest.approx(
        0.5, abs=0.08
    )
    assert_spans(np.ptp(np.asarray(Augment(contrast=0.5)(KEY, images)), axis=2), 0.1, 0.3)
    assert_spans(Augment(brightness=0.2)(KEY, images).mean(2), 0.3, 0.7)
    assert Augment()(KEY, images) is images


def test_sampling_matches_scipy():
    rng = np.random.default_rng(0)
    image, places = rng.random((5, 7), "f"), rng.uniform(-2, 8, (2, 5, 7)).astype("f")
    expected = ndimage.map_coordinates(image, places, order=1, mode="nearest")
    ours = _sample(image[None, ..., None], *places[:, None])
    np.testing.assert_allclose(ours[0, ..., 0], expected, atol=1e-5)


def test_impossible_amounts_are_refused():
    with pytest.raises(jaxcv.UserError, match="shift must be between 0 and 1"):
        Augment(shift=4)


def test_cutout_greys_one_box_anywhere():
    grey = np.asarray(Augment(cutout=0.25)(KEY, np.ones((400, 16, 32, 1), "f")))[..., 0] == 0.5
    rows, columns = grey.any(2), grey.any(1)
    np.testing.assert_array_equal(grey, rows[:, :, None] & columns[:, None])
    assert (rows.sum(1).max(), columns.sum(1).max()) == (4, 8)
    assert grey.any(0).all()


@pytest.mark.parametrize("seed", range(4))
def test_masks_and_boxes_move_with_their_image(seed):
    augment = Augment(flip=True, rotation=30, shear=10, shift=0.1, crop=0.2, zoom=0.2)
    key, masks = jax.random.key(seed), np.zeros((6, 60, 80), np.int32)
    masks[:, 22:36, 25:45] = 1
    images = np.asarray(augment(key, masks[..., None].astype(np.float32)))[..., 0]
    moved = np.asarray(augment.masks(key, masks, outside=9))
    assert set(np.unique(moved)) == {0, 1, 9}
    assert np.abs(images - (moved == 1)).max() < 0.76
    boxes = augment.boxes(key, np.tile([[25.0, 22, 45, 36], [5, 5, 5, 9]], (6, 1, 1)), 60, 80)
    for (box, empty), mask in zip(boxes, moved, strict=True):
        rows, columns = np.nonzero(mask == 1)
        tight = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        np.testing.assert_allclose(box, tight, atol=1.5)
        assert not empty.any()


def test_pasting_takes_a_box_from_the_previous_image():
    images = np.broadcast_to(np.arange(5.0)[:, None, None, None] / 4, (5, 20, 20, 1))
    pasted = np.asarray(Augment(paste=0.4)(jax.random.key(0), images))
    for index, image in enumerate(pasted):
        assert set(np.unique(image)) == {index / 4, (index - 1) % 5 / 4}
        assert 16 <= (image != index / 4).sum() <= 64
