"""TFLite Micro's Signal operators give its very bytes."""

from itertools import product

import numpy as np
import pytest
from models import assert_engines_give, run
from tflite_models import Writer, run_micro, schema

import npu_mlir

RNG = np.random.default_rng(0)


def of_every_size(shape, dtype):
    """From the type's limits down to zero."""
    if dtype == "float32":
        return RNG.standard_normal(shape, "f")
    limits = np.iinfo(dtype)
    values = RNG.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return np.asarray(values >> RNG.integers(0, limits.bits, shape).astype(dtype))


def built(folder, name, inputs, outputs, **options):
    """An input is a constant, or a shape and a type."""
    w = Writer()
    operands = [w.input(*x) if isinstance(x, tuple) else w.constant(x, x.dtype) for x in inputs]
    w.custom(f"Signal{name}", operands, [w.output(*y) for y in outputs], **options)
    model = npu_mlir.compile(path := w.save(folder / "m.tflite"))
    feeds = [
        {key: of_every_size(x.shape, x.dtype) for key, x in model.inputs.items()} for _ in range(24)
    ]
    return path, model, feeds


SHORTS, WORDS = ([2, 16], "int16"), ([300], "uint32")
NOISE = {"smoothing": 409, "one_minus_smoothing": 15975, "alternate_smoothing": 983}
NOISE |= {"alternate_one_minus_smoothing": 15401, "min_signal_remaining": 819, "num_channels": 300}
NOISE |= {"smoothing_bits": 10, "spectral_subtraction_bits": 14}
BANK = [
    *RNG.integers(0, 4096, (2, 12), "int16"),
    *np.int16([[1, 4, 6, 9], [0, 3, 5, 8], [3, 2, 3, 4]]),
]
CASES = [
    ("Window", [SHORTS, of_every_size(16, "int16")], [SHORTS], {"shift": 9}),
    ("Energy", [([20], "int16")], [([10], "uint32")], {"start_index": 0, "end_index": 10}),
    ("FilterBank", [([14], "uint32"), *BANK], [([3], "uint64")], {"num_channels": 3}),
    ("FilterBankSquareRoot", [([300], "uint64"), np.array(2, "int32")], [WORDS], {}),
    (
        "FilterBankLog",
        [WORDS],
        [([300], "int16")],
        {"input_correction_bits": 3, "output_scale": 1600},
    ),
    ("PCAN", [WORDS, WORDS, RNG.integers(-300, 3000, 125, "int16")], [WORDS], {"snr_shift": 6}),
    ("FilterBankSpectralSubtraction", [WORDS], [WORDS, WORDS], NOISE | {"clamping": False}),
    ("FilterBankSpectralSubtraction", [WORDS], [WORDS, WORDS], NOISE | {"clamping": True}),
    ("Delay", [SHORTS], [SHORTS], {"delay_length": 21}),
    ("OverlapAdd", [([2, 3, 8], "int16")], [([2, 9], "int16")], {"T": 7, "frame_step": 3}),
    ("OverlapAdd", [([1, 8], "float32")], [([3], "float32")], {"T": 0, "frame_step": 3}),
]


@pytest.mark.parametrize(("name", "inputs", "outputs", "options"), CASES, ids=[c[0] for c in CASES])
def test_operator(tmp_path, name, inputs, outputs, options):
    path, model, feeds = built(tmp_path, name, inputs, outputs, **options)
    folder = tmp_path if name == "FilterBankSquareRoot" else None
    assert_engines_give(run_micro(path, feeds), model, feeds, folder)


def test_auto_scale(tmp_path):
    shorts = ([4], "int16")
    path, model, feeds = built(tmp_path, "FftAutoScale", [shorts], [shorts, ([], "int32")])
    feeds += [{"t0": np.int16(x)} for x in product([-32768, -900, -5, 0, 70], repeat=4)]
    assert_engines_give(run_micro(path, feeds), model, feeds)


@pytest.mark.parametrize("dtype", ["int16", "int32", "float32"])
@pytest.mark.parametrize(
    ("name", "length"), [("Rfft", 4), ("Rfft", 128), ("Rfft", 256), ("Irfft", 64)]
)
def test_transforms(tmp_path, dtype, name, length):
    shapes = (length - 1, length + 2) if name == "Rfft" else (length + 2, length)
    ends = [[([2, numbers], dtype)] for numbers in shapes]
    options = {"T": getattr(schema.TensorType, dtype.upper()), "fft_length": length}
    path, model, feeds = built(tmp_path, name, *ends, **options)
    folder = tmp_path if (dtype, length) == ("int16", 256) else None
    assert_engines_give(run_micro(path, feeds), model, feeds, folder)


STACK = {"num_channels": 4, "stacker_left_context": 2, "stacker_right_context": 2}


@pytest.mark.parametrize(
    ("name", "shapes", "options"),
    [
        ("Framer", ([2, 6], [2, 2, 10]), {"frame_size": 10, "frame_step": 3, "prefill": False}),
        ("Framer", ([3], [1, 10]), {"frame_size": 10, "frame_step": 3, "prefill": True}),
        ("Stacker", ([4], [20]), STACK | {"stacker_step": 1}),
        ("Stacker", ([4], [20]), STACK | {"stacker_step": 3}),
    ],
)
def test_frames_are_valid_at_the_same_steps(tmp_path, name, shapes, options):
    outputs = [(shapes[1], "int16"), ([], "bool")]
    path, model, feeds = built(tmp_path, name, [(shapes[0], "int16")], outputs, **options)
    frames, is_valid = map(np.stack, zip(*run_micro(path, feeds), strict=True))
    ours, our_validity = run(model, feeds).values()
    assert is_valid.any()
    np.testing.assert_array_equal(our_validity, is_valid)
    np.testing.assert_array_equal(ours[is_valid], frames[is_valid])
