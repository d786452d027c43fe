"""AIPP as the vendor's manual states it, and small models to put behind it."""

import numpy as np

import npu_mlir

IMAGENET = {
    **{f"min_chn_{i}": mean for i, mean in enumerate([123.675, 116.28, 103.53])},
    **{f"var_reci_chn_{i}": 1 / std for i, std in enumerate([58.395, 57.12, 57.375])},
}
_YUV_TO_BGR = [[298, 516, 0], [298, -100, -208], [298, 0, 409]]
_RGB_TO_YUV = [[66, 129, 25], [-38, -74, 112], [112, -94, -18]]


def write_config(folder, *blocks):
    def text(block):
        settings = {"aipp_mode": "static", **block}
        lines = (
            f"  {k}: {str(v).lower() if isinstance(v, bool) else v}\n" for k, v in settings.items()
        )
        return f"aipp_op {{\n{''.join(lines)}}}\n"

    path = folder / "aipp.cfg"
    path.write_text("".join(map(text, blocks)))
    return path


def planes(frame, format):
    if format != "YUV420SP_U8":
        return [frame[..., channel].astype(int) for channel in range(frame.shape[-1])]
    height, width = frame.shape[0] * 2 // 3, frame.shape[1]
    flat, (y, x) = frame.reshape(-1).astype(int), np.indices((height, width))
    chroma = height * width + y // 2 * width + x // 2 * 2
    return [flat[y * width + x], flat[chroma], flat[chroma + 1]]


def manual_aipp(frame, settings, channels):
    """Swap, crop, convert colours, normalize and pad, in that order."""
    get, is_yuv = settings.get, settings["input_format"] == "YUV420SP_U8"
    p = planes(frame, settings["input_format"])
    if get("ax_swap_switch"):
        p = p[1:] + p[:1]
    if get("rbuv_swap_switch"):
        p = [p[0], p[2], p[1]] if is_yuv else [p[2], p[1], p[0], *p[3:]]
    if get("crop"):
        top, left = get("load_start_pos_h", 0), get("load_start_pos_w", 0)
        p = [c[top:, left:][: get("crop_size_h"), : get("crop_size_w")] for c in p]
    if get("csc_switch"):
        default, bias, mixed = _YUV_TO_BGR if is_yuv else _RGB_TO_YUV, (16, 128, 128), []
        source = [p[j] - get(f"input_bias_{j}", bias[j]) * is_yuv for j in range(3)]
        for i in range(3):
            total = sum(get(f"matrix_r{i}c{j}", default[i][j]) * source[j] for j in range(3))
            mixed.append(total // 256 + get(f"output_bias_{i}", bias[i]) * (not is_yuv))
        p = [np.clip(c, 0, 255) for c in mixed] + p[3:]
    p = [
        (c - get(f"mean_chn_{i}", 0) - get(f"min_chn_{i}", 0)) * get(f"var_reci_chn_{i}", 1.0)
        for i, c in enumerate(p[:channels])
    ]
    if get("padding"):
        sides = [get(f"{side}_padding_size", 0) for side in ("top", "bottom", "left", "right")]
        p = [np.pad(c, (sides[:2], sides[2:]), constant_values=get("padding_value", 0)) for c in p]
    return np.stack(p, -1).astype(np.float32)


def manual_images(frames, settings, channels):
    return np.stack([manual_aipp(frame, settings, channels) for frame in frames])


def random_frames(model, seed=0, name="x"):
    return np.random.default_rng(seed).integers(0, 256, model.inputs[name].shape, np.uint8)


def identity_model(shape, dtype="float32"):
    graph = npu_mlir.Graph()
    graph.output("y", graph.input("x", shape, dtype))
    return graph


def conv_model(shape, kernel=3, channels_first=False, normalize=False, outputs=8, **geometry):
    """`shape` is NHWC, whichever layout the model takes."""
    rng, graph, depth = np.random.default_rng(1), npu_mlir.Graph(), shape[3]
    x = graph.input("x", (shape[0], depth, *shape[1:3]) if channels_first else shape)
    if normalize:
        each = (-1, 1, 1) if channels_first else (-1,)
        x = graph.add(x, np.reshape([-120.4, -110.5, -100.6], each))
        x = graph.multiply(x, np.reshape([0.01, 0.02, 0.03], each))
    if channels_first:
        x = graph.op("Transpose", x, perm=(0, 2, 3, 1))
    weights, bias = (
        rng.standard_normal((kernel, kernel, depth, outputs)),
        rng.standard_normal(outputs),
    )
    graph.output("y", graph.conv2d(x, weights, bias, name="conv", **{"padding": "same"} | geometry))
    return graph
