"""Each instruction on random bytes: our numpy machine against Sophgo's simulator."""

import numpy as np
import pytest

import npu_mlir
from npu_mlir.cvi.isa import bf16
from npu_mlir.cvi.isa.arithmetic import RECORD

SIZE = 4096  # of each lane that the tests fill, and then compare
TEMPLATE = """
!bytes = tensor<8x{size}xi8>
func.func @main(%a: !bytes {{npu.name = "x"}}) -> (!bytes {{npu.name = "y"}})
    attributes {{npu.target = "cv181x"}} {{
  %x = cmd.input %a : memref<{total}xi8, "main">
  %y = cmd.alloc : memref<{total}xi8, "main">
  %m = cmd.alloc {{offset = 0}} : memref<{size}xi8, "local">
  cvi.load %x[0 : 8x1x{size}xi8] to %m[0 : 8x1x{size}xi8]
  {before}
  cvi.store %m[0 : 8x1x{size}xi8] to %y[0 : 8x1x{size}xi8]
  {after}
  %r = cmd.output %y : !bytes
  return %r : !bytes
}}
"""
RECORDS = "%m[3072 : 11x1x9xi8, strides [9, 9, 1]]"
BIAS = "%m[3072 : 11x1x1xbf16, strides [2, 2, 2], planes 2 by 4]"


def at(offset, shape, dtype="i8", more=""):
    return f"%m[{offset} : {shape}x{dtype}{more and ', '}{more}]"


def op(name, *operands, **fields):
    """The result is the last operand."""
    attributes = ", ".join(f"{key} = {value}" for key, value in fields.items())
    return f"cvi.{name} {', '.join(operands[:-1])} to {operands[-1]} {{{attributes}}}\n"


def images(dtype):
    return [at(offset, "11x5x7", dtype) for offset in (0, 512, 1024)]


(A, B, R), (UA, UB, UR), (FA, FB, FR) = map(images, ("i8", "ui8", "bf16"))
WIDE_A, WIDE_R = (at(offset, "11x5x7", more="planes 2 by 128") for offset in (0, 1024))
FILTER = at(512, "11x3x33", more="strides [99, 33, 1]")
FLOAT_FILTER = at(512, "11x3x33", "bf16", "strides [198, 66, 2]")
SUMS = at(1024, "11x3x5", more="planes 4 by 32")
FLOAT_SUMS = at(1024, "11x3x5", "bf16", "planes 2 by 64")
FIRST_SUMS = op("conv", A, FILTER, SUMS, partial=2)
FIRST_FLOAT_SUMS = op("conv", FA, FLOAT_FILTER, FLOAT_SUMS, partial=2)
SMALL = at(1024, "11x3x5")

BYTES = {
    "mul": op("mul", A, B, R, rshift=5),
    "mul by a multiplier": op("mul", A, B, R, rshift=5, per_channel=1, multiplier=1518500249),
    "mul into 16 bits": op("mul", A, "201 : ui8", WIDE_R),
    "mac": op("mac", A, "-77 : i8", WIDE_R),
    "add": op("add", WIDE_A, "-9001 : i16", R, rshift=7),
    "max": op("max", A, "-3 : i8", R),
    "min": op("min", UA, "200 : ui8", UR),
    "xor": op("xor", UA, UB, UR),
    "lookup": op("lookup", A, at(512, "8x16x16"), R),
    "strided copy": op(
        "copy",
        at(3, "11x5x3", more="strides [48, 0, 2]"),
        at(1025, "11x5x3", more="strides [64, 12, 3]"),
    ),
    "conv": op("conv", A, FILTER, RECORDS, SMALL, top=1, bottom=1, stride_y=2, pad_value=65500),
    "unsigned conv": op("conv", A, FILTER, RECORDS, at(1024, "11x3x5", "ui8"), relu=1),
    "double conv": op(
        *("conv", at(0, "12x5x7"), at(512, "11x2x24", more="strides [48, 24, 1]"), RECORDS, SMALL),
        double=1,
        gap_x=1,
        gap_y=1,
    ),
    "first sums": FIRST_SUMS,
    "further sums": FIRST_SUMS + op("conv", A, FILTER, SUMS, partial=3),
    "last sums": FIRST_SUMS + op("conv", A, FILTER, RECORDS, SUMS, partial=1),
    "depthwise": op(
        "depthwise", A, at(512, "11x3x3"), RECORDS, at(1024, "11x3x7"), left=2, pad_value=7
    ),
    "depthwise by a constant": op(
        "depthwise", A, "1 : i8", RECORDS, at(1024, "11x2x3"), b_h=4, b_w=5
    ),
    "max_pool": op(
        "max_pool", A, at(1024, "11x5x4"), b_w=3, left=1, right=1, stride_x=2, pad_value=65408
    ),
    "across lanes": op("move", at(0, "3x5x7", more="lane 6"), at(1024, "3x5x7", more="lane 1")),
    "to floats": op("move", A, FR),
    "unsigned to floats": op("move", UA, FR),
    "from pixels": op(
        "load", "%x[5 : 3x5x7xi8, strides [1, 21, 3]]", at(1024, "3x5x7"), function=1, transpose=1
    ),
}
FLOATS = {
    **{name: op(name, FA, FB, FR) for name in ("add", "sub", "mul", "mac", "max", "min")},
    **{f"{n} a constant": op(n, FA, "-0.3 : bf16", FR) for n in ("add", "mul", "mac", "max")},
    "lookup": op("lookup", FA, at(512, "8x32x8", "bf16"), FR),
    "conv": op("conv", FA, FLOAT_FILTER, BIAS, at(1024, "11x3x5", "bf16"), relu=1),
    "sums": FIRST_FLOAT_SUMS,
    "further sums": FIRST_FLOAT_SUMS + op("conv", FA, FLOAT_FILTER, FLOAT_SUMS, partial=3),
    "last sums": op("conv", FA, FLOAT_FILTER, BIAS, FLOAT_SUMS, partial=1),
    "depthwise": op(
        "depthwise", FA, at(512, "11x3x3", "bf16"), BIAS, at(1024, "11x3x7", "bf16"), left=2
    ),
    "max_pool": op("max_pool", FA, FR, b_w=2, left=1, pad_value=65407),
    "avg_pool": op("avg_pool", FA, "0.05 : bf16", at(1024, "11x2x3", "bf16"), b_h=4, b_w=5),
    "to bytes": op("move", FA, R),
    "to unsigned bytes": op("move", FA, UR),
}


def random_bytes(rng):
    memory = rng.integers(-128, 128, (8, SIZE), np.int8)
    records = memory[:, 3072 : 3072 + 18].view(RECORD)
    records["bias"] >>= 20
    records["multiplier"] = records["multiplier"] >> 2 | 1 << 30
    records["shift"] = rng.integers(3, 11, (8, 2))
    return memory


def random_floats(rng, spread):
    """With zeros, halves, and at a wide spread whatever overflows or vanishes."""
    values = rng.standard_normal((8, SIZE // 2)) * 2.0 ** rng.integers(
        -spread, spread + 1, (8, SIZE // 2)
    )
    values = np.where(rng.random(values.shape) < 0.2, np.round(values * 2) / 2, values)
    return bf16.bits(values).view(np.int8)


def require_same(simulate, tmp_path, samples, before="", after=""):
    source = tmp_path / "m.mlir"
    source.write_text(TEMPLATE.format(size=SIZE, total=8 * SIZE, before=before, after=after))
    model, feeds = npu_mlir.compile(source, skip="cvi-prefetch"), [{"x": x} for x in samples]
    model.emit("cvimodel", tmp_path / "m.cvimodel")
    for feed, theirs in zip(feeds, simulate(tmp_path / "m.cvimodel", feeds), strict=True):
        ours = model.run(feed)["y"]
        assert (ours != feed["x"]).any()
        np.testing.assert_array_equal(ours.view("<u2"), theirs["y"].reshape(8, -1).view("<u2"))


@pytest.mark.parametrize("name", BYTES)
def test_on_bytes(simulate, tmp_path, name):
    rng = np.random.default_rng(0)
    require_same(simulate, tmp_path, [random_bytes(rng) for _ in range(8)], BYTES[name])


@pytest.mark.parametrize("name", FLOATS)
def test_on_floats(simulate, tmp_path, name):
    rng = np.random.default_rng(0)
    samples = [random_floats(rng, spread) for spread in (*[0] * 12, 3, 7, 7, 70, 126)]
    require_same(simulate, tmp_path, samples, FLOATS[name])


def test_a_store_can_turn_channels_into_pixels(simulate, tmp_path):
    store = op("store", A, "%y[3 : 7x5x11xi8, strides [13, 100, 1]]", function=1, transpose=3)
    require_same(simulate, tmp_path, [random_bytes(np.random.default_rng(0))], after=store)
