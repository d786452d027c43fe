"""`tosa` text that other tools write: its forms, the ops that we never emit, and its mistakes."""

import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from exports.export_judges import iree
from support import need_program

import npu_mlir
from npu_mlir.api import import_model
from npu_mlir.cli import npuc, translate

SCALARS = {"i1": "?", "i8": "i1", "i16": "i2", "i32": "i4", "f32": "f4"}
IMAGE = (1, 5, 6, 2)
WINDOW = "pad = array<i64: 1, 0, 1, 1>, stride = array<i64: 1, 2>"
IGNORE = "nan_mode = #tosa.nan_mode<IGNORE>"


class Text:
    """Writes a function of an int8 image `x` and a float one `f`. A value is (name, type)."""

    def __init__(self):
        self.lines, self.rng = [], np.random.default_rng(0)
        self.x, self.f = ("%x", tensor(IMAGE, "i8")), ("%f", tensor(IMAGE, "f32"))

    def op(self, kind, operands, type, fields=""):
        names, types = (", ".join(value[i] for value in operands) for i in (0, 1))
        name, fields = f"%{len(self.lines)}", f" <{{{fields}}}>" if fields else ""
        self.lines.append(f'{name} = "tosa.{kind}"({names}){fields} : ({types}) -> {type}')
        return name, type

    def const(self, values, scalar):
        values = np.asarray(values, SCALARS[scalar])
        type = tensor(values.shape, scalar)
        return self.op("const", [], type, f'values = dense<"0x{values.tobytes().hex()}"> : {type}')

    def random(self, shape, scalar, low=-127, high=128):
        return self.const(self.rng.integers(low, high, shape), scalar)

    def shape(self, *lengths):
        values = f"values = dense<{list(lengths)}> : tensor<{len(lengths)}xindex>"
        return self.op("const_shape", [], f"!tosa.shape<{len(lengths)}>", values)

    def rescale(self, value, shifts, scalar="i8", zeros=(0, 5), mode="DOUBLE", signs=(0, 0)):
        stem, source = value[1][:-1].rsplit("x", 1)
        numbers = [self.random(len(shifts), "i32", 2**30, 2**31), self.const(shifts, "i8")]
        numbers += [self.const([zeros[0]], source), self.const([zeros[1]], scalar)]
        flags = zip(
            ("per_channel", "input_unsigned", "output_unsigned"),
            (len(shifts) > 1, *signs),
            strict=True,
        )
        fields = "".join(f"{name} = {str(bool(flag)).lower()}, " for name, flag in flags)
        fields += f"scale32 = true, rounding_mode = #tosa.rounding_mode<{mode}_ROUND>"
        return self.op("rescale", [value, *numbers], f"{stem}x{scalar}>", fields)

    def product(self, kind, weights, shape, fields, source=None):
        source = source or self.x
        scalar, sums = ("f32", "f32") if "f32" in source[1] else ("i8", "i32")
        zeros = [self.const([zero * (scalar == "i8")], scalar) for zero in (-7, 3)]
        operands = [source, self.random(weights, scalar), self.random(shape[-1], sums), *zeros]
        return self.op(kind, operands, tensor(shape, sums), f"{fields}, acc_type = {sums}")

    def function(self, results):
        names, types = (", ".join(value[i] for value in results) for i in (0, 1))
        head = f"func.func @main(%x: {self.x[1]}, %f: {self.f[1]}) -> ({types}) {{"
        return "\n".join([head, *self.lines, f"return {names} : {types}", "}"])


def tensor(shape, scalar):
    return f"tensor<{''.join(f'{length}x' for length in shape)}{scalar}>"


def layers(t):
    plain = "pad = array<i64: 1, 1, 0, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>"
    sums = t.product("conv2d", (2, 3, 2, 2), IMAGE, plain)
    yield from (sums, t.rescale(sums, [39, 40]), t.rescale(sums, [39, 40], mode="SINGLE"))
    yield t.rescale(t.product("depthwise_conv2d", (3, 2, 2, 2), (1, 5, 6, 4), plain), [39])
    grown = "out_pad = array<i64: 0, 1, -1, 0>, stride = array<i64: 2, 2>"
    yield t.rescale(t.product("transpose_conv2d", (3, 3, 3, 2), (1, 12, 12, 3), grown), [39])
    yield t.product("transpose_conv2d", (3, 3, 3, 2), (1, 12, 12, 3), grown, t.f)
    yield from volumes(t)
    pooled = [t.x, t.const([9], "i8"), t.const([-4], "i8")]
    fields = f"kernel = array<i64: 2, 2>, {WINDOW}, acc_type = i32"
    yield t.op("avg_pool2d", pooled, tensor((1, 5, 4, 2), "i8"), fields)
    steps = [t.x, t.shape(4, 2, 6, 4), t.shape(-1, 0), t.shape(1, 2)]
    for mode, scalar in (("BILINEAR", "i32"), ("NEAREST_NEIGHBOR", "i8")):
        yield t.op(
            "resize", steps, tensor((1, 10, 9, 2), scalar), f"mode = #tosa.resize_mode<{mode}>"
        )
    yield t.op(
        "resize",
        [t.f, *steps[1:]],
        tensor((1, 10, 9, 2), "f32"),
        "mode = #tosa.resize_mode<BILINEAR>",
    )
    deep, zeros = tensor((1, 1, 600), "i8"), [t.const([zero], "i8") for zero in (127, -128)]
    row = t.op("reshape", [t.x, t.shape(1, 1, 60)], tensor((1, 1, 60), "i8"))
    operands = [t.op("tile", [row, t.shape(1, 1, 10)], deep), t.random((1, 600, 3), "i8", 120)]
    yield t.op("matmul", [*operands, *zeros], tensor((1, 1, 3), "i32"))


def volumes(t):
    window = "pad = array<i64: 1, 1, 0, 1, 0, 0>, stride = array<i64: 2, 1, 1>"
    window += ", dilation = array<i64: 1, 2, 1>"
    for image, scalar in ((t.f, "f32"), (t.x, "i8")):
        volume = t.op("reshape", [image, t.shape(1, 5, 3, 2, 2)], tensor((1, 5, 3, 2, 2), scalar))
        yield (sums := t.product("conv3d", (3, 3, 2, 2, 2), (1, 3, 2, 1, 3), window, volume))
    yield t.rescale(sums, [39, 40, 39])


def arithmetic(t):
    other = t.op("reverse", [t.x], t.x[1], "axis = 2 : i32")
    for mode in ("SINGLE", "DOUBLE"):
        wide = [t.rescale(v, [12], "i32", (3, 0), mode) for v in (t.x, other)]
        for kind in ("add", "maximum"):
            yield t.rescale(t.op(kind, wide, wide[0][1]), [50], mode=mode)
        yield t.rescale(t.x, [33], zeros=(-9, 2), mode=mode)
    yield t.rescale(t.x, [31, 32], zeros=(1, 2))
    yield t.rescale(t.x, [31], zeros=(-128, 0), signs=(1, 0))
    yield t.rescale(t.x, [30], zeros=(0, -128), signs=(0, 1))
    a, b, counts = *wide, t.random(IMAGE, "i32", 0, 32)
    yield from (t.op(f"bitwise_{kind}", [a, b], a[1]) for kind in ("and", "or", "xor"))
    yield from (t.op(f"logical_{side}_shift", [a, counts], a[1]) for side in ("left", "right"))
    yield t.op("arithmetic_right_shift", [a, counts], a[1], "round = true")
    yield t.op("mul", [a, b, t.const([24], "i8")], a[1])
    yield t.op("clz", [a], a[1])
    yield t.op("negate", [t.x, t.const([9], "i8"), t.const([-20], "i8")], t.x[1])
    yield t.op("cast", [t.f], t.x[1])
    yield t.op(
        "reduce_any",
        [t.op("greater", [a, b], tensor(IMAGE, "i1"))],
        tensor((1, 5, 6, 1), "i1"),
        "axis = 3 : i32",
    )
    rows = t.op("reshape", [t.f, t.shape(5, 6, 2)], tensor((5, 6, 2), "f32"))
    yield t.op("gather", [rows, t.random((5, 3), "i32", 0, 6)], tensor((5, 3, 2), "f32"))
    logs = t.op("log", [t.f], t.f[1])  # half of these are NaN
    gaps = t.op(
        "select",
        [
            t.op("greater", [t.f, t.const([[[[0]]]], "f32")], tensor(IMAGE, "i1")),
            logs,
            t.const([[[[np.nan]]]], "f32"),
        ],
        t.f[1],
    )
    yield t.op("maximum", [gaps, t.f], t.f[1], IGNORE)
    yield t.op("clamp", [gaps], t.f[1], f"min_val = 1.0 : f32, max_val = 4.0 : f32, {IGNORE}")
    yield t.op("reduce_min", [gaps], tensor((1, 5, 6, 1), "f32"), f"axis = 3 : i32, {IGNORE}")


@pytest.mark.parametrize("ops", [layers, arithmetic])
def test_ops_give_what_iree_gives(ops, tmp_path):
    t, path = Text(), tmp_path / "m.mlir"
    path.write_text(t.function(list(ops(t))))
    x, f = t.rng.integers(-128, 128, IMAGE, "i1"), t.rng.integers(-600, 600, IMAGE).astype("f4") / 4
    model, theirs = npu_mlir.compile(path), iree(path, "llvm-cpu")([x, f])
    for engine in ("native", "reference"):
        ours = model.run({"input0": x, "input1": f}, engine=engine)
        for (name, y), expected in zip(ours.items(), theirs, strict=True):
            tolerance = 1e-5 * (y.dtype.kind == "f")
            np.testing.assert_allclose(
                y, expected, tolerance, 10 * tolerance, err_msg=name, strict=True
            )


# In the custom form of LLVM 21 and 22, with a resource, and with locations defined after their use.
MODEL = Path(__file__).with_name("dense.tosa.mlir").read_text()
FEED = {"in": np.float32([[[[1, -1]]]]) * -2}
RESULT = [[[[2.5, 0.0]]]]


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "m.mlir").write_text(MODEL)
    return path


def test_names_weights_and_results(path):
    model = npu_mlir.compile(path)
    assert model.run(FEED)["out"].tolist() == RESULT
    assert [layer.name for layer in model.layers] == ["dénse"]
    cut = npu_mlir.compile(path, inputs={"in": (3, 1, 1, 2)}, outputs=["dénse"])
    assert cut.run({"in": np.zeros((3, 1, 1, 2), "f4")})["dénse"][2].tolist() == [[[0.5, -2]]]


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--mlir-print-op-generic", "--mlir-print-debuginfo"],
        ["--mlir-print-debuginfo"],
        ["--mlir-print-elementsattrs-with-hex-if-larger=0", "--mlir-print-value-users"],
    ],
)
def test_text_as_iree_opt_prints_it(flags, path, monkeypatch):
    generic = re.sub(r"(tosa\.\w+) (%[^{]*) (\{.*\}) :", r'"\1"(\2) <\3> :', MODEL)
    command = [need_program("iree-opt"), *flags]
    printed = subprocess.run(
        command, input=generic.encode(), capture_output=True, check=True
    ).stdout
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(printed)))
    assert translate.main(["-o", str(path)]) == 0
    assert "tf.Conv2D" in path.read_text()
    assert npu_mlir.compile(path).run(FEED)["out"].tolist() == RESULT


def test_quantized_types_give_the_ends_their_scales(path):
    path.write_text("""
        !u = tensor<2x!quant.uniform<u8:f32, 5.000000e-01:130>>
        func.func @main(%x: !u) -> !u {
          %y = tosa.reverse %x {axis = 0 : i32} : (!u) -> !u
          return %y : !u
        }""")
    model = npu_mlir.compile(path)
    assert (model.outputs["output0"].scale, model.inputs["input0"].zero_point) == (0.5, 130)
    assert model.run({"input0": np.uint8([3, 250])})["output0"].tolist() == [250, 3]


def test_inspect_lists_the_ops(path, capsys):
    assert npuc.main(["inspect", str(path)]) == 0
    assert "tosa.conv2d" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("tosa.clamp", "tosa.rfft2d", 9, "is not supported; replace the layer"),
        ("tosa.clamp", "arith.negf", 9, "arith.negf is no tosa op; lower it"),
        ("tosa.clamp", "tosa.while_loop", 9, "without control flow"),
        ("%b, %z, %z {", "%b {", 8, "takes 5 operands.*TOSA 1.0"),
        ("clamp %0", "clamp %7", 9, "%7 is not defined above"),
        ("%1 = ", "%0 = ", 9, "%0 is defined twice"),
        ("max_val", "max_fp", 9, "lacks 'max_val'"),
        ("{max_val", "{mode = 3, max_val", 9, "mode=3 is not supported"),
        ("{max_val", "{nan_mode = DROP, max_val", 9, "nan_mode cannot be DROP"),
        ("i64: 0, 0, 0, 0", "i64: 0, 0", 8, "check the op"),
        ("i64: 0, 0, 0, 0", "i64: 0, 0, 0, 1", 8, r"gives float32\[1, 1, 2, 2\], but declares"),
        ("i64: 0, 0, 0, 0", "i64: 0, 0, 0, x", 8, "'x' is no i64"),
        ("dense<0.0>", "dense<1.0>", 8, "floats have no zero point"),
        ("5.000000e-01, ", "", 6, r"its data is not \[2\] elements of f32"),
        ("resource<w.0>", "resource<__elided__>", 5, "lacks the resource.*nothing elided"),
        ("00008040", "", 5, "its data is not"),
        ("?x1x1x2xf32", "1x1x1x2xf64", 4, "f64 tensors are not supported"),
        ("!image = ", "!other = ", 4, "!image is not defined"),
        ("return %1 : !image", "return", 10, "must end by returning"),
        ('loc("relu") // "(', 'loc("relu)', 9, "a string that ends on its line"),
    ],
)
def test_a_mistake_names_its_line_and_a_way_out(old, new, line, words, path):
    path.write_text(MODEL.replace(old, new, 1))
    with pytest.raises(npu_mlir.CompileError, match=rf"m\.mlir:{line}: .*{words}"):
        npu_mlir.compile(path)


def test_damage_gives_an_error_and_never_a_crash(path):
    cuts = [MODEL[:end] for end in range(MODEL.index("tosa.") + 6, len(MODEL) - 2, 7)]
    for text in cuts:
        path.write_text(text)
        with pytest.raises(npu_mlir.CompileError, match=r"m\.mlir:\d+: "):
            import_model(path)
