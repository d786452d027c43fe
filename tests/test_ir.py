"""The IR's text form, its verifier and its rewrite driver."""

import numpy as np
import pytest
from xdsl.ir import Block

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.dialects.registry import new_context, read_module
from npu_mlir.files import write_files
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import fused, named, names
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.text import Reader, module_files, print_module, weights_path
from npu_mlir.ir.types import F32, Type, Value
from npu_mlir.ir.verifier import verify

either_form = pytest.mark.parametrize("generic", [False, True])

ARRAYS = {
    "special": np.array([np.inf, -np.inf, np.nan, -0.0, 1e-45, 3.4028235e38, 0.1], F32),
    "nan_payloads": np.array([0x7FC00001, 0xFFC00000], np.uint32).view(F32),
    "half": np.array([65504, 6e-8, -0.0, np.nan], np.float16),
    "int64": np.array([-(2**63), 2**63 - 1]),
    "booleans": np.array([[True], [False]]),
    "scalar": np.array(-0.0, F32),
    "empty": np.zeros((0, 3), F32),
    "large": np.random.default_rng(0).integers(2**32, size=(500, 500), dtype=np.uint32).view(F32),
}


def model(build, name="layer"):
    """A module whose one output is `build(b, x)`. Everything in it bears `name`."""
    body = Block(arg_types=[Type((2,), F32).to_attribute()])
    result = build(tf.Builder(body, named(name)), body.args[0])
    return Function.build(body, [name], [(name, result)], {})


def parse(text):
    return Reader(new_context(), text, "test.mlir").read()


def last_op(module):
    return Function.main(module).returned[0].owner


def round_trip(module, generic):
    copy = parse(print_module(module, generic=generic))
    assert print_module(copy) == print_module(module)
    return copy


@either_form
@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
def test_constants_keep_every_bit(array, generic):
    copy = last_op(round_trip(model(lambda b, _: b.constant(array)), generic)).value
    assert (copy.dtype, copy.shape, copy.tobytes()) == (array.dtype, array.shape, array.tobytes())


@either_form
@pytest.mark.parametrize("number", [np.inf, -np.inf, np.nan, -0.0, 1e-300, 0.1, 1 / 3, 1e22])
def test_fields_keep_every_bit(number, generic):
    copy = round_trip(model(lambda b, x: b(tf.Elu(x, number))), generic)
    assert np.float64(last_op(copy).alpha).tobytes() == np.float64(number).tobytes()


@either_form
@pytest.mark.parametrize("name", ["卷积/é😀", 'a "b" \\n', "one\ntwo\t\0", "%x // -----", "{-#"])
def test_names_stay_text(name, generic):
    function = Function.main(round_trip(model(lambda b, x: b(tf.Relu(x)), name), generic))
    assert function.argument_names == function.result_names == [name]
    assert names(function.returned[0].owner.location) == [name]


@either_form
def test_fused_names_keep_their_order(generic):
    module = model(lambda b, x: b(tf.Relu(x)))
    last_op(module).location = fused(map(named, ["conv", "bn", "conv", "act"]))
    assert names(last_op(round_trip(module, generic)).location) == ["conv", "bn", "act"]


@either_form
def test_large_weights_lie_beside_the_file(tmp_path, generic):
    path, array = tmp_path / "model.mlir", ARRAYS["large"]
    write_files(module_files(model(lambda b, _: b.constant(array)), path, generic))
    assert path.stat().st_size < 1000
    assert last_op(read_module(path)).value.tobytes() == array.tobytes()

    archive = weights_path(path)
    archive.write_bytes(archive.read_bytes()[:5000])
    with pytest.raises(CompileError, match="not a whole weights archive"):
        read_module(path)
    archive.unlink()
    with pytest.raises(CompileError, match=r"keep the \.weights\.npz file"):
        read_module(path)


@pytest.mark.parametrize("in_file", [False, True])
def test_a_hundred_megabytes_keep_every_bit(tmp_path, in_file):
    bits = np.random.default_rng(0).integers(2**32, size=(5000, 5000), dtype=np.uint32)
    module, path = model(lambda b, _: b.constant(bits.view(F32))), tmp_path / "model.mlir"
    if in_file:
        write_files(module_files(module, path))
    copy = read_module(path) if in_file else parse(print_module(module))
    assert np.array_equal(last_op(copy).value.view(np.uint32), bits)


def test_weights_cannot_change_behind_the_ir():
    array = np.ones(4, F32)
    op = last_op(model(lambda b, _: b.constant(array)))
    array[0] = 2
    assert op.value[0] == 1
    with pytest.raises(ValueError, match="read-only"):
        op.value[0] = 2


def test_use_before_definition():
    module = model(lambda b, x: b(tf.Tanh(b(tf.Relu(x)))))
    body, tanh = Function.main(module).body, last_op(module)
    body.insert_op_before(body.detach_op(tanh), body.first_op)
    with pytest.raises(CompileError, match=r"tf\.Tanh: reads a value before its definition"):
        verify(module)
    with pytest.raises(CompileError, match="reads %2 before its definition"):
        parse(print_module(module))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("}\n}", "", "expected an op or '}', but found the end"),
        ("func.return", "] func.return", "expected an op or '}', but found ']'"),
        ("func.return ", "func.return\xa0", r"'\\xa0'; use a plain space"),
    ],
)
def test_a_slip_in_the_text_is_named(old, new, message):
    with pytest.raises(CompileError, match=message):
        parse(print_module(model(lambda b, x: x)).replace(old, new))


@either_form
def test_misspelt_field(generic):
    text = print_module(model(lambda b, x: b(tf.Elu(x, 0.5))), generic=generic)
    with pytest.raises(CompileError, match="unknown field 'alhpa'; did you mean 'alpha'"):
        parse(text.replace("alpha", "alhpa"))


def test_newer_version_is_refused():
    text = print_module(model(lambda b, x: x))
    with pytest.raises(CompileError, match="IR version 991; upgrade"):
        parse(text.replace("npu.version = ", "npu.version = 99"))


def test_rewrite_keeps_the_name_and_erases_what_is_left():
    def drop_negation(op: tf.Abs, b: tf.Builder) -> Value | None:
        return b(tf.Abs(op.input.owner.input)) if isinstance(op.input.owner, tf.Neg) else None

    function = Function.main(model(lambda b, x: b(tf.Abs(b(tf.Neg(b(tf.Neg(x))))))))
    assert rewrite(function, drop_negation) == 2
    assert [(op.name, names(op.location)) for op in function.walk()][:-1] == [("tf.Abs", ["layer"])]


def test_endless_pattern_is_named():
    def again(op: tf.Relu, b: tf.Builder) -> Value:
        return b(tf.Relu(op.input))

    with pytest.raises(CompileError, match=r"layer 'layer'.*pattern again never stops firing"):
        rewrite(Function.main(model(lambda b, x: b(tf.Relu(x)))), again)


def test_pattern_that_changes_a_type_is_named():
    def widen(op: tf.Relu, b: tf.Builder) -> Value:
        return b.reshape(op.input, (1, 2))

    with pytest.raises(CompileError, match=r"widen turned float32\[2\] into float32\[1, 2\]"):
        rewrite(Function.main(model(lambda b, x: b(tf.Relu(x)))), widen)
