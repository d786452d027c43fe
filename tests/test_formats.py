"""What earlier releases stored still opens whole. The files under formats/ are never rewritten."""

from pathlib import Path

import numpy as np
import pytest
from models import run, worst_sqnr

import npu_mlir
from npu_mlir.cli import translate

pytestmark = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).with_name("formats").iterdir()), ids=lambda path: path.name
)


def agreement(model, folder, name, **options):
    samples = [{"x": row} for row in np.load(folder / "inputs.npz")["x"]]
    return worst_sqnr(dict(np.load(folder / f"{name}.npz")), run(model, samples, **options))


@pytest.mark.parametrize("name", ["float", "rolled", "tiled"])
def test_npum(folder, name, tmp_path):
    model = npu_mlir.load(folder / f"{name}.npum")
    for engine in ("native", "reference"):
        assert agreement(model, folder, name, engine=engine) > 80
    assert model.emit("c", tmp_path)[0].stat().st_size


def test_imported_and_placed_ir(folder, tmp_path):
    assert agreement(npu_mlir.compile(folder / "source.mlir"), folder, "float") > 80
    assert translate.main([str(folder / "placed.mlir"), "-o", str(tmp_path / "m.npum")]) == 0
    assert agreement(npu_mlir.load(tmp_path / "m.npum"), folder, "rolled") > 80


def test_calibration_table_and_target_file(folder):
    table = str(folder / "ranges.txt")
    model = npu_mlir.compile(
        folder / "source.mlir", folder / "target.toml", calibration_table=table
    )
    assert model.target == "sample"
    assert {layer.precision for layer in model.layers if layer.macs} == {"int8"}
    assert agreement(model, folder, "float") > 15
