from pathlib import Path

from jaxcv.data.outputs import output_paths


def test_outputs_keep_their_folders_stay_inside_and_never_collide():
    names = ["in/a/x.jpg", "in/a/X.png", "in/a/x-2.bmp", "in/b/x.jpg", "x.tif", "z.zip/../../x.gif"]
    paths = output_paths(["in", "x.tif", "z.zip"], names, Path("out"))
    assert [path.relative_to("out").as_posix() for path in paths] == [
        "a/x.png", "a/X-2.png", "a/x-2-2.png", "b/x.png", "x.png", "x-2.png",
    ]  # fmt: skip
