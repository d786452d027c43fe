"""A compile measures its own result. ONNX Runtime judges whether it was right."""

import numpy as np
import pytest
from formula import Formula, judge
from support import sqnr

import npu_mlir
from npu_mlir.cli import npuc

RNG = np.random.default_rng(0)
MEAN, SPREAD = np.array([101325, 293, 0.5, 2e4]), np.array([50, 3, 0.1, 5e3])
READINGS = np.float32(MEAN + SPREAD * RNG.normal(size=(64, 1, 4)))
FIRST, SECOND = RNG.normal(size=(4, 8)), RNG.normal(size=(8, 4))
FEATURES = np.float32(RNG.normal(size=(32, 1, 4)))
# Tones from loud to faint, in faint noise.
TONES = (
    np.sin(RNG.uniform(0, 3, (48, 1, 1)) * np.arange(64)) * np.logspace(0, -3, 48)[:, None, None]
)
SOUND = np.float32(RNG.permutation(TONES) + 1e-4 * RNG.normal(size=TONES.shape))


def layers(f, x):
    return f.MatMul(f.Relu(f.MatMul(x, FIRST, name="first")), SECOND, name="y")


def standardized(f):
    return layers(f, f.Div(f.Sub("x", MEAN), SPREAD))


def folded(f):
    """The standardization is in the first layer's weights already."""
    first = f.Gemm("x", FIRST / SPREAD[:, None], -(MEAN / SPREAD) @ FIRST, name="first")
    return f.MatMul(f.Relu(first), SECOND, name="second")


def log_mel(f):
    turns = np.outer(np.arange(64), np.arange(32)) * np.pi / 32
    waves = np.hanning(64)[:, None] * np.exp(1j * turns)
    real, imaginary = (f.MatMul("x", part) for part in (waves.real, waves.imag))
    power = f.Add(f.Mul(real, real), f.Mul(imaginary, imaginary))
    bands = f.MatMul(power, np.eye(4).repeat(8, 0))
    return layers(f, f.Log(f.Add(bands, 1e-8)))


def detector(f):
    boxes = f.Mul(f.Sigmoid(f.MatMul("x", FIRST)), 640.0, name="boxes")
    scores = f.Sigmoid(f.MatMul("x", -FIRST), name="scores")
    return f.Transpose(f.Concat(boxes, scores, axis=0), name="y")


def saved(folder, formula, samples):
    f = Formula()
    return f.save(folder, {"x": samples[0]}, [formula(f)])


def quality(path, model, samples):
    (name,) = model.outputs
    runs = [(judge(path, {"x": x})[name], model.run({"x": x})[name]) for x in samples]
    return sqnr(*zip(*runs, strict=True))


def precisions(model):
    return [layer.precision for layer in model.layers if layer.macs]


def test_the_figure_is_the_true_one(tmp_path):
    path = saved(tmp_path, lambda f: layers(f, "x"), FEATURES)
    model = npu_mlir.compile(path, calibration=iter(FEATURES[:8]))
    (accuracy,) = model.accuracy
    assert accuracy.sqnr == pytest.approx(quality(path, model, FEATURES[:8]), abs=0.01)
    unchecked = npu_mlir.compile(path, calibration=FEATURES[:8], check_accuracy=False)
    assert (unchecked.to_bytes(), unchecked.accuracy, model.raised) == (model.to_bytes(), [], {})


@pytest.mark.parametrize("options", [{}, {"precision": "int8"}, {"effort": "quick"}])
def test_standardized_sensors_need_no_wide_product(tmp_path, options):
    path = saved(tmp_path, standardized, READINGS)
    model = npu_mlir.compile(path, calibration=READINGS, **options)
    assert quality(path, model, READINGS) > 30
    assert precisions(model) == ["int8", "int8"]


@pytest.mark.parametrize("target", ["host", "bernoulli2"])
@pytest.mark.parametrize(("formula", "samples"), [(folded, READINGS), (log_mel, SOUND)])
def test_only_the_front_is_kept_wide(tmp_path, caplog, formula, samples, target):
    path = saved(tmp_path, formula, samples)
    model = npu_mlir.compile(path, target, calibration=samples)
    assert quality(path, model, samples) > 25
    assert precisions(model)[-1] == "int8" != precisions(model)[0]
    assert f"these layers stay wide: {next(iter(model.raised))}=" in caplog.text
    again = npu_mlir.compile(path, target, calibration=samples, layer_precision=model.raised)
    assert again.to_bytes() == model.to_bytes()


def test_an_offset_does_not_hide_noise(tmp_path):
    path = saved(tmp_path, lambda f: f.Add(folded(f), 1e4, name="y"), READINGS)
    model = npu_mlir.compile(path, calibration=READINGS)
    runs = [(judge(path, {"x": x})["y"], model.run({"x": x})["y"]) for x in READINGS]
    assert sqnr(*(np.array(side) - 1e4 for side in zip(*runs, strict=True))) > 25
    with pytest.raises(npu_mlir.CompileError, match="layer 'first': rounding leaves only noise"):
        npu_mlir.compile(path, calibration=READINGS, integer_io=True)


def test_raw_sensors_with_an_offset_are_refused_for_integer_ends(tmp_path):
    path = saved(tmp_path, lambda f: f.Add(standardized(f), 1e3), READINGS)
    with pytest.raises(npu_mlir.CompileError, match=r"less its mean.*drop integer_io"):
        npu_mlir.compile(path, calibration=READINGS, integer_io=True)


def test_a_table_keeps_the_wide_layers(tmp_path):
    path, table = saved(tmp_path, log_mel, SOUND), str(tmp_path / "ranges.txt")
    npu_mlir.compile(path, calibration=SOUND, calibration_table=table)
    assert quality(path, npu_mlir.compile(path, calibration_table=table), SOUND) > 25
    with pytest.raises(npu_mlir.CompileError, match="drop integer_io"):
        npu_mlir.compile(path, calibration_table=table, integer_io=True)


@pytest.mark.parametrize("options", [{}, {"integer_io": True}])
def test_a_quiet_start_is_no_noise(tmp_path, options):
    samples = np.concatenate([FEATURES.repeat(3, 0) / 1e4, FEATURES.repeat(3, 0)])
    model = npu_mlir.compile(
        saved(tmp_path, lambda f: layers(f, "x"), samples), calibration=samples, **options
    )
    assert precisions(model) == ["int8", "int8"]


def test_constants_and_pixels_are_outputs_like_others(tmp_path):
    f = Formula()
    pixels = f.Cast(f.Clip(f.Mul(layers(f, "x"), 30.0), 0.0, 255.0), to=2)
    path = f.save(tmp_path, {"x": FEATURES[0]}, [pixels, f.Shape("x"), f.Identity([1.0, 2.0])])
    model = npu_mlir.compile(path, calibration=FEATURES)
    assert precisions(model) == ["int8", "int8"]
    assert 25 < model.accuracy[0].sqnr < 60


@pytest.mark.parametrize(
    "formula",
    [
        lambda f: f.Mul(f.Sigmoid(f.MatMul("x", FIRST), name="scores"), np.repeat([640.0, 1], 4)),
        lambda f: f.Gather(f.Clip(detector(f), 0.0, 600.0), [3, 0, 1], axis=0),
        lambda f: f.Pad(detector(f), [0, 1, 0, 0]),
    ],
)
def test_scores_are_found_in_any_layout(tmp_path, formula):
    with pytest.raises(npu_mlir.CompileError, match="part 'scores'"):
        npu_mlir.compile(saved(tmp_path, formula, FEATURES), calibration=FEATURES, integer_io=True)


def test_compare_measures_the_widened_model(tmp_path):
    path = saved(tmp_path, folded, READINGS)
    assert npu_mlir.compare(path, calibration=READINGS).outputs["second"] > 25


def test_a_class_index_is_checked_too(tmp_path):
    path = saved(tmp_path, lambda f: f.ArgMax(folded(f), axis=1, name="y"), READINGS)
    model = npu_mlir.compile(path, calibration=READINGS, effort="quick")
    right = [judge(path, {"x": x})["y"] == model.run({"x": x})["y"] for x in READINGS]
    assert np.mean(right) > 0.95
    assert model.accuracy[0].agreement > 0.85


@pytest.mark.parametrize(
    "options", [{"integer_io": True}, {"precision": "int8", "effort": "quick"}]
)
def test_options_that_leave_only_noise_are_refused(tmp_path, options):
    path = saved(tmp_path, folded, READINGS)
    message = rf"layer 'first': rounding leaves only noise.*drop {next(iter(options))}"
    for call in (npu_mlir.compile, npu_mlir.check):
        with pytest.raises(npu_mlir.CompileError, match=message):
            call(path, calibration=READINGS, **options)


def test_boxes_and_scores_cannot_share_one_scale(tmp_path):
    path = saved(tmp_path, detector, FEATURES)
    with pytest.raises(npu_mlir.CompileError, match=r"layer 'scores'.*an output of its own"):
        npu_mlir.compile(path, calibration=FEATURES, integer_io=True)
    apart = npu_mlir.compile(
        path, calibration=FEATURES, integer_io=True, outputs=["boxes", "scores"]
    )
    assert min(accuracy.sqnr for accuracy in apart.accuracy) > 30


def test_probabilities_near_zero_are_no_noise(tmp_path):
    path = saved(tmp_path, lambda f: f.Sigmoid(f.Sub(f.MatMul("x", FIRST), 20.0)), FEATURES)
    (accuracy,) = npu_mlir.compile(path, calibration=FEATURES, integer_io=True).accuracy
    assert accuracy.is_harmless


def test_the_summary_has_each_part(tmp_path, capsys):
    np.save(tmp_path / "x.npy", FEATURES)
    flags = ["--calibration", str(tmp_path / "x.npy"), "-o", str(tmp_path / "m.npum")]
    assert npuc.main(["compile", str(saved(tmp_path, detector, FEATURES)), *flags]) == 0
    table = capsys.readouterr().out.split("on calibration samples\n")[1].splitlines()[:3]
    assert [row.split()[-3] for row in table] == ["y", "boxes", "scores"]
    assert all(30 < float(row.split()[-2]) < 80 for row in table)


def test_masked_positions_never_win(tmp_path):
    def attention(f):
        scores = f.MatMul(f.Mul("x", 50.0), FIRST)
        return f.Softmax(f.Add(scores, np.resize([0, -1e9], 8)), name="y")

    path = saved(tmp_path, attention, FEATURES)
    model = npu_mlir.compile(path, calibration=FEATURES, check_accuracy=False)
    assert max(model.run({"x": x})["y"][:, 1::2].max() for x in FEATURES) < 1e-3
