"""Operators that export cannot follow, or that its translation to ONNX unrolls or gets wrong."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from npu_mlir.frontends.torch.operators.layers import (
    adaptive_volume_pool,
    attention,
    average_pool,
    convolution,
    recurrent,
)
from npu_mlir.frontends.torch.operators.quantization import (
    dequantize,
    fake_quantize,
    observed_fake_quantize,
    per_tensor,
    quantize,
)
from npu_mlir.frontends.torch.operators.selections import (
    both_sides,
    put,
    scatter_reduce,
    sort,
    spread,
)


def _nothing(*_: Any, **__: Any) -> None:
    """A program asserts the dtypes that it saw, but all floats are float32 here."""


RESTATED: dict[str, Callable[..., Any]] = {
    "_convolution": convolution,
    "data.__get__": torch.detach,
    "_assert_tensor_metadata": _nothing,
    "wrap_with_set_grad_enabled": lambda _, body, *operands: body(*operands),
    "cond": both_sides,
    "fused_moving_avg_obs_fake_quant": observed_fake_quantize,
}
"""Stand-ins that serve a rehearsal too."""

SYMBOLIC: dict[str, Callable[..., Any]] = {
    "scaled_dot_product_attention": attention,
    "__setitem__": partial(put, torch.Tensor.__setitem__),
    "index_put_": partial(put, torch.ops.aten.index_put_),
    "sort": sort,
    "argsort": lambda *given, **named: sort(*given, **named)[1],
    "var": partial(spread, torch.var),
    "std": partial(spread, torch.std),
    "scatter_reduce": scatter_reduce,
    "scatter_reduce_": lambda x, *rest, **named: x.copy_(scatter_reduce(x, *rest, **named)),
    "avg_pool2d": partial(average_pool, 2),
    "avg_pool3d": partial(average_pool, 3),
    "adaptive_avg_pool3d": adaptive_volume_pool,
    "lstm": partial(recurrent, "LSTM", (0, 3, 1, 2), {}),
    "gru": partial(recurrent, "GRU", (1, 0, 2), {}),
    "rnn_tanh": partial(recurrent, "RNN", (0,), {"activations": ["Tanh"]}),
    "rnn_relu": partial(recurrent, "RNN", (0,), {"activations": ["Relu"]}),
    "fake_quantize_per_channel_affine": fake_quantize,
    "fake_quantize_per_tensor_affine": per_tensor(fake_quantize),
    "_fake_quantize_learnable_per_channel_affine": fake_quantize,
    "_fake_quantize_learnable_per_tensor_affine": per_tensor(fake_quantize),
    "quantized_decomposed::quantize_per_channel": quantize,
    "quantized_decomposed::quantize_per_tensor": per_tensor(quantize),
    "quantized_decomposed::dequantize_per_channel": dequantize,
    "quantized_decomposed::dequantize_per_tensor": per_tensor(dequantize),
}
"""Stand-ins for the capture alone. They may hold ONNX nodes, which compute nothing in PyTorch."""
