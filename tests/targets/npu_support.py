"""What the tests of NPU targets share."""

from pathlib import Path

import numpy as np

import npu_mlir
from npu_mlir.api import Model
from npu_mlir.emitters.npum import StoredModel, serialize
from npu_mlir.ir.function import Function
from npu_mlir.passes.commands.lowering import program_of
from npu_mlir.passes.pipeline.pipelines import Compile

TINY = str(Path(__file__).with_name("tiny_npu.toml"))


def compiled(source, target=TINY, **options):
    """The module that a graph, or a copy of a module, compiles to."""
    module = source.to_module() if isinstance(source, npu_mlir.Graph) else source.clone()
    Compile(target=str(target), **options).run(Function.main(module))
    return module


def model_of(module):
    return Model(StoredModel.read(serialize(module), "the model"), module)


def checked_program(module):
    return program_of(Function.main(module))


def calls_of(module):
    return [op.call for op in checked_program(module).commands]


def conv_chain(side=12, channels=(8, 12, 8), kernel=3, batch=1):
    """Convolutions `conv0`, `conv1` and so on, and two samples of their input."""
    rng, graph = np.random.default_rng(0), npu_mlir.Graph()
    x = graph.input("x", shape := (batch, side, side, channels[0]))
    for index, count in enumerate(channels[1:]):
        filter = rng.standard_normal((kernel, kernel, x.shape[3], count)) / 8
        x = graph.conv2d(x, filter, rng.standard_normal(count), padding="same", name=f"conv{index}")
    graph.output("y", x)
    return graph, [{"x": rng.standard_normal(shape, np.float32)} for _ in range(2)]


def integer_chain(target=TINY, **options):
    graph, samples = conv_chain()
    return compiled(graph, target, calibration=samples, integer_io=True, **options)
