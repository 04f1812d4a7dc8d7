import numpy as np
import pytest
from PIL import Image

import jaxcv
from jaxcv.data import ArrayImages, Resize, SizeRange, find_images
from jaxcv.data.decoding import decode, read_header
from tests.samples import class_folders, encoded, picture, write


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF"])
def test_exif_orientation_is_applied(kind):
    upright = np.zeros((64, 32, 3), np.uint8)
    upright[:32, :16] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    content = encoded(Image.fromarray(np.rot90(upright)), kind, exif=exif.tobytes())
    assert read_header(content)[:2] == (64, 32)
    assert np.abs(np.asarray(decode(content), float) - upright).mean() < 4


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_are_scaled_not_clipped(kind):
    deep = Image.fromarray(np.array([[0, 257 * 100, 65535]], np.uint16))
    assert np.asarray(decode(encoded(deep, kind))).tolist() == [[0, 100, 255]]


def test_every_mode_mixes_in_one_folder(tmp_path):
    grey = Image.new("RGB", (12, 12), (102, 102, 102))
    for mode, kind in [
        ("RGB", "BMP"),
        ("CMYK", "JPEG"),
        ("P", "GIF"),
        ("L", "PNG"),
        ("RGBA", "PNG"),
        ("RGB", "HEIF"),
    ]:
        write(tmp_path / f"{mode}.{kind.lower()}", encoded(grey.convert(mode), kind))
    pixels = find_images([tmp_path]).prepared(Resize(8, 8, 3))
    assert pixels.shape == (6, 8, 8, 3)
    np.testing.assert_allclose(pixels, 102, atol=2)


def test_hidden_colours_do_not_show():
    palette = Image.new("RGB", (2, 2), "red").convert("P")
    for content in (
        encoded(Image.new("RGBA", (2, 2), (255, 0, 0, 0))),
        encoded(Image.new("LA", (2, 2), (7, 0))),
        encoded(palette, transparency=palette.getpixel((0, 0))),
    ):
        assert (np.asarray(decode(content)) == 255).all()
    assert (ArrayImages(np.zeros((1, 5, 5, 4), np.uint8)).pixels == 255).all()


@pytest.mark.parametrize("suffix", ["png", "jpeg"])
def test_reduction_is_antialiased(tmp_path, suffix):
    stripes = np.tile(np.arange(600) % 3 == 0, (600, 1)).astype(np.uint8) * 255
    path = write(tmp_path / f"stripes.{suffix}", encoded(Image.fromarray(stripes), suffix))
    np.testing.assert_allclose(find_images([path]).prepared(Resize(20, 20, 1)), 85, atol=6)


@pytest.mark.parametrize(
    ("size", "limits", "expected"),
    [
        ((28, 28), SizeRange(16, 64), (28, 28)),
        ((400, 100), SizeRange(16, 64), (32, 128)),
        ((8, 8), SizeRange(28, 32), (28, 28)),
        ((90, 30), SizeRange(48, 48), (48, 48)),
    ],
)
def test_the_size_follows_the_training_images(size, limits, expected):
    dataset = jaxcv.from_arrays(np.zeros((2, size[1], size[0]), np.uint8), [0, 1])
    assert limits(dataset) == Resize(*expected, 1)


def test_all_unreadable_images_are_named_and_none_is_dropped_unasked(tmp_path, capsys):
    class_folders(tmp_path, 3)
    jpeg = encoded(picture((9, 9, 9), 0, (200, 200)), "JPEG")
    broken = {"cut.jpg": jpeg[: len(jpeg) // 2], "empty.png": b"", "camera.CR2": b"raw data"}
    for name, content in broken.items():
        write(tmp_path / "red" / name, content)
    with pytest.raises(jaxcv.UserError) as raised:
        jaxcv.load(tmp_path)
    assert all(f"red/{name}" in str(raised.value) for name in broken)
    assert len(jaxcv.load(tmp_path, skip_unreadable=True)) == 9
    assert "Skipped 3 unreadable" in capsys.readouterr().err


def test_a_truncated_image_with_a_good_header_stops_before_training(tmp_path):
    class_folders(tmp_path / "data", 3)
    write(tmp_path / "data/red/cut.png", encoded(picture((9, 9, 9), 0, (99, 99)))[:2000])
    with pytest.raises(jaxcv.UserError, match=r"red/cut\.png"):
        jaxcv.train("lenet5", tmp_path / "data", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
