"""Seeded calls of a transformer's kernels, and of layers with 4-bit and 2:4 weights."""

from dataclasses import replace

import numpy as np
from kernel_calls import part, random_product
from raw_calls import Call

from npu_mlir.numerics import int4, sparsity
from npu_mlir.runtime import parameters as p

F32 = p.TYPES.index(np.dtype("float32"))
NARROW = {
    "int4_conv": ("conv_int", "int4"),
    "sparse_conv_int": ("conv_int", "sparse"),
    "sparse_conv_real": ("conv_real", "real"),
}


def stored(bench, form, shape):
    """Seeded weights of (outputs, taps, inputs) in that form, and its table."""
    if form == "dense":
        return bench.constant(bench.values("int8", np.prod(shape))), None
    if form in ("sparse", "real"):
        weights = np.maximum(bench.values("int8", shape), bench.pick(-127, -127, -128))
        weights = (
            np.float32(weights / 128 / np.prod(shape[1:]) ** 0.5) if form == "real" else weights
        )
        kept = bench.rng.random(sparsity.in_groups(weights).shape).argsort() < 2
        weights *= kept.reshape(*shape[:2], -1)[..., : shape[2]]
        return map(bench.constant, sparsity.pack(weights))
    codes = bench.values("int8", shape) >> 4
    factors = bench.rng.integers(-15, 16, (*shape[:2], int4.block_count(shape[2])), "int8")
    return bench.constant(int4.pack(codes)), bench.pick(None, bench.constant(factors))


def random_narrow_product(bench, kernel, scale=1):
    """Mostly of so few pixels that the weights keep their form."""
    size = bench.pick((1, 1), (1, 1), (1, 3), (2, 2), (4, 1), None)
    dense, form = NARROW[kernel]
    call = random_product(bench, dense, scale, bench.pick((1, 1, 1), (1, 1, 1), None), size)
    q = call.parameters._replace(weight_zero_point=0)
    taps = q.window.rows.size * q.window.columns.size
    weights, table = stored(bench, form, (q.output.channels, taps, q.input.channels // q.groups))
    inputs = (call.inputs[0], weights, *call.inputs[2:], table)
    return replace(call, kernel=kernel, parameters=q, inputs=inputs)


def random_token_conv(bench, kernel, scale=1):
    pick, rng = bench.pick, bench.rng
    tokens, depth = pick(1, 1, 3, 7, 26) * scale, pick(5, 64, 100, 192)
    channels, storage = pick(3, 16, 64, 90, 200, 800), pick(0, 1, 2)
    peaks = rng.uniform(0.5, 2, (tokens, 1)).astype("float32")
    x_at = bench.place(np.hstack([bench.values("int8", (tokens, depth)), peaks.view("int8")]))
    x = p.Tensor(0, tokens, 1, depth + 4, depth + 4, 0, 1, 0, pick(0, 0, -3))
    y, y_at = bench.tensor(
        pick("float32", "float32", "int8", "int16"), tokens, 1, channels, gaps=True
    )
    added, added_at = bench.tensor("float32", tokens, 1, channels, gaps=True)
    weights, table = stored(bench, ("dense", "int4", "sparse")[storage], (channels, 1, depth))
    tables = [
        rng.integers(-999, 999, channels, "int32"),
        (rng.uniform(0.005, 0.02, channels) / depth**0.5).astype("float32"),
        bench.values("float32", channels),
    ]
    bias, scales, offsets = map(bench.constant, tables)
    product = p.Product(x, y, rounding=1, bounds=bench.bounds(y), residual=p.Residual(added))
    residual = pick(None, added_at) if y.type == F32 else None
    inputs = (x_at, weights, bias, scales, None, residual, table, offsets)
    spans = part(bench, tokens), part(bench, channels)
    return Call(kernel, p.TokenProduct(product, storage), y_at, inputs, *spans)


def random_tokenwise(bench, kernel, scale=1):
    pick, block = bench.pick, bench.pick(1, 1, 2, 8, 16, 32, 64, 128)
    tokens, depth, rounds = pick(1, 6) * scale, block * pick(1, 3, 13), pick(0, 1)
    (x, x_at), (gate, gate_at) = (
        bench.tensor("float32", tokens, 1, depth, gaps=True) for _ in "xg"
    )
    y, y_at = bench.tensor("int8" if rounds else "float32", tokens, 1, depth + 4 * rounds)
    tables = [np.pad(bench.values("float32", depth) / block**0.5, (0, -depth % 16)) for _ in "go"]
    parameters = p.of_kernel(kernel)(x, gate, y, pick(*range(6)), block, 0.01, 1e-20, 1 / 127)
    inputs = (x_at, pick(None, gate_at), *(bench.constant(t.astype("float32")) for t in tables))
    return Call(kernel, parameters, y_at, inputs, part(bench, tokens), range(y.channels))


def heads_in_any_order(bench, dtype, shape):
    order = bench.pick((0, 1, 2), (0, 1, 2), (1, 0, 2), (1, 0, 2), (0, 2, 1))
    tensor, at = bench.tensor(dtype, *(shape[axis] for axis in order), gaps=True)
    strides = (tensor[4 + order.index(axis)] for axis in range(3))
    return p.Tensor(tensor.type, *shape, *strides, 0, tensor.zero_point), at


def random_mask(bench, heads, queries, keys):
    """Each row hides its last keys, or all, and some others a little."""
    shape = bench.pick(1, heads), bench.pick(1, queries), keys
    is_hidden = np.arange(keys) >= bench.rng.integers(keys + 1, size=(*shape[:2], 1))
    others = bench.values("float32", shape) * (bench.rng.random(shape) < 0.2)
    mask = np.where(is_hidden, bench.pick(-np.inf, -3e38, -3e38, -50), others).astype("float32")
    strides = np.broadcast_to(mask, (heads, queries, keys)).strides[:2]
    return p.Tensor(F32, heads, queries, keys, *(s // 4 for s in strides), 1), bench.place(mask)


def random_attention(bench, kernel, scale=1):
    pick, dtype = bench.pick, bench.pick("float32", "int8")
    shared, queries, keys = pick(1, 2), pick(1, 3, 5, 14) * scale, pick(1, 7, 16, 64, 70, 150)
    heads, depth, channels = shared * pick(1, 1, 3), pick(3, 32, 64, 72), pick(5, 32, 64, 112)
    shapes = (heads, queries, depth), (shared, keys, depth), (shared, keys, channels)
    tensors = [heads_in_any_order(bench, dtype, shape) for shape in shapes]
    tensors.append(random_mask(bench, heads, queries, keys))
    by_heads = pick(0, 1)
    y, y_at = bench.tensor("float32", *(queries, heads)[:: 1 - 2 * by_heads], channels, gaps=True)
    unit = 1 if dtype == "float32" else 1 / 128
    factors = 2 * unit**2 / depth**0.5, 255.0, 1 if dtype == "float32" else unit / 255
    fields = (*(t for t, _ in tensors), y, by_heads, pick(0, 1), pick(0, 1), *factors)
    inputs = (*(at for _, at in tensors[:3]), pick(None, tensors[3][1], tensors[3][1]))
    spans = part(bench, y.height), range(channels)
    return Call(kernel, p.of_kernel(kernel)(*fields), y_at, inputs, *spans)


def forgive_neighbouring_steps(call, ours, theirs):
    """Floats that differ in their last bits may round apart, though seldom."""
    if call.kernel == "tokenwise" and ours.dtype == np.int8:
        y = call.parameters.output
        ours, theirs = (
            a.reshape(y.height, -1)[call.rows.start : call.rows.stop] for a in (ours, theirs)
        )
        peaks = [a[:, -4:].copy().view("float32") for a in (ours, theirs)]
        np.testing.assert_allclose(*peaks, 1e-4, err_msg=str(call))
        apart = np.abs(ours[:, :-4].astype(int) - theirs[:, :-4])
        assert apart.max() <= 1, call
        assert apart.sum() <= 1 + apart.size // 1000, call
        ours[:] = theirs
    if call.kernel == "attention" and call.parameters.queries.type != F32:
        is_apart = np.abs(ours - theirs) > 1e-5
        assert is_apart.sum() <= call.parameters.output.channels * (1 + ours.size // 5000), call
        np.testing.assert_allclose(ours, theirs, 0, 2 / 255, err_msg=str(call))
        ours[:] = theirs
