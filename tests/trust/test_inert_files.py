"""Nothing in a file is run, and no path in it is followed. If it were, a marker would appear.

Lambda layers and external data are tested with their frontends.
"""

import io
import json
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import need

import npu_mlir
from npu_mlir.ir.text import weights_path
from npu_mlir.testing import random_module

X = np.ones((1, 4), np.float32)


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture
def marker(tmp_path):
    yield (path := tmp_path / "marker")
    assert not path.exists()


def pickled(marker, save):
    save(file := io.BytesIO(), np.array([Toucher(marker)]))
    return file.getvalue()


def test_the_pickle_would_leave_its_marker(tmp_path):
    np.load(io.BytesIO(pickled(tmp_path / "marker", np.save)), allow_pickle=True)
    assert (tmp_path / "marker").exists()


@pytest.mark.parametrize(("name", "save"), [("x.npy", np.save), ("x.npz", np.savez)])
def test_pickled_samples(tmp_path, marker, name, save):
    (path := tmp_path / name).write_bytes(pickled(marker, save))
    with pytest.raises(npu_mlir.CompileError, match="pickled"):
        npu_mlir.compile(random_module(0, 1, ["conv"]), calibration=path)


def test_pickled_weights_of_ir(tmp_path, marker):
    npu_mlir.compile(random_module(0, 1, ["conv"])).emit("mlir", path := tmp_path / "m.mlir")
    weights_path(path).write_bytes(pickled(marker, np.savez))
    with pytest.raises(npu_mlir.CompileError, match=r"m\.weights\.npz"):
        npu_mlir.compile(path)


@pytest.mark.parametrize("suffix", [".pt", ".pth", ".pt2"])
def test_pytorch_files(tmp_path, marker, suffix):
    (path := tmp_path / f"m{suffix}").write_bytes(pickle.dumps(Toucher(marker)))
    with pytest.raises(npu_mlir.CompileError, match="runs code from it"):
        npu_mlir.compile(path)


@pytest.mark.parametrize("is_also_hdf5", [False, True])
def test_pickled_weights_of_keras(tmp_path, marker, is_also_hdf5):
    need("tensorflow")
    path, config = tmp_path / "m.keras", json.dumps({"class_name": "Sequential", "config": []})
    if is_also_hdf5:
        with need("h5py").File(path, "w") as file:
            file.attrs["model_config"] = config
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("config.json", config)
        archive.writestr("metadata.json", '{"keras_version": "2.15.0"}')
        archive.writestr("model.weights.npz", pickled(marker, np.savez))
    with pytest.raises(npu_mlir.CompileError, match="may hold a pickle"):
        npu_mlir.compile(path)


def test_a_saved_model_that_writes_files(tmp_path, marker):
    tf = need("tensorflow")

    @tf.function(input_signature=[tf.TensorSpec((1, 4))], autograph=False)
    def serve(x):
        tf.io.write_file(str(marker), "written")
        tf.print(x, output_stream=f"file://{marker}")
        tf.raw_ops.Save(filename=str(marker), tensor_names=["x"], data=[x])
        return {"y": 2 * x}

    tf.saved_model.save(tf.Module(), str(tmp_path / "model"), serve)
    np.testing.assert_array_equal(npu_mlir.compile(tmp_path / "model").run({"x": X})["y"], 2 * X)


def test_a_checkpoint_is_sought_in_its_own_folder_only(tmp_path):
    v1, (folder, other) = need("tensorflow").compat.v1, (tmp_path / "a [1]", tmp_path / "b")
    with v1.Graph().as_default(), v1.Session() as session:
        v1.multiply(v1.placeholder("float32", (1, 4), "x"), factor := v1.Variable(3.0), name="y")
        session.run(factor.initializer)
        v1.train.Saver().save(session, str(other / "model"))
    shutil.copytree(other, folder)
    np.testing.assert_array_equal(npu_mlir.compile(folder).run({"x": X})["y"], 3 * X)
    (folder / "model.index").unlink()
    assert str(other) in (folder / "checkpoint").read_text()
    with pytest.raises(npu_mlir.CompileError, match=r"model\.index: no such file"):
        npu_mlir.compile(folder)
