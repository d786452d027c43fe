"""Layers whose translation to ONNX is unrolled, incomplete or missing."""

from collections.abc import Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import is_fake
from torch.nn import functional

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.torch.masks import HIDDEN_BY
from npu_mlir.frontends.torch.operators.folding import folding


def recurrent(
    kind: str,
    gates: Sequence[int],
    attributes: dict[str, Any],
    x: Any,
    initial: Any,
    weights: Sequence[Any],
    has_biases: bool,
    layers: int,
    dropout: float,
    is_training: bool,
    is_bidirectional: bool,
    batch_first: bool,
) -> tuple[Any, ...]:
    """One node for each layer. `gates` lists PyTorch's gates in ONNX's order."""
    if not isinstance(has_biases, int):
        raise CompileError(
            f"{kind} takes a PackedSequence, which is not supported; give it the padded tensor"
        )
    states = list(initial) if kind == "LSTM" else [initial]
    directions, size = 1 + is_bidirectional, states[0].shape[-1]
    if size != states[-1].shape[-1]:
        raise CompileError(
            "LSTM has a proj_size, which is not supported; "
            "loop over an LSTMCell and a Linear instead"
        )
    attributes = {key: value * directions for key, value in attributes.items()}
    attributes |= {"hidden_size": size, "direction": ("forward", "bidirectional")[is_bidirectional]}
    attributes |= {"linear_before_reset": 1} if kind == "GRU" else {}
    each, finals = 4 if has_biases else 2, []
    x = x.transpose(0, 1) if batch_first else x
    for layer in range(layers):
        own = weights[layer * directions * each :][: directions * each]
        with folding(*own):
            own = [torch.cat([w.split(size)[gate] for gate in gates]) for w in own]
            projection, recurrence, *biases = (torch.stack(own[i::each]) for i in range(each))
            bias = torch.cat(biases, 1) if biases else None
        first = [state.narrow(0, layer * directions, directions) for state in states]
        x, *last = torch.onnx.ops.symbolic_multi_out(
            kind,
            [x, projection, recurrence, bias, None, *first],
            attributes,
            dtypes=[x.dtype] * (1 + len(first)),
            shapes=[(len(x), *first[0].shape), *(state.shape for state in first)],
        )
        x = x.transpose(1, 2).flatten(2)
        finals.append(last)
    stacked = [torch.cat(parts) for parts in zip(*finals, strict=True)]
    return x.transpose(0, 1) if batch_first else x.view(x.shape), *stacked


def attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """A query that may attend to nothing gives zeros, not NaN."""
    if enable_gqa:
        key, value = (x.repeat_interleave(query.size(-3) // x.size(-3), -3) for x in (key, value))
    scores = query * (query.size(-1) ** -0.5 if scale is None else scale) @ key.transpose(-2, -1)
    if is_causal:
        scores = scores + torch.full(scores.shape[-2:], -torch.inf).triu(1)
    if attn_mask is None:
        return scores.softmax(-1) @ value
    with folding(attn_mask):
        bias = attn_mask if attn_mask.is_floating_point() else torch.where(attn_mask, 0, -torch.inf)
        is_blind = _hidden_by(bias).all(-1, keepdim=True)
        bias, may_be_blind = torch.where(is_blind, 0, bias), is_fake(bias) or bool(is_blind.any())
    result = (scores + bias).softmax(-1) @ value
    return torch.where(is_blind, 0, result) if may_be_blind else result


def _hidden_by(mask: Any) -> Any:
    if not is_fake(mask):
        return mask.isneginf()
    return torch.onnx.ops.symbolic(HIDDEN_BY, [mask], dtype=torch.bool, shape=mask.shape)


def average_pool(
    axes: int,
    input: Any,
    kernel_size: Any,
    stride: Any = (),
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Any:
    pool = getattr(functional, f"avg_pool{axes}d")
    window = input, kernel_size, stride or kernel_size, padding, ceil_mode
    if divisor_override is None:
        return pool(*window, count_include_pad)
    with folding():
        ones = torch.ones(1, *input.shape[-axes:]), *window[1:]
        usual = pool(*ones)
        factors = pool(*ones, True, divisor_override) / usual
    return pool(*window) * factors


def adaptive_volume_pool(input: Any, output_size: Any) -> Any:
    """Each plane, and then along the depth."""
    depth, *plane = [output_size] * 3 if isinstance(output_size, int) else output_size
    planes = functional.adaptive_avg_pool2d(input.flatten(0, -3)[None], plane)
    stacks = planes.reshape(1, -1, input.size(-3), planes.size(-2) * planes.size(-1))
    pooled = functional.adaptive_avg_pool2d(stacks, (depth or input.size(-3), stacks.size(-1)))
    return pooled.reshape(*input.shape[:-3], -1, *planes.shape[-2:])


def convolution(*operands: Any) -> Any:
    """What a trace holds. Its last operands choose among kernels."""
    return torch.convolution(*operands[:9])
