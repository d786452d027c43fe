"""Keras files of both generations, and the SavedModels that they export."""

import json

import numpy as np
import pytest
from support import need
from tensorflow_support import assert_matches, check_file, imported, noise, op_names

import npu_mlir
from npu_mlir.diagnostics import CompileError
from npu_mlir.ir.locations import layer_name

tf, h5py = need("tensorflow"), need("h5py")
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(params=["keras", "tf_keras"])
def keras(request):
    package = need(request.param)
    package.utils.set_random_seed(0)
    return package


def vision(layers, x):
    x = layers.BatchNormalization()(layers.Conv2D(8, 3, dilation_rate=2, padding="same")(x))
    x = layers.SeparableConv2D(8, 3, activation="gelu")(layers.PReLU(shared_axes=[1, 2])(x))
    x = layers.GroupNormalization(2)(layers.Conv2DTranspose(4, 3, 2)(layers.Dropout(0.5)(x)))
    x = layers.UpSampling2D(interpolation="bilinear")(layers.Conv2D(4, 1, groups=2)(x))
    return layers.GlobalAveragePooling2D()(layers.UpSampling2D()(x * 2 + 1))


def recurrent(layers, x):
    x = layers.Bidirectional(layers.LSTM(5, return_sequences=True))(x)
    return layers.GRU(4)(layers.TimeDistributed(layers.Dense(3))(x))


def masked(layers, x):
    return layers.SimpleRNN(3)(layers.Masking()(layers.ReLU(threshold=1.0)(x)))


def attention(layers, x):
    x = layers.Conv1D(8, 3, padding="causal", dilation_rate=2)(x)
    mixed = layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True)
    return layers.LayerNormalization()(layers.Add()([x, mixed]))


def seeded(keras, build, shape):
    x = keras.Input(shape[1:], name="x")
    model = keras.Model(x, keras.layers.Dense(3, name="y")(build(keras.layers, x)))
    shifts = (abs(noise(*w.shape, seed=i)) / 10 for i, w in enumerate(model.get_weights()))
    model.set_weights([w + shift for w, shift in zip(model.get_weights(), shifts, strict=True)])
    return model


def check(model, path, shape):
    model.save(path)
    x = noise(*shape)
    return check_file(path, {"x": x}, {"y": np.asarray(model(x))})


@pytest.mark.parametrize(
    ("build", "shape"), [(vision, (1, 7, 6, 3)), (masked, (2, 7, 3)), (attention, (2, 7, 3))]
)
def test_layers_match_keras(keras, build, shape, tmp_path):
    check(seeded(keras, build, shape), tmp_path / "model.keras", shape)


def test_recurrent_layers_stay_rolled(keras, tmp_path):
    function = check(seeded(keras, recurrent, (2, 7, 3)), tmp_path / "model.h5", (2, 7, 3))
    loops = [op for op in function.walk() if op.name == "tf.For"]
    assert [loop.count for loop in loops] == [7, 7, 7]
    assert len(loops[-1].results) == loops[-1].carried  # the GRU keeps no earlier steps
    assert "tf.BatchMatMulV2" not in op_names(function)


def test_a_masked_embedding(keras, tmp_path):
    x, tokens = keras.Input((5,), dtype="int32", name="x"), np.int32([[3, 9, 1, 0, 0]])
    y = keras.layers.GRU(4, name="y")(keras.layers.Embedding(10, 4, mask_zero=True)(x))
    (model := keras.Model(x, y)).save(tmp_path / "model.keras")
    check_file(tmp_path / "model.keras", {"x": tokens}, {"y": np.asarray(model(tokens))})


def test_an_exported_saved_model_keeps_its_signature(keras, tmp_path):
    model, x = seeded(keras, lambda layers, x: layers.LSTM(4)(x), (1, 5, 3)), noise(1, 5, 3)
    model.export(str(tmp_path))
    expected = tf.saved_model.load(str(tmp_path)).signatures["serving_default"](x=x)
    assert_matches(imported(tmp_path), {"x": x}, {k: v.numpy() for k, v in expected.items()})


def test_layers_keep_their_names_and_can_be_ends(keras, tmp_path):
    first, second = keras.layers.Dense(4, name="dense"), keras.layers.Dense(2, name="dense_1")
    keras.Sequential([keras.Input((3,), name="In put"), first, second]).save(tmp_path / "m.h5")
    function, x, h = imported(tmp_path / "m.h5"), noise(1, 3), noise(1, 4)
    products = [layer_name(op) for op in function.walk() if op.name == "tf.MatMul"]
    assert products == ["dense/MatMul", "dense_1/MatMul"]
    assert_matches(
        imported(tmp_path / "m.h5", outputs=["dense"]), {"In put": x}, {"dense": first(x)}
    )
    tail = imported(tmp_path / "m.h5", {"dense": (1, 4)})
    assert_matches(tail, {"dense": h}, {"dense_1": second(h)})


def test_several_inputs_and_outputs(keras, tmp_path):
    inputs = {name: keras.Input((3,), name=name) for name in ("b", "a")}
    difference = keras.layers.Subtract(name="minus")([inputs["a"], inputs["b"]])
    model = keras.Model(inputs, [difference, keras.layers.ReLU(name="clipped")(inputs["b"])])
    model.save(tmp_path / "model.keras")
    feed = {"a": noise(1, 3), "b": noise(1, 3, seed=1)}
    expected = dict(zip(("minus", "clipped"), model(feed), strict=True))
    assert_matches(imported(tmp_path / "model.keras"), feed, expected)


@pytest.mark.parametrize("suffix", [".h5", ".keras"])
def test_a_lambda_layer_is_refused_and_never_run(keras, suffix, tmp_path):
    marker = tmp_path / "ran"
    name = str(marker)
    layer = keras.layers.Lambda(lambda x: open(name, "w").close() or x, name="mine")
    keras.Sequential([keras.Input((3,)), layer]).save(tmp_path / f"model{suffix}")
    marker.unlink(missing_ok=True)
    with pytest.raises(CompileError, match=r"layer 'mine'.*Lambda.*SavedModel"):
        imported(tmp_path / f"model{suffix}")
    assert not marker.exists()


def test_a_stateful_layer_in_a_saved_model_is_refused(tmp_path):
    keras = need("keras")
    x = keras.Input((2, 3), batch_size=1)
    model = keras.Model(x, keras.layers.SimpleRNN(2, stateful=True)(x))
    model.export(tmp_path / "saved", input_signature=[tf.TensorSpec(x.shape)], verbose=False)
    with pytest.raises(CompileError, match=r"changes a variable.*states.*\.keras"):
        imported(tmp_path / "saved")


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (None, "weights but no model"),
        ({"class_name": "Mine", "module": "my_layers"}, "outside Keras"),
        ({"class_name": "TFOpLambda", "config": {"function": "print"}}, "may have effects"),
        ({"class_name": "Unknown", "config": {}}, "cannot be read.*SavedModel"),
    ],
)
def test_files_that_keras_should_not_load(layer, message, tmp_path):
    with h5py.File(tmp_path / "model.h5", "w") as file:
        if layer:
            config = {"class_name": "Sequential", "config": {"name": "m", "layers": [layer]}}
            file.attrs["model_config"] = json.dumps(config)
    with pytest.raises(CompileError, match=message):
        imported(tmp_path / "model.h5")


def test_weights_in_another_file_are_not_followed(tmp_path):
    with h5py.File(tmp_path / "model.h5", "w") as file:
        file["model_weights"] = h5py.ExternalLink("other.h5", "/")
    with pytest.raises(CompileError, match="'model_weights' is stored elsewhere"):
        imported(tmp_path / "model.h5")


def test_argmax_of_keras_reads_sign_bits(tmp_path):
    keras, x = need("keras"), noise(3, 5)
    x[0] = -np.arange(5)
    source = keras.Input([5], batch_size=3, name="x")
    model = keras.Model(source, keras.ops.argmax(source, 1))
    model.save(tmp_path / "m.keras")
    (actual,) = npu_mlir.compile(tmp_path / "m.keras").run({"x": x}).values()
    np.testing.assert_array_equal(actual, x.argmax(1))
