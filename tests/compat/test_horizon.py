"""Horizon's five calls, with the argument names and order of their manual."""

import inspect
import json
from pathlib import Path

import numpy as np
import pytest
from support import need, need_program, sqnr
from torch_modules import trained_for_int8

import npu_mlir
from npu_mlir.cli import npuc, opt
from npu_mlir.compat import horizon

torch = need("torch")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
SIGNATURES = {
    "check_model": "march=None input_source=ddr advice=None",
    "compile_model": "hbm march=None name=None input_source=ddr input_layout=None "
    "output_layout=NCHW opt=O2 balance_factor=2 progressbar=True jobs=16 debug=True "
    "extra_args=None",
    "export_hbir": "hbir march=None",
    "perf_model": "march=None out_dir=. name=None hbm=None input_source=ddr input_layout=None "
    "output_layout=NCHW opt=O3 balance_factor=2 progressbar=True jobs=16 layer_details=False "
    "extra_args=None",
    "visualize_model": "march=None save_path=None show=True",
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


class Net(torch.nn.Module):
    def __init__(self, kernel=3):
        super().__init__()
        self.first, self.second = torch.nn.Conv2d(3, 8, kernel), torch.nn.Conv2d(8, 5, 1)

    def forward(self, x):
        return self.second(torch.relu(self.first(x)))


def example():
    return (torch.rand(1, 3, 16, 20),)


@pytest.mark.parametrize("name", SIGNATURES)
def test_signatures(name):
    parameters = inspect.signature(getattr(horizon, name)).parameters.values()
    spelled = [p.name if p.default is p.empty else f"{p.name}={p.default}" for p in parameters]
    assert spelled == ["module", "example_inputs", *SIGNATURES[name].split()]


def test_the_hbir_beside_a_model_replaces_only_our_own():
    for _ in range(2):
        assert horizon.compile_model(Net(), example(), "net.hbm", "bayes", opt="O0") == 0
    Path("net.hbir").write_text("the vendor's")
    before = Path("net.hbm").read_bytes()
    assert horizon.compile_model(Net(), example(), "net.hbm", "bayes", opt="O0") == 1
    assert (Path("net.hbir").read_text(), Path("net.hbm").read_bytes()) == ("the vendor's", before)


@pytest.mark.parametrize(("layout", "lanes"), [("NCHW", 0), ("NHWC", 1), ("BPU_RAW", 16)])
def test_layouts(layout, lanes, caplog):
    def arranged(tensor):
        last = tensor.detach().numpy().transpose(0, 2, 3, 1)
        padding = [(0, 0)] * 3 + [(0, -last.shape[3] % (lanes or 1))]
        return np.pad(last, padding) if lanes else tensor.detach().numpy()

    net, inputs = Net(), example()
    assert (
        horizon.compile_model(net, inputs, "n.hbm", "bayes", "net", "ddr", layout, layout, jobs=1)
        == 0
    )
    assert "calibrated on its example inputs" in caplog.text and "cannot read it" in caplog.text
    output = npu_mlir.load("n.hbm").run({"arg0": arranged(inputs[0])})["output"]
    assert sqnr(arranged(net(*inputs)), output) > 30


def test_our_tools_open_the_files(capsys):
    np.save("x.npy", example()[0].numpy()[None])
    options = {
        "name": "mine",
        "opt": "balance",
        "extra_args": ["--calibration x.npy"],
        "debug": False,
    }
    assert (
        horizon.compile_model(torch.jit.trace(Net(), example()), example(), "n.hbm", **options) == 0
    )
    assert npuc.main(["run", "n.hbm", "x.npy"]) == npuc.main(["run", "n.hbir", "x.npy"]) == 0
    assert opt.main(["n.hbir", "--canonicalize"]) == 0
    npu_mlir.load("n.hbm").emit("mlir", "n.mlir")
    assert "@mine" in Path("n.mlir").read_text() and "loc(" not in Path("n.mlir").read_text()


def test_a_fake_quantized_module_keeps_its_scales(caplog):
    class Quantized(Net):
        def forward(self, x):
            rounded = torch.fake_quantize_per_tensor_affine
            weights = rounded(self.first.weight, 1 / 512, 0, -128, 127)
            y = torch.nn.functional.conv2d(rounded(x, 1 / 128, 0, -128, 127), weights)
            return rounded(y, 1 / 64, 0, -128, 127)

    net, inputs = Quantized(), example()
    assert horizon.compile_model(net, inputs, "q.hbm", jobs=1) == 0
    assert "calibrated" not in caplog.text
    model = npu_mlir.load("q.hbm")
    assert [layer.precision for layer in model.layers if layer.macs] == ["int8"]
    steps = (model.run({"arg0": inputs[0].numpy()})["output"] - net(*inputs).detach().numpy()) * 64
    assert set(np.unique(np.abs(steps))) <= {0, 1} and np.abs(steps).mean() < 0.02


def test_default_quantization_aware_training_runs_on_the_bpu(caplog):
    net = trained_for_int8()
    assert horizon.check_model(net, (torch.rand(1, 3, 8, 8),)) == 0
    assert "calibrated" not in caplog.text


class Branching(torch.nn.Module):
    def forward(self, x):
        return x if x.sum() > 0 else -x


@pytest.mark.parametrize(
    ("module", "inputs", "cause"),
    [
        (Net(), (torch.ones(2),), "arg0=[2]"),
        (Net(), ("image",), "give a torch.Tensor"),
        (Branching(), (torch.ones(2),), "a branch on data"),
        (None, (torch.ones(2),), "torch modules"),
    ],
)
def test_a_module_that_cannot_be_exported_gives_a_status(module, inputs, cause, capsys):
    assert horizon.check_model(module, inputs) == 1
    assert horizon.compile_model(module, inputs, "n.hbm") == horizon.perf_model(module, inputs) == 1
    assert capsys.readouterr().err.count(cause) == 3 and not list(Path().iterdir())


def test_arguments_of_the_wrong_type_give_a_status():
    assert horizon.check_model(Net(), example(), advice="all") == 1
    assert horizon.compile_model(Net(), example(), None) == 1
    assert horizon.compile_model(Net(), example(), "n.hbm", jobs="all") == 1
    assert horizon.perf_model(Net(), example(), out_dir=None) == 1


def test_a_report_spares_the_calibration_table():
    np.save("x.npy", example()[0].numpy()[None])
    extra = ["--calibration x.npy", "--calibration-table Net.json"]
    assert horizon.perf_model(Net(), example(), opt="O0", jobs=1, extra_args=extra) == 1
    assert [path.name for path in Path().iterdir()] == ["x.npy"]


def test_check_follows_the_default_march(capsys, monkeypatch):
    monkeypatch.setattr(horizon.march, "_default", horizon.get_march())
    assert horizon.check_model(Net(9), example(), advice=0) == 0
    assert "loses an estimated" in capsys.readouterr().out
    horizon.set_march(horizon.March.BERNOULLI2)
    assert horizon.check_model(Net(9), example()) == 1
    assert "first" in capsys.readouterr().err
    assert horizon.check_model(Net(), example(), None, "pyramid") == 0


def test_nested_inputs_are_named_by_their_places():
    class Sum(torch.nn.Module):
        def forward(self, first, more):
            return first + more["b"] * more["a"][0]

    inputs = (torch.ones(2), {"b": torch.ones(2), "a": [torch.ones(2)]})
    assert horizon.export_hbir(Sum(), inputs, "s.hbir") == (
        ["arg0", "arg1[a][0]", "arg1[b]"],
        ["output"],
    )
    assert (
        horizon.export_hbir(Sum(), inputs, "s.txt")
        == horizon.compile_model(Sum(), inputs, "s")
        == 1
    )
    with pytest.raises(RuntimeError):
        horizon.export_hbir(Net(), (torch.ones(2),), "n.hbir")


@pytest.mark.parametrize("source", ["ddr", "pyramid", "resizer"])
def test_the_report(source):
    report = horizon.perf_model(
        Net(), example(), "bayes", "out", input_source=source, jobs=1, layer_details=True
    )
    assert report == json.loads(Path("out/Net.json").read_text()) and Path("out/Net.html").exists()
    summary = report["summary"]
    assert summary["BPU march"] == "BAYES"
    assert summary["FPS"] == pytest.approx(1e6 / summary["latency (us)"])
    assert summary["BPU OPs per run (effective)"] == 2 * 14 * 18 * (27 * 8 + 8 * 5)
    moved = summary["loaded bytes per run"] + summary["stored bytes per run"]
    assert summary["DDR bytes per run"] == moved > 0
    assert any("first" in row[0] for row in summary["layer details"])


def test_the_picture():
    need_program("dot")
    assert horizon.visualize_model(Net(), example(), "bayes", "net.svg", False) is None
    assert "first" in Path("net.svg").read_text()


def test_extra_args_add_to_the_parameters_and_unknown_ones_are_reported(caplog, capsys):
    extra = ["--before lower-to-npu=canonicalize", "--core-num", "2"]
    options = {"input_layout": "NHWC", "jobs": 1}
    assert horizon.compile_model(Net(), example(), "n.hbm", extra_args=extra, **options) == 0
    assert npu_mlir.load("n.hbm").inputs["arg0"].shape == (1, 16, 20, 3)
    assert "'--core-num 2' has no effect here; did you mean '--cores'" in caplog.text
    assert horizon.compile_model(Net(), example(), "n.hbm", extra_args=["--calibration it's"]) == 1
    assert "an item of its own" in capsys.readouterr().err
