import copy

import numpy as np
import pytest
from support import need, sqnr

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends import load_graph
from npu_mlir.frontends.importer import Signature, import_graph
from npu_mlir.frontends.torch import load_module
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter

torch = need("torch")
nn = torch.nn
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


def run(graph, **feed):
    function = Function.main(import_graph(graph, Signature()))
    return Interpreter(function).run({name: x.numpy() for name, x in feed.items()})


def network():
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.Hardswish(), nn.Dropout(0.5)
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 2))


class Pair(nn.Module):
    def forward(self, left, right):
        return {"sum": left + right, "difference": left - right}


@pytest.mark.parametrize("form", ["module", "script", "trace"])
def test_a_module_matches_its_own_eval_mode(form):
    module, x = network(), torch.randn(1, 3, 6, 6)
    expected = copy.deepcopy(module).eval()(x).detach()
    if form != "module":
        module = torch.jit.script(module) if form == "script" else torch.jit.trace(module.eval(), x)
    assert sqnr(expected, run(load_module(module, x), input=x)["output"]) > 100


def test_the_module_is_left_as_it_was():
    module = network()
    module[3].eval()
    before = copy.deepcopy(module.state_dict())
    load_module(module, np.ones((2, 3, 6, 6)))
    assert [part.training for part in module] == [True] * 3 + [False] + [True] * 3
    assert all(torch.equal(value, before[key]) for key, value in module.state_dict().items())


def test_names_come_from_forward_and_from_its_result():
    left, right = torch.tensor([5.0]), torch.tensor([2.0])
    graph = load_module(Pair(), {"right": right, "left": left})
    assert run(graph, left=left, right=right) == {"sum": 7, "difference": 3}


def test_nested_results_are_numbered():
    torch.manual_seed(0)
    module, x = nn.LSTM(3, 4), torch.randn(5, 1, 3)
    sequence, (_, cell) = module(x)
    actual = run(load_module(module, [x]), input=x)
    assert sqnr(sequence.detach(), actual["output0"]) > 100
    assert sqnr(cell.detach(), actual["output2"]) > 100


def test_weight_norm_is_imported():
    module, x = nn.utils.weight_norm(nn.Conv1d(2, 3, 3)), torch.randn(1, 2, 8)
    assert sqnr(module(x).detach(), run(load_module(module, x), input=x)["output"]) > 100


def test_a_branch_on_data_gets_a_warning(caplog):
    class Branching(nn.Module):
        def forward(self, x):
            return x * 2 if x.sum() > 0 else -x

    load_module(Branching(), torch.ones(2))
    assert "only the branch that the example takes" in caplog.text


@pytest.mark.parametrize(
    ("examples", "message"),
    [(None, "give them with inputs"), (np.ones((1, 5, 6, 6)), r"input=\[1, 5, 6, 6\].*channels")],
)
def test_bad_examples_are_refused(examples, message):
    with pytest.raises(CompileError, match=message):
        load_module(network(), examples)


def test_a_file_is_not_opened(tmp_path):
    torch.jit.script(network()).save(tmp_path / "model.pt")
    with pytest.raises(CompileError, match=r"model\.pt: .*runs code.*torch\.onnx\.export"):
        load_graph(tmp_path / "model.pt")
