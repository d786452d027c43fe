"""Folders, lists of paths and raw files give the values in them, in order and in full."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from support import need

import npu_mlir
from npu_mlir import CompileError, ImageFolder
from npu_mlir.cli import npuc
from npu_mlir.data import open_samples

A, B = np.random.default_rng(0).normal(size=(2, 12, 16)).astype(np.float32)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(pattern, arrays):
    for index, array in enumerate(arrays):
        (path := Path(pattern.format(index))).parent.mkdir(parents=True, exist_ok=True)
        writers = {".npy": np.save, ".npz": np.savez, ".bin": lambda p, a: a.tofile(p)}
        writers.get(path.suffix, lambda p, a: Image.fromarray(a).save(p))(path, array)


def grays(*values):
    return [np.full((2, 2), value, np.uint8) for value in values]


def read(source, names="a", shape=(1, 16)):
    samples = open_samples(source, dict.fromkeys(names, (shape, np.float32)))
    return np.array([[sample[name][0] for sample in samples] for name in names])


def read_grays(source):
    return read(source, shape=(1, 2, 2, 1))[0, :, 0, 0, 0].tolist()


@pytest.mark.parametrize("suffix", ["npy", "npz", "bin"])
@pytest.mark.parametrize("arrays", [A, np.split(A, [5, 10])], ids=["samples", "batches"])
def test_a_folder_of_arrays_is_read_in_counting_order(suffix, arrays, caplog):
    save(f"set/frame{{}}.{suffix}", arrays)
    Path("set/labels.csv").write_text("1\n2\n")
    np.testing.assert_array_equal(read("set"), [A])
    assert "labels.csv" in caplog.text
    paths = [f"set/frame{index}.{suffix}" for index in range(len(arrays))]
    np.testing.assert_array_equal(read(paths), [A])


def test_folders_for_several_inputs(caplog):
    save("set/a/{}.npy", A)
    save("set/b_1/{}.bin", B)
    save("set/labels/{}.npy", -A)
    np.testing.assert_array_equal(read("set", ["b/1:0", "a"]), [B, A])
    np.testing.assert_array_equal(read({"x": "set/a", "z": "set/b_1"}, "xz"), [A, B])
    np.testing.assert_array_equal(read("set"), [A])
    assert "no input for labels" in caplog.text
    Path("set/b_1/3.bin").rename("set/b_1/12.bin")
    with pytest.raises(CompileError, match=r"3\.npy: .* no file of that name"):
        read("set", ["a", "b_1"])
    with pytest.raises(CompileError, match="a subfolder for each"):
        read("set/a", "ab")


def test_a_folder_of_archives_or_of_a_stack_for_each_input():
    save("stacks/a.npy", [A])
    save("stacks/b.npy", [B])
    Path("archives").mkdir()
    for index in range(12):
        np.savez(f"archives/{index}.npz", b=B[index], a=A[index])
    for folder in ("stacks", "archives"):
        np.testing.assert_array_equal(read(folder, "ab"), [A, B])


def test_images_meet_the_arrays_of_their_names():
    save("set/a/{}.png", grays(*range(11)))
    save("set/b/{}.npy", grays(*range(11)))
    assert read("set", "ab", (1, 2, 2))[..., 0, 0].tolist() == [list(range(11))] * 2
    assert read_grays("set/a") == [0, 1, 10, *range(2, 10)]
    assert read_grays(ImageFolder("set/a/6.png", scale=0.5)) == [3]


def test_links_are_followed_to_each_folder_once(caplog):
    save("set/a/{}.png", grays(1))
    save("other/{}.png", grays(2))
    save("beside/{}.png", grays(3))
    links = {"set/b": "../other", "set/c": "a", "other/back": "../set", "set/up": ".."}
    for link, target in links.items():
        Path(link).symlink_to(target)
    assert read_grays("set") == [1, 2]
    assert all(name in caplog.text for name in ("set/c", "set/b/back", "set/up"))
    Path("set/unmounted").symlink_to("nowhere")
    with pytest.raises(CompileError, match="unmounted: this link leads nowhere"):
        read_grays("set")


@pytest.mark.parametrize(("other", "arrays"), [("bin", A), ("png", grays(0))])
def test_a_folder_of_two_kinds_is_refused(other, arrays):
    save("set/{}.npy", A)
    save(f"set/{{}}.{other}", arrays)
    with pytest.raises(CompileError, match=r"12 \.npy files.*keep one kind"):
        read("set")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (A[0, :15], "holds 60 bytes, but a sample .* has 64"),
        (A[0].astype(np.float64), "another type"),
        (np.arange(16.0), "another type"),
        (np.arange(16, dtype=np.int32), "another type"),
        (np.random.default_rng(0).integers(0, 256, (8, 16), np.uint8), "another type"),
    ],
)
def test_a_raw_file_of_another_type_is_refused(array, message):
    save("a.bin", [array])
    with pytest.raises(CompileError, match=message):
        read("a.bin")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "line",
    [
        "my a, {0}.npy b/{0}.bin",
        "./my a, {0}.npy,set/b/{0}.bin",
        '  "my a, {0}.npy"\t"b\\{0}.bin" ',
        "{1}/set/my a, {0}.npy, b/{0}.bin 7",
    ],
)
def test_a_list_of_paths(line, encoding, tmp_path):
    save("set/my a, {}.npy", A)
    save("set/b/{}.bin", B)
    lines = ["# backwards", "", *(line.format(index, tmp_path) for index in range(11, -1, -1))]
    Path("set/dataset.txt").write_bytes("\r\n".join(lines).encode(encoding))
    np.testing.assert_array_equal(read("set/dataset.txt", "ab"), [A[::-1], B[::-1]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.npy\n9.npy", r"list\.txt:2: there is no file '9\.npy'"),
        ("1.npy 9.npy", r"there is no file '9\.npy'"),
        ("1.npy 1.npy", "names 2 files, but the inputs are a"),
        ("0.npy", "both beside the list and in the working folder"),
        ("list.txt", "cannot read"),
        ("0.5 1.5", r"must be named \.csv"),
        ("\n", "is empty"),
    ],
)
def test_a_bad_list_is_refused(text, message):
    save("set/{}.npy", A[:2])
    save("{}.npy", B[:1])
    Path("set/list.txt").write_text(text)
    with pytest.raises(CompileError, match=message):
        read("set/list.txt")


def test_settings_without_pixels_are_pointed_out(caplog):
    save("set/{}.npy", A)
    np.testing.assert_array_equal(read(ImageFolder("set", scale=2)), [A])
    assert "have no effect" in caplog.text


def accumulator():
    text = """<ir_version: 8, opset_import: ["": 17]>
        main (float[1,16] a, float[1,16] h) => (float[1,16] y, float[1,16] next) {
            next = Add(a, h)
            y = Neg(next)
        }"""
    onnx.save(onnx.parser.parse_model(text), "m.onnx")
    return ["m.onnx", "--state", "h=next"]


@pytest.mark.parametrize("source", ["set", "list.txt", "a.csv", "a.bin"])
def test_the_commands_keep_the_order_that_states_need(source):
    save("set/{}.npy", A)
    save("a.bin", [A])
    np.savetxt("a.csv", A, delimiter=",")
    Path("list.txt").write_text("".join(f"set/{index}.npy\n" for index in range(12)))
    assert npuc.main(["run", *accumulator(), source, "-o", "y.npz"]) == 0
    np.testing.assert_allclose(np.load("y.npz")["y"][:, 0], -A.cumsum(0), atol=1e-6)
    assert npuc.main(["compile", *accumulator(), "--calibration", source]) == 0
    expected = npu_mlir.compile("m.onnx", states={"h": "next"}, calibration=A)
    assert Path("m.npum").read_bytes() == expected.to_bytes()


def batch_of_four(node="Neg(a)"):
    text = f'<ir_version: 8, opset_import: ["": 17]> m (float[4,16] a) => (y) {{ y = {node} }}'
    onnx.save(onnx.parser.parse_model(text), "m.onnx")
    return "m.onnx"


@pytest.mark.parametrize("count", [1, 6, 8])
@pytest.mark.parametrize("source", ["set", "a.npy", "a.csv", "a.bin"])
def test_run_gives_a_row_for_each_sample(source, count, capsys):
    save("set/{}.npy", A[:count])
    save(f"a.{'bin' if source == 'a.bin' else 'npy'}", [A[:count]])
    np.savetxt("a.csv", A[:count], delimiter=",")
    assert npuc.main(["run", batch_of_four(), source]) == 0
    assert len(capsys.readouterr().out.splitlines()) == count
    assert npuc.main(["run", "m.onnx", source, "-o", "y.npz"]) == 0
    np.testing.assert_array_equal(np.load("y.npz")["y"], -A[:count], strict=True)


def test_run_keeps_whole_batches_whole(capsys):
    np.save("batches.npy", batches := A.reshape(3, 4, 16))
    assert npuc.main(["run", batch_of_four(), "batches.npy", "-o", "y.npz"]) == 0
    np.testing.assert_array_equal(np.load("y.npz")["y"], -batches, strict=True)
    np.save("rows.npy", A)
    assert npuc.main(["run", batch_of_four("ReduceSum(a)"), "rows.npy", "-o", "y.npz"]) == 0
    np.testing.assert_allclose(np.load("y.npz")["y"].ravel(), batches.sum((1, 2)), 1e-5)
    np.save("rows.npy", A[:6])
    assert npuc.main(["run", "m.onnx", "rows.npy"]) == 1
    assert "give a multiple of 4" in capsys.readouterr().err


@pytest.mark.parametrize("source", ["set", "list.txt"])
@pytest.mark.parametrize("suffix", ["npz", "bin"])
def test_no_output_replaces_a_listed_file_or_a_folders(source, suffix, capsys):
    save(f"set/{{}}.{suffix}", A[:2])
    Path("list.txt").write_text(f"set/0.{suffix}\nset/1.{suffix}\n")
    before = (path := Path(f"set/1.{suffix}")).read_bytes()
    command = [
        "compile",
        *accumulator(),
        "--calibration",
        source,
        "--emit",
        "npum",
        "-o",
        str(path),
    ]
    assert npuc.main(command) == 1
    assert "overwrite" in capsys.readouterr().err
    assert path.read_bytes() == before


@pytest.mark.parametrize("source", ["list.txt", "set/0.png", "pixels.npz"])
def test_the_image_flags_reach_every_source_of_pixels(source):
    graph = npu_mlir.Graph()
    graph.output("y", graph.op("Neg", graph.input("a", (1, 2, 2, 1))))
    npu_mlir.compile(graph).emit("npum", "m.npum")
    save("set/{}.png", grays(10))
    save("pixels.npz", [grays(10)])
    Path("list.txt").write_text("set/0.png")
    assert npuc.main(["run", "m.npum", source, "--scale", "1/2", "--mean", "1", "-o", "y.npz"]) == 0
    np.testing.assert_array_equal(np.load("y.npz")["y"], np.full((1, 1, 2, 2, 1), -4))


def test_states_refuse_a_shuffling_loader():
    loader = need("torch").utils.data.DataLoader(list(A), 4, shuffle=True)
    with pytest.raises(CompileError, match="shuffle=False"):
        npu_mlir.compile(accumulator()[0], states={"h": "next"}, calibration=loader)
