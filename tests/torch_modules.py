"""PyTorch modules for tests, and their comparison with what the frontend makes of them."""

import warnings

import numpy as np
from support import need

from npu_mlir.api import import_model
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter

torch = need("torch")
need("onnxscript")
nn = torch.nn


def module_of(function, **attributes):
    """A module with this `forward`, whose tensors are buffers."""
    module = type("Module", (nn.Module,), {"forward": function})()
    for name, value in attributes.items():
        if type(value) is torch.Tensor:
            module.register_buffer(name, value)
        else:
            setattr(module, name, value)
    return module


def check(module, *inputs, source=None, runs=1, atol=1e-5):
    """Import `source`, or else the module, and compare each run with the module's own."""
    function = Function.main(import_model(source or module, example_inputs=inputs))
    interpreter = Interpreter(function)
    for run in range(runs):
        feed = [x * (1 - run / 3) if x.is_floating_point() else x for x in inputs]
        actual = interpreter.run(dict(zip(function.inputs, (x.numpy() for x in feed), strict=True)))
        expected = torch.utils._pytree.tree_leaves(module(*(x.clone() for x in feed)))
        for ours, theirs in zip(actual.values(), expected, strict=True):
            np.testing.assert_allclose(ours, theirs.detach().numpy(), 1e-4, atol, strict=True)
    return function


def trained_for_int8():
    """A residual network after the default eager quantization-aware training."""
    quantization = torch.ao.quantization

    def forward(self, x):
        x = self.first(self.quant(x))
        x = self.sum.cat([self.sum.add_relu(x, self.second(x)), x], 1)
        return self.dequant(self.head(x))

    torch.manual_seed(0)
    net = module_of(
        forward,
        quant=quantization.QuantStub(),
        first=nn.Sequential(nn.Conv2d(3, 4, 3, 1, 1), nn.BatchNorm2d(4), nn.ReLU()),
        second=nn.Sequential(nn.Conv2d(4, 4, 1), nn.BatchNorm2d(4), nn.Hardswish()),
        sum=nn.quantized.FloatFunctional(),
        head=nn.Sequential(nn.MaxPool2d(2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 4)),
        dequant=quantization.DeQuantStub(),
    )
    groups = [["first.0", "first.1", "first.2"], ["second.0", "second.1"]]
    with warnings.catch_warnings(action="ignore"):
        quantization.fuse_modules_qat(net, groups, inplace=True)
        net.qconfig = quantization.get_default_qat_qconfig("x86")
        quantization.prepare_qat(net, inplace=True)
    for _ in range(8):
        net(torch.randn(4, 3, 8, 8))
    return net.eval()
