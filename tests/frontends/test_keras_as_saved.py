"""Keras models that are stateful, or that Keras has quantized."""

import numpy as np
import pytest
from support import need, sqnr
from tensorflow_support import noise

import npu_mlir
from npu_mlir.dialects import npu

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(("package", "suffix"), [("keras", "keras"), ("tf_keras", "h5")])
def test_stateful_layers_remember_until_a_reset(package, suffix, tmp_path):
    (keras := need(package)).utils.set_random_seed(0)
    layers, options = keras.layers, {"stateful": True, "return_sequences": True}
    x = keras.Input((2, 4), batch_size=3, name="x")
    shared = layers.SimpleRNN(4, name="twice", **options)
    both = layers.Bidirectional(layers.LSTM(3, name="both", **options))(shared(shared(x)))
    model = keras.Model(x, layers.GRU(2, name="y", stateful=True)(both))
    model.save(path := tmp_path / f"model.{suffix}")
    compiled, feeds = npu_mlir.compile(path), [noise(3, 2, 4, seed=seed) for seed in range(3)]
    assert (list(compiled.inputs), list(compiled.outputs)) == (["x"], ["y"])
    expected = [np.asarray(model(feed)) for feed in feeds]
    for _ in range(2):
        assert sqnr(expected, [compiled.run({"x": feed})["y"] for feed in feeds]) > 100
        compiled.reset()


@pytest.mark.parametrize(
    ("mode", "block", "bits"), [("int8", None, [8] * 3), ("int4", -1, [4] * 3), ("int4", 16, [])]
)
def test_quantized_weights_stay_small_or_are_noted(mode, block, bits, tmp_path, caplog):
    (keras := need("keras")).utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((3,), 1, "int32", name="x"),
            keras.layers.Embedding(10, 32),
            keras.layers.EinsumDense("abc,cde->abde", (3, 2, 16), "tanh", "de"),
            keras.layers.EinsumDense("abde,def->abf", (3, 32)),
            keras.layers.Dense(8, "tanh", bias_initializer="random_normal", name="y"),
        ]
    )
    model.quantize(mode, block and keras.quantizers.Int4QuantizationConfig(block_size=block))
    model.save(path := tmp_path / "model.keras")
    compiled, x = npu_mlir.compile(path), np.int32([[1, 9, 4]])
    assert sqnr(model(x), compiled.run({"x": x})["y"]) > (35 if mode == "int8" else 100)
    packed = (op for op in compiled.module.walk() if isinstance(op, npu.CompressedConv))
    assert [op.weight_bits for op in packed] == bits
    assert ("held as float32" in caplog.text) == (mode == "int4")
