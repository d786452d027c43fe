"""The loaders and readers of other frameworks give their own values, as often as they are read."""

import numpy as np
import pytest
from support import need

import npu_mlir
from npu_mlir.data import open_samples

A, B = np.random.default_rng(0).normal(size=(2, 7, 3)).astype(np.float32)
LABELS = np.arange(7)


def read(source, names="a"):
    samples = open_samples(source, dict.fromkeys(names, ((1, 3), np.float32)))
    first, second = ([[sample[name][0] for sample in samples] for name in names] for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert len(samples) == len(first[0])
    return first


@pytest.mark.parametrize("size", [None, 1, 3, 100])
def test_a_torch_loader(size, caplog):
    torch = need("torch")
    data = torch.utils.data
    a, b, labels = map(torch.from_numpy, (A, B, LABELS))
    np.testing.assert_array_equal(read(data.DataLoader(data.TensorDataset(a, labels), size)), [A])
    assert caplog.text.count("taken for labels") == 1
    for dataset in (
        data.TensorDataset(a, b, labels),
        [((x, y), 0) for x, y in zip(a, b, strict=True)],
        [({"b": y, "a": x}, "cat") for x, y in zip(a, b, strict=True)],
    ):
        np.testing.assert_array_equal(read(data.DataLoader(dataset, size), "ab"), [A, B])


def test_torch_datasets_and_tensors():
    torch = need("torch")
    a = torch.from_numpy(A)
    dataset = torch.utils.data.TensorDataset(a, torch.arange(7))
    np.testing.assert_array_equal(read(dataset), [A])
    np.testing.assert_array_equal(read(a.clone().requires_grad_()), [A])
    np.testing.assert_array_equal(read([[a.bfloat16()]]), [a.bfloat16().float().numpy()])
    loader = torch.utils.data.DataLoader(dataset, 2, shuffle=True)
    np.testing.assert_array_equal(np.sort(read(loader), 1), [np.sort(A, 0)])
    assert open_samples(loader, {"a": ((1, 3), np.float32)}).is_shuffled


def test_an_onnx_runtime_reader():
    class Plain:
        def __init__(self):
            self.items = iter([{"a": A[:4], "b": B[:4]}, {"a": A[4:], "b": B[4:]}])

        def get_next(self):
            return next(self.items, None)

    class Reader(Plain, need("onnxruntime.quantization").CalibrationDataReader):
        pass

    class Rewinding(Reader):
        rewind = Plain.__init__

    for reader in (Plain(), Reader(), *[Rewinding()] * 2):
        np.testing.assert_array_equal(read(reader, "ab"), [A, B])
    read(reader := Reader(), "ab")
    with pytest.raises(npu_mlir.CompileError, match="make a new one"):
        read(reader, "ab")


def test_tensorflow_datasets():
    tf = need("tensorflow")
    slices = tf.data.Dataset.from_tensor_slices
    labelled = slices((A, LABELS))

    def representative_dataset():
        for a, b in slices((A, B)).batch(1):
            yield [a, b]

    for source in (labelled, labelled.batch(4), iter(labelled.batch(2)), tf.constant(A)):
        np.testing.assert_array_equal(read(source), [A])
    for source in (
        representative_dataset,
        representative_dataset(),
        tf.lite.RepresentativeDataset(representative_dataset),
        slices(({"b": B, "a": A}, LABELS)).batch(5),
    ):
        np.testing.assert_array_equal(read(source, "ab"), [A, B])
    with pytest.raises(npu_mlir.CompileError, match="repeats for ever"):
        read(labelled.repeat())


def test_whole_sets_with_their_labels():
    for source in ((A, LABELS), [A, LABELS], (A, LABELS.tolist()), (A, B)):
        np.testing.assert_array_equal(read(source), [A])
    for source in ((A, B), [A, B, LABELS], ((A, B), LABELS), ({"b": B, "a": A}, LABELS)):
        np.testing.assert_array_equal(read(source, "ab"), [A, B])


def test_two_samples_or_batches_are_no_set_with_labels():
    for source in ((A[0], A[1]), (A[:1], A[1:2]), (A[0], A[1].tolist())):
        np.testing.assert_array_equal(read(source), [A[:2]])
    np.testing.assert_array_equal(read([A[:3], A[3:6]]), [A[:6]])


def test_a_generator_of_paths(tmp_path):
    np.save(tmp_path / "a.npy", A)
    np.testing.assert_array_equal(read(tmp_path.glob("*.npy")), [A])


def test_a_function_that_needs_arguments_is_refused():
    with pytest.raises(npu_mlir.CompileError, match=r"'count'.*give what it returns"):
        read(lambda count: A[:count])


def test_a_generator_that_reuses_its_buffer():
    def refilled(buffer):
        for row in A:
            buffer[:] = row
            yield buffer

    (sample,) = open_samples(refilled(np.empty(3, np.float32)), {"a": ((7, 3), np.float32)})
    np.testing.assert_array_equal(sample["a"], A)


def test_a_function_is_called_once_and_gives_the_model_of_its_arrays():
    graph, calls = npu_mlir.Graph(), []
    graph.output("y", graph.dense(graph.input("a", (1, 3)), B.T))

    def representative_dataset():
        calls.append(1)
        yield from ([A[:5]], [A[5:]])

    model = npu_mlir.compile(graph, calibration=representative_dataset, jobs=2)
    assert model.to_bytes() == npu_mlir.compile(graph, calibration=A[:, None]).to_bytes()
    assert len(calls) == 1
