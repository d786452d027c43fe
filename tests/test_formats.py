"""What earlier releases stored still opens whole. The files under formats/ are never rewritten."""

from pathlib import Path

import numpy as np
import pytest
from models import run, worst_sqnr

import npu_mlir
from npu_mlir.cli import npuc, translate

pytestmark = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).with_name("formats").iterdir()), ids=lambda path: path.name
)


def agreement(model, folder, name, **options):
    samples = [{"x": row} for row in np.load(folder / "inputs.npz")["x"]]
    return worst_sqnr(dict(np.load(folder / f"{name}.npz")), run(model, samples, **options))


@pytest.mark.parametrize("name", ["float", "rolled", "tiled", "grouped"])
def test_npum(folder, name, tmp_path):
    model = npu_mlir.load(folder / f"{name}.npum")
    for engine in ("native", "reference"):
        assert agreement(model, folder, name, engine=engine) > 80
    assert model.emit("c", tmp_path)[0].stat().st_size


def test_imported_and_placed_ir(folder, tmp_path):
    assert agreement(npu_mlir.compile(folder / "source.mlir"), folder, "float") > 80
    assert translate.main([str(folder / "placed.mlir"), "-o", str(tmp_path / "m.npum")]) == 0
    assert agreement(npu_mlir.load(tmp_path / "m.npum"), folder, "rolled") > 80


@pytest.mark.parametrize("name", ["grouped.mlir", "commands.mlir"])
def test_scheduled_and_cmd_ir(folder, name, tmp_path):
    assert translate.main([str(folder / name), "-o", str(tmp_path / "m.npum")]) == 0
    assert agreement(npu_mlir.load(tmp_path / "m.npum"), folder, "grouped") > 80


def test_stored_commands_are_shown_and_timed(folder, capsys):
    for name in ("grouped.npum", "commands.mlir"):
        assert npuc.main(["inspect", str(folder / name), "--commands"]) == 0
    shown = capsys.readouterr().out
    assert shown.count("cmd.call") == 2 * (folder / "commands.mlir").read_text().count("cmd.call")
    file, text = (npu_mlir.perf(folder / name) for name in ("grouped.npum", "commands.mlir"))
    assert file.latency_us == text.latency_us > 0


def test_a_file_without_commands_is_timed(folder):
    assert npu_mlir.perf(folder / "tiled.npum").latency_us > 0


def test_calibration_table_and_target_file(folder):
    table = str(folder / "ranges.txt")
    model = npu_mlir.compile(
        folder / "source.mlir", folder / "target.toml", calibration_table=table
    )
    assert model.target == "sample"
    assert {layer.precision for layer in model.layers if layer.macs} == {"int8"}
    assert agreement(model, folder, "float") > 15
