"""Non-maximum suppression in each of its forms, the padding that follows it, and RoiAlign."""

import numpy as np
import pytest
from models import assert_engines_give
from onnx import TensorProto
from onnx_models import compiled, model_of, session
from support import need

import npu_mlir


def scene(seed, images=1, classes=3, count=40):
    rng = np.random.default_rng(seed)
    centres, sizes = (
        rng.uniform(0.3, 0.9, (images, count, 2)),
        rng.uniform(0.1, 0.3, (images, count, 2)),
    )
    boxes = np.concatenate([centres - sizes, centres + sizes], -1)
    return {"boxes": np.float32(boxes), "scores": rng.random((images, classes, count), "f") ** 4}


def detector(after, outputs, most=6, images=1, centred=0):
    text = (
        f"chosen = NonMaxSuppression<center_point_box={centred}>(boxes, scores, most, iou, least)"
    )
    limits = {"most": np.array([most]), "iou": np.float32([0.4]), "least": np.float32([0.6])}
    numbers = {"two": np.array(2), "k": np.array([2]), "flat": np.array([-1])}
    inputs = {"boxes": [images, 40, 4], "scores": [images, 3, 40]}
    return model_of(f"{text} {after}", inputs, outputs=outputs, **limits, **numbers)


def filled_up(array, length, axis=0):
    return np.pad(array, [(0, (length - n) * (i == axis)) for i, n in enumerate(array.shape)])


@pytest.mark.parametrize(("most", "images", "centred"), [(6, 2, 0), (2, 1, 1), (1 << 62, 1, 0)])
def test_onnx_rows_come_first_and_are_counted(tmp_path, most, images, centred):
    model = detector("", "chosen", most, images, centred)
    feeds = [scene(seed, images) for seed in range(4)]
    feeds[0]["scores"] *= 0
    found = [session(model).run(None, feed)[0] for feed in feeds]
    expected = [[filled_up(x, 3 * images * min(most, 40)), np.int32([len(x)])] for x in found]
    ours = compiled(model)
    assert list(ours.outputs) == ["chosen", "chosen/count"]
    assert_engines_give(expected, ours, feeds, tmp_path if images > 1 else None)


def test_padding_is_zero_and_takes_no_part_in_what_follows():
    after = """n = Gather<axis=1>(chosen, two) picked = Gather<axis=1>(boxes, n) below = Neg(picked)
        all = Reshape(below, flat) best, where = TopK(all, k) top = ReduceMax<axes=[1]>(below)
        mean = ReduceMean<axes=[1]>(picked) soft = Softmax<axis=1>(picked)"""
    model, feeds = detector(after, "picked soft best top mean"), [scene(seed) for seed in range(4)]
    expected = []
    for picked, soft, *rest in (session(model).run(None, feed) for feed in feeds):
        count = picked.shape[1]
        assert 0 < count < 18
        expected.append(
            [filled_up(picked, 18, 1), filled_up(soft, 18, 1), *rest, np.int32([count])]
        )
    assert_engines_give(expected, compiled(model), feeds)


def test_means_norms_and_borders_of_padded_results():
    after = """n = Gather<axis=1>(chosen, two) picked = Gather<axis=1>(boxes, n)
        mean = ReduceMean(n)
        normed = MeanVarianceNormalization<axes=[1]>(picked) one = Constant<value_floats=[1.0]>()
        layer = LayerNormalization<axis=1>(picked, one) five = Constant<value_float=5.0>()
        sides = Constant<value_ints=[0, 1, 0, 0, 0, 0]>() edged = Pad(picked, sides, five)"""
    model, feeds = detector(after, "mean normed layer edged"), [scene(seed) for seed in range(3)]
    expected = []
    for mean, normed, layer, edged in (session(model).run(None, feed) for feed in feeds):
        tensors = [filled_up(normed, 18, 1), filled_up(layer, 18, 1), filled_up(edged, 19, 1)]
        expected.append([mean, *tensors, np.int32([normed.shape[1]])])
    assert_engines_give(expected, compiled(model), feeds)


@pytest.mark.parametrize(
    "last", ["Softmax(picked)", "Sqrt(picked)", "Gemm<transB=1>(picked, picked)"]
)
def test_the_count_follows_layers_that_fill_the_padding(last):
    after = f"""n = Gather<axis=1>(chosen, two) all = Flatten<axis=2>(boxes)
        picked = Gather(all, n) y = {last}"""
    assert list(compiled(detector(after, "y")).outputs) == ["y", "chosen/count"]


def test_slices_count_from_the_last_real_row():
    parts = {"last": (-3, 99, 1), "inner": (1, -1, 2), "back": (99, -99, -1), "few": (-2, 1, -3)}
    after = "n = Gather<axis=1>(chosen, two) picked = Gather<axis=1>(boxes, n)"
    after += " one = Constant<value_ints=[1]>() end = Gather<axis=1>(picked, flat)"
    after += " side = Gather<axis=2>(picked, flat)"
    for name, numbers in parts.items():
        after += "".join(
            f" {name}{i} = Constant<value_ints=[{n}]>()" for i, n in enumerate(numbers)
        )
        after += f" {name} = Slice(picked, {name}0, {name}1, one, {name}2)"
    model, feeds = detector(after, f"{' '.join(parts)} end side"), [scene(n) for n in range(3)]
    ours = compiled(model)
    for feed in feeds:
        *results, _ = ours.run(feed).values()
        for actual, theirs in zip(results, session(model).run(None, feed), strict=True):
            np.testing.assert_array_equal(actual, filled_up(theirs, actual.shape[1], 1))


def test_padding_can_be_calibrated():
    after = """n = Gather<axis=1>(chosen, two) picked = Gather<axis=1>(boxes, n)
        top = ReduceMax<axes=[1]>(picked) low = ReduceMin<axes=[1]>(picked)
        soft = Softmax<axis=1>(picked) log = LogSoftmax<axis=1>(picked)
        own = Gather<axis=2>(scores, n) best, where = TopK(own, k)
        again = NonMaxSuppression(picked, own, k, iou)
        peak = ReduceMax<axes=[1]>(own) over = Sub(peak, least) root = Sqrt(over)"""
    model, feeds = detector(after, "top low soft log best again root"), [scene(n) for n in range(3)]
    ours = compiled(model, calibration=[*feeds, feeds[0] | {"scores": feeds[0]["scores"] / 9}])
    for feed in feeds:
        results = ours.run(feed).values()
        for actual, theirs in zip(results, session(model).run(None, feed), strict=False):
            widths = [(0, n) for n in np.subtract(actual.shape, theirs.shape)]
            np.testing.assert_allclose(actual, np.pad(theirs, widths), atol=1e-5)


def tensorflow_forms(tf):
    image, raw = tf.image, tf.raw_ops
    limits = {"max_output_size": 12, "iou_threshold": 0.4, "score_threshold": 0.3}

    def combined(boxes, scores):
        own = tf.stack([boxes, boxes * 0.8, boxes[:, ::-1]], 2)
        shared = image.combined_non_max_suppression(boxes[:, :, None], scores, 4, 50, 0.4, 0.5)
        return [*shared, *image.combined_non_max_suppression(own, scores, 3, 7, 0.4, 0.5)]

    def fixed(op, **more):
        return lambda boxes, scores: op(
            boxes=boxes[0], scores=scores[0, 0], pad_to_max_output_size=True, **limits, **more
        )

    return {
        "plain": lambda x, s: [tf.gather(x[0], image.non_max_suppression(x[0], s[0, 0], **limits))],
        "fixed": fixed(raw.NonMaxSuppressionV4),
        "soft": fixed(raw.NonMaxSuppressionV5, soft_nms_sigma=0.3),
        "combined": lambda boxes, scores: combined(boxes, tf.transpose(scores, [0, 2, 1])),
    }


def with_count(form, results):
    results = list(map(np.asarray, results))
    return [filled_up(results[0], 12), np.int32([len(results[0])])] if form == "plain" else results


@pytest.mark.parametrize("form", ["plain", "fixed", "soft", "combined"])
def test_tensorflow(tmp_path, form):
    tf, feeds = need("tensorflow"), [scene(seed) for seed in range(4)]
    build = tensorflow_forms(tf)[form]
    with tf.Graph().as_default() as graph:
        inputs = [tf.compat.v1.placeholder("float", x.shape, name) for name, x in feeds[0].items()]
        names = [tf.identity(y).op.name for y in build(*inputs)]
    (tmp_path / "m.pb").write_bytes(graph.as_graph_def().SerializeToString())
    expected = [with_count(form, build(*map(tf.constant, feed.values()))) for feed in feeds]
    for options in ({}, {"calibration": feeds}):
        model = npu_mlir.compile(tmp_path / "m.pb", outputs=names, **options)
        assert_engines_give(expected, model, feeds)


@pytest.mark.parametrize("form", ["plain", "fixed", "soft"])
def test_tflite(tmp_path, form):
    lite, scenes = need("tflite_models"), [scene(seed) for seed in range(4)]
    build = tensorflow_forms(need("tensorflow"))[form]
    path = lite.convert(tmp_path / "m.tflite", build, [x.shape for x in scenes[0].values()])
    model = npu_mlir.compile(path)
    by_shape = [{x.shape: x for x in feed.values()} for feed in scenes]
    feeds = [{name: x[end.shape] for name, end in model.inputs.items()} for x in by_shape]
    assert_engines_give(lite.run_litert(path, feeds), model, feeds)


@pytest.mark.parametrize(("regular", "labels"), [(False, 1), (False, 2), (True, 1)])
def test_detection_postprocess(tmp_path, regular, labels):
    lite, rng = need("tflite_models"), np.random.default_rng(0)
    w, anchors = lite.Writer(), rng.uniform([0.3, 0.3, 0.2, 0.2], 0.7, (40, 4))
    inputs = [w.input([1, 40, 4]), w.input([1, 40, 4]), w.constant(anchors)]
    options = {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0, "num_classes": 3}
    options |= {
        "max_detections": 12,
        "max_classes_per_detection": labels,
        "detections_per_class": 3,
    }
    options |= {"nms_score_threshold": 1.0, "nms_iou_threshold": 0.4, "use_regular_nms": regular}
    w.custom("TFLite_Detection_PostProcess", inputs, [w.output([]) for _ in range(4)], **options)
    feeds = lite.random_feeds(path := w.save(tmp_path / "m.tflite"))
    expected = lite.run_litert(path, feeds)
    for *parts, count in expected:  # LiteRT leaves the rest unwritten
        for part in parts:
            part[:, int(count[0]) * labels :] = 0
    for settings in ({}, {"calibration": feeds}):
        assert_engines_give(expected, npu_mlir.compile(path, **settings), feeds)


@pytest.mark.parametrize(
    "options",
    [
        "sampling_ratio=0",
        'sampling_ratio=2, coordinate_transformation_mode="output_half_pixel"',
        'sampling_ratio=3, mode="max"',
    ],
)
def test_roi_align(tmp_path, options):
    text = f"y = RoiAlign<output_height=3, output_width=2, spatial_scale=0.5, {options}>(x, r, n)"
    model = model_of(text, {"x": [2, 70, 9, 11], "r": [6, 4], "n": (TensorProto.INT64, [6])})
    rng = np.random.default_rng(0)
    regions = np.sort(rng.uniform(-6, 26, (6, 2, 2)), 1).reshape(6, 4).astype("f")
    feed = {"x": rng.normal(size=(2, 70, 9, 11)).astype("f"), "r": regions, "n": np.arange(6) % 2}
    folder = tmp_path if "max" in options else None
    assert_engines_give([session(model).run(None, feed)], compiled(model), [feed], folder)
