"""Fourier transforms in floats, spectrograms and mel cepstra."""

import numpy as np
import onnxruntime
import pytest
from models import assert_engines_give, quantized_samples, run
from onnx_models import compiled, model_of, noise_for, session
from support import need, sqnr
from tensorflow_support import check_graph, noise

import npu_mlir

POWER = "s = STFT(x, step, window) q = Mul(s, s) y = ReduceSum<keepdims=0>(q, last)"


def spectrogram(length):
    numbers = {"step": np.array(37), "last": np.array([-1])}
    return model_of(POWER, {"x": [2, 600, 1]}, window=[length], **numbers)


@pytest.mark.parametrize("length", [1, 2, 7, 45, 64, 202, 400, 512])
def test_a_power_spectrum_is_one_kernel_at_any_length(tmp_path, length):
    source = spectrogram(length)
    window, feed = np.frombuffer(source.graph.initializer[0].raw_data, "f"), noise_for(source)
    frames = np.lib.stride_tricks.sliding_window_view(feed["x"][..., 0], length, 1)[:, ::37]
    expected = np.float32(np.abs(np.fft.rfft(np.float64(frames) * window)) ** 2)
    model = compiled(source)
    assert_engines_give([[expected]], model, [feed], tmp_path if length == 400 else None, 120)
    assert [layer.op for layer in model.layers] == ["npu.rfft"]


def test_exports_and_npus_still_take_a_transform(tmp_path):
    source = spectrogram(32)
    feeds = [noise_for(source, seed) for seed in range(8)]
    expected = np.stack([session(source).run(None, feed)[0] for feed in feeds])
    compiled(source).emit("onnx", tmp_path / "m.onnx")
    assert (
        sqnr(expected[0], onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, feeds[0])[0])
        > 80
    )
    assert sqnr(expected, run(compiled(source, "ascend310", cpu_fallback=False), feeds)["y"]) > 50
    model = compiled(source, calibration=feeds, integer_io=True, check_accuracy=False)
    steps, end = run(model, quantized_samples(model, feeds))["y"], model.outputs["y"]
    assert sqnr(expected, (np.float32(steps) - end.zero_point) * end.scale) > 20


def test_tensorflow_signals(tmp_path):
    tf = need("tensorflow")

    def build(x):
        spectrum = tf.signal.stft(x, 50, 20, 64)
        masked = spectrum * tf.cast(tf.sigmoid(tf.abs(spectrum)), tf.complex64)
        full = tf.signal.ifft(
            tf.signal.fft(tf.complex(x[:, :30], x[:, 30:60])) * tf.complex(x[:, :30], 1.0)
        )
        parts = tf.math.real(full), tf.math.imag(tf.math.conj(full[:, ::2]))
        image = tf.abs(tf.signal.rfft2d(x, [3, 12]))
        return (
            tf.signal.inverse_stft(masked, 50, 20, 64),
            tf.signal.irfft(spectrum, [63]),
            image,
            parts,
        )

    check_graph(tmp_path, build, (2, 200))


def test_cosine_transforms_and_complex_constants(tmp_path):
    tf = need("tensorflow")

    def build(x):
        spectrum = tf.signal.rfft(x) * tf.constant(np.exp(1j * np.arange(9)), tf.complex64)
        turned = tf.exp(spectrum / tf.constant(3 - 2j, tf.complex64, [9]))
        cepstrum = tf.signal.mfccs_from_log_mel_spectrograms(x)
        return cepstrum, tf.signal.idct(x, norm="ortho"), tf.math.imag(turned)

    check_graph(tmp_path, build, (2, 16))


def test_mfcc_from_the_samples_of_a_wav_file(tmp_path):
    tf, lite = need("tensorflow"), need("tflite_models")

    def features(audio, rate):
        power = tf.raw_ops.AudioSpectrogram(
            input=audio, window_size=400, stride=160, magnitude_squared=True
        )
        return tf.raw_ops.Mfcc(spectrogram=power, sample_rate=rate, dct_coefficient_count=10)

    with tf.Graph().as_default() as graph:
        file = tf.compat.v1.placeholder(tf.string, [], "wav")
        tf.identity(features(*tf.audio.decode_wav(file, 1, 2000, "samples")), "y")
    (tmp_path / "m.pb").write_bytes(graph.as_graph_def().SerializeToString())
    clips = [noise(2000, 1) / 9, np.zeros((2000, 1), "f")]
    expected = [[features(clip, 16000).numpy()] for clip in clips]
    model = npu_mlir.compile(tmp_path / "m.pb")
    assert_engines_give(expected, model, [{"samples": clip} for clip in clips], tmp_path)

    w = lite.Writer()
    power, window = w.tensor([1, 11, 257]), {"window_size": 400, "stride": 160}
    w.custom("AudioSpectrogram", [w.input([2000, 1])], [power], **window, magnitude_squared=True)
    bands = {"filterbank_channel_count": 40, "dct_coefficient_count": 10}
    bands |= {"lower_frequency_limit": 20.0, "upper_frequency_limit": 4000.0}
    w.custom("Mfcc", [power, w.constant([16000], "int32")], [w.output([1, 11, 10])], **bands)
    model = npu_mlir.compile(w.save(tmp_path / "m.tflite"))
    assert_engines_give(expected, model, [{"t1": clip} for clip in clips])
