"""Every kind of sample source gives the same stream, and bad data is refused by name."""

import io
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from npu_mlir.data import ImageFolder, open_samples, progress, progress_bar
from npu_mlir.diagnostics import CompileError

INPUTS = {"x:0": ((1, 4, 5, 3), np.float32)}
STACK = np.random.default_rng(0).normal(size=(6, 1, 4, 5, 3))


def saved(path, save, *args, **kwargs):
    save(path, *args, **kwargs)
    return path


SOURCES = {
    "dict": lambda _: {"x:0": STACK},
    "no batch axis": lambda _: {"x": STACK[:, 0]},
    "dict of lists": lambda _: {"x": list(STACK)},
    "array": lambda _: STACK,
    "list of dicts": lambda _: [{"x": row} for row in STACK],
    "list of arrays": lambda _: list(STACK),
    "generator": lambda _: ({"x": row[0]} for row in STACK),
    "function": lambda _: lambda: ([row] for row in STACK),
    "signature and dict": lambda _: (("serving_default", {"input_1": row}) for row in STACK),
    "labelled": lambda _: [(row, np.array([1])) for row in STACK],
    "labelled lists": lambda _: [(row.tolist(), 1) for row in STACK],
    "labelled dicts": lambda _: [{"image": row, "label": 1} for row in STACK],
    "with targets": lambda _: [(row, -row) for row in STACK],
    "data and labels": lambda _: (STACK, np.arange(6)),
    "stack of batches": lambda _: STACK.reshape(2, 3, 4, 5, 3),
    "ragged batches": lambda _: iter([STACK[:4, 0], STACK[:0, 0], STACK[4:]]),
    "samples": lambda _: open_samples(STACK, INPUTS),
    "npy": lambda d: str(saved(d / "a.npy", np.save, STACK)),
    "fortran npy": lambda d: saved(d / "a.npy", np.save, np.asfortranarray(STACK)),
    "big-endian npy": lambda d: {"x": saved(d / "a.npy", np.save, STACK.astype(">f8"))},
    "npz": lambda d: saved(d / "a.npz", np.savez_compressed, x=STACK, labels=np.arange(6)),
    "unnamed npz with labels": lambda d: saved(d / "a.npz", np.savez, np.arange(6), STACK),
    "npz of sets": lambda d: saved(
        d / "a.npz", np.savez, x_test=-STACK, x_train=STACK, y_train=STACK + 1, y_test=np.arange(6)
    ),
    "unnamed npz": lambda d: saved(d / "a.npz", np.savez, STACK),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_every_source_gives_the_same_samples_to_two_readers(kind, tmp_path):
    samples = open_samples(SOURCES[kind](tmp_path), INPUTS)
    assert len(samples) == 6
    for expected, *read in zip(STACK.astype(np.float32), samples, samples, strict=True):
        for sample in read:
            np.testing.assert_array_equal(sample["x:0"], expected, strict=True)


@pytest.mark.parametrize("shape", [(2, 3), (1, 3), (3,), ()])
def test_a_lone_sample_needs_no_leading_axis(shape):
    (sample,) = open_samples(np.ones(shape), {"x": (shape, np.int8)})
    np.testing.assert_array_equal(sample["x"], np.ones(shape, np.int8), strict=True)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7, 10])
@pytest.mark.parametrize("form", [list, iter])
def test_any_batch_size_is_regrouped_and_the_last_batch_filled(size, form, caplog):
    a, b = np.arange(30.0).reshape(10, 3), np.arange(10)
    batches = form([(a[i : i + size], b[i : i + size]) for i in range(0, 10, size)])
    samples = open_samples(batches, {"a": ((4, 3), np.float32), "b": ((4,), np.int32)})
    order = np.reshape([*range(10), 8, 9], (3, 4))
    assert len(samples) == 3
    np.testing.assert_array_equal([sample["a"] for sample in samples], a[order])
    np.testing.assert_array_equal([sample["b"] for sample in samples], b[order])
    assert caplog.text.count("input 'a' has 2 of its 4 samples") == 1


@pytest.mark.parametrize("size", [1, 2, 6])
def test_a_stack_of_batches_of_another_size(size):
    samples = open_samples(STACK.reshape(-1, size, 4, 5, 3), {"x": ((3, 4, 5, 3), np.float64)})
    np.testing.assert_array_equal([s["x"] for s in samples], STACK.reshape(2, 3, 4, 5, 3))


@pytest.mark.parametrize(
    ("given", "shape"),
    [
        ((6, 50, 10), (49, 10)),  # another length, not another batch size
        ((6, 4), (3,)),
        ((6,), (3,)),
        ((6, 3), (1,)),
        ((3, 8, 8), (1, 1, 8, 8)),  # colours, or three gray images
        ((6, 3, 8, 8), (1, 1, 8, 8)),
    ],
)
def test_a_wrong_shape_does_not_pass_for_a_batch(given, shape):
    with pytest.raises(CompileError, match="has shape"):
        open_samples(np.zeros(given), {"x": (shape, np.float32)})


def test_inputs_that_share_no_first_axis_are_not_regrouped():
    inputs = {"x": ((1, 3), np.float32), "h": ((2, 1, 4), np.float32), "past": ((1, 0), np.float32)}
    data = {"x": np.ones((4, 3)), "h": np.ones((4, 2, 1, 4)), "past": np.ones((4, 1, 0))}
    assert [sample["h"].shape for sample in open_samples(data, inputs)] == [(2, 1, 4)] * 4
    with pytest.raises(CompileError, match="'h' in the data has shape"):
        open_samples(data | {"h": np.ones((8, 1, 4))}, inputs)


@pytest.mark.parametrize("shape", [(1, 4, 5, 1), (1, 1, 4, 5)])
def test_an_archive_of_gray_bytes_is_normalized_like_images(shape, tmp_path, caplog):
    pixels = np.arange(120, dtype=np.uint8).reshape(6, 4, 5)
    path = saved(tmp_path / "mnist.npz", np.savez, x_train=pixels, y_train=np.arange(6))
    np.testing.assert_array_equal(images(path, shape), pixels.reshape(6, *shape))
    assert all(text in caplog.text for text in ("gets 'x_train'", "'y_train'", "from 0 to 255"))
    scaled = images(ImageFolder(path, scale=0.5, mean=3), shape)
    np.testing.assert_array_equal(scaled, pixels.reshape(6, *shape) / 2 - 3)


@pytest.mark.parametrize("kind", ["npz", "generator"])
def test_memory_does_not_grow_with_the_samples(kind, tmp_path):
    stack = np.zeros((400, 10_000), np.float32)
    source = saved(tmp_path / "a.npz", np.savez, stack) if kind == "npz" else map(np.copy, stack)
    tracemalloc.start()
    count = sum(1 for _ in open_samples(source, {"x": ((1, 10_000), np.float32)}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 400
    assert peak < stack.nbytes / 10


def spoilt(value):
    stack = STACK.copy()
    stack[4, 0, 1, 2, 0] = value
    return stack


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (STACK[:0], "is empty"),
        (iter([]), "is empty"),
        ({}, "no data for input 'x:0'"),
        ({"y": STACK}, "no data for input 'x:0', only 'y'"),
        (spoilt(np.nan), r"'x:0' in sample 4 .* not finite: nan at \[0, 1, 2, 0\]"),
        (iter(spoilt(-np.inf)), "item 4 .* not finite: -inf"),
        (spoilt(1e300), "sample 4 .* does not fit float32"),
        (STACK[:, :, :3], r"shape \[6, 1, 3, 5, 3\], but the input is \[1, 4, 5, 3\]"),
        ([STACK[0], STACK[1, :, :2]], "item 1 .* shape"),
        (np.moveaxis(STACK, -1, 2), r"layout is channels first \(NCHW\)"),
        (STACK.reshape(1, 2, 3, 4, 5, 3), "only its first axis counts samples"),
        ([list(STACK)], "6 parts of one shape"),
        ({"a": STACK, "b": STACK}, "'a', 'b' all fit"),
        (np.array(["a.png"]), "not numbers"),
        ([[[1], [1, 2]]], "not an array"),
        (3, "cannot come from int"),
        ("missing.npy", "No such file"),
        ("missing.npz", "No such file"),
    ],
)
def test_bad_data_is_refused(source, message):
    with pytest.raises(CompileError, match=message):
        list(open_samples(source, INPUTS))


def test_several_inputs_need_names_and_equal_counts():
    inputs = {"a": ((2,), np.float32), "b": ((1,), np.uint8)}
    with pytest.raises(CompileError, match="keys a, b"):
        open_samples(np.zeros((3, 2)), inputs)
    with pytest.raises(CompileError, match="3 for 'a', 2 for 'b'"):
        open_samples({"a": np.zeros((3, 2)), "b": np.zeros((2, 1))}, inputs)
    for value in (0.5, 256, -1):
        with pytest.raises(CompileError, match="does not fit uint8"):
            open_samples([{"a": [0, 0], "b": [value]}], inputs)


@pytest.mark.parametrize(("suffix", "save"), [(".npy", np.save), (".npz", np.savez_compressed)])
def test_damaged_and_pickled_files_are_refused(suffix, save, tmp_path):
    path = saved(tmp_path / f"a{suffix}", save, STACK)
    content = path.read_bytes()
    for length in (0, 5, 40, len(content) - 30):
        path.write_bytes(content[:length])
        with pytest.raises(CompileError, match="not a whole"):
            list(open_samples(path, INPUTS))
    save(path, np.array([{}], object))
    with pytest.raises(CompileError, match="pickled"):
        open_samples(path, INPUTS)


def images(folder, shape, dtype=np.float32):
    return np.stack([sample["x"] for sample in open_samples(folder, {"x": (shape, dtype)})])


def test_a_folder_as_people_keep_it(tmp_path, caplog):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 5, 3), np.uint8)
    gray = pixels[..., :1]
    upright = Image.Exif()
    upright[0x0112] = 6
    (tmp_path / "more").mkdir()
    Image.fromarray(pixels).save(tmp_path / "a.PNG")
    Image.fromarray(pixels).convert("RGBA").save(tmp_path / "b 猫.png")
    Image.fromarray(np.rot90(pixels)).save(tmp_path / "c.png", exif=upright)
    Image.fromarray(gray[..., 0]).save(tmp_path / "d.bmp")
    Image.fromarray(gray[..., 0].astype(np.uint16) * 257).save(tmp_path / "more" / "e.png")
    (tmp_path / "labels.txt").write_text("cat")
    (tmp_path / "._a.png").write_text("resource fork")

    expected = np.stack([pixels] * 3 + [gray.repeat(3, -1)] * 2)
    np.testing.assert_array_equal(images(tmp_path, (6, 5, 3), np.uint8), expected)
    assert "labels.txt" in caplog.text
    folder = ImageFolder(tmp_path, mean=(0.1, 0.2, 0.3), std=0.5, scale=1 / 255, bgr=True)
    scaled = (expected[..., ::-1] / 255 - (0.1, 0.2, 0.3)) / 0.5
    np.testing.assert_allclose(
        images(folder, (1, 3, 6, 5))[:, 0], scaled.transpose(0, 3, 1, 2), atol=1e-6
    )
    assert images(tmp_path, (2, 8, 8, 1)).shape == (3, 2, 8, 8, 1)


def test_crop_keeps_the_centre(tmp_path):
    pixels = np.zeros((8, 24), np.uint8)
    pixels[:, 6:18] = 200
    Image.fromarray(pixels).save(tmp_path / "a.png")
    assert images(ImageFolder(tmp_path, resize="crop"), (8, 8)).min() == 200
    assert images(tmp_path, (8, 8)).min() == 0


def test_bad_image_folders_are_refused(tmp_path):
    with pytest.raises(CompileError, match="holds no images"):
        images(tmp_path, (1, 8, 8, 3))
    (tmp_path / "broken.jpg").write_text("not a picture")
    with pytest.raises(CompileError, match=r"broken\.jpg: cannot read"):
        images(tmp_path, (1, 8, 8, 3))
    for dtype in (np.float32, np.int32):
        Image.fromarray(np.ones((8, 8), dtype)).save(tmp_path / "a.tif")
        with pytest.raises(CompileError, match=r"a\.tif: its pixels have no fixed range"):
            images(tmp_path, (1, 8, 8, 3))
    with pytest.raises(CompileError, match="not an image"):
        images(tmp_path, (1, 490))
    with pytest.raises(CompileError, match="mean has 2 values"):
        images(ImageFolder(tmp_path, mean=(1, 2)), (1, 8, 8, 3))


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(is_terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress_bar, "QUIET_SECONDS", 0)
    assert list(progress(range(3), "calibrating")) == [0, 1, 2]
    assert ("calibrating" in stream.getvalue()) == is_terminal
