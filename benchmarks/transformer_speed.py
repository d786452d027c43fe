"""Time transformers: ONNX files beside ONNX Runtime, or else a step of a decoder, as Markdown.

If NPU_MLIR_ISA names an older x86 variant than the fastest, the peer is held to it too.
"""

import argparse
import logging
import runpy
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from older_processor import HIDDEN, hold_peers_to
from speed import ROUNDS, median_seconds, processor
from speed_peers import Feed, onnx_runtime
from tables import print_header, print_row

import npu_mlir
from npu_mlir.runtime.native import chosen_variant, variants

THREADS = (1, 2)
TOKENS, CONTEXT = 64, 256
# The effort leaves the speed as it is, once the tokens are rotated and scaled.
QUICK = {"effort": "quick", "equalize": True, "check_accuracy": False}
EXAMPLE = Path(__file__).parents[1] / "examples" / "decoder" / "llama.py"
SMOLLM = {
    "hidden_size": 576,
    "intermediate_size": 1536,
    "vocab_size": 49152,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "rope_theta": 1e5,
    "rms_norm_eps": 1e-5,
    "tie_word_embeddings": True,
}
WEIGHTS = {"8 bits": {}, "2:4": {"sparsity": "keep"}, "4 bits": {"weight_bits": 4}}

seconds = partial(median_seconds, clock=time.perf_counter)


def kept(path: Path, compile: Callable[[], npu_mlir.Model]) -> npu_mlir.Model:
    if not path.exists():
        compile().save(path)
    return npu_mlir.load(path)


def feed_for(path: Path) -> Feed:
    """Noise, or ones for ids and masks, which so hide nothing. Open axes are a batch and tokens."""
    import onnx

    feed, rng = {}, np.random.default_rng(0)
    for port in onnx.load(path, load_external_data=False).graph.input:
        type = port.type.tensor_type
        shape = [d.dim_value or (TOKENS if axis else 1) for axis, d in enumerate(type.shape.dim)]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(type.elem_type)
        feed[port.name] = (rng.normal(size=shape) if dtype.kind == "f" else np.ones(shape)).astype(
            dtype
        )
    return feed


def dynamic(path: Path, to: Path) -> Path:
    """The form that ONNX Runtime recommends for transformers."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    if not to.exists():
        model = onnx.load(path)
        del model.graph.value_info[
            :
        ]  # it transposes a Gemm's weights, but not their declared shape
        quantize_dynamic(model, to, ["MatMul"])
    return to


def race(path: Path, precision: str, folder: Path) -> list[str]:
    feed, cells = feed_for(path), []
    options = {"inputs": {name: values.shape for name, values in feed.items()}}
    options |= QUICK | {"calibration": [feed]} if precision == "int8" else {}
    model = kept(
        folder / f"{path.stem}.{precision}.npum", partial(npu_mlir.compile, path, **options)
    )
    theirs = dynamic(path, folder / f"{path.stem}.int8.onnx") if precision == "int8" else path
    for threads in THREADS:
        runs = partial(model.run, threads=threads), onnx_runtime(theirs, threads)
        ours, peers = np.transpose([[seconds(run, feed) for run in runs] for _ in range(ROUNDS)])
        cells += [f"{np.median(ours) * 1e3:.3g}", f"{np.median(peers / ours):.2f}x"]
    return cells


@cache
def decoder(is_sparse: bool) -> npu_mlir.Graph:
    """Of SmolLM2-135M's shape, with seeded weights. The tied table is never 2:4."""
    rng, width, hidden = (
        np.random.default_rng(0),
        SMOLLM["hidden_size"],
        SMOLLM["intermediate_size"],
    )
    shared = width // SMOLLM["num_attention_heads"] * SMOLLM["num_key_value_heads"]
    outputs = {"q": width, "k": shared, "v": shared, "o": width, "gate": hidden, "up": hidden}
    weights = {"model.norm.weight": np.ones(width, "f")}
    weights["model.embed_tokens.weight"] = rng.standard_normal((SMOLLM["vocab_size"], width), "f")
    for layer in (f"model.layers.{n}" for n in range(SMOLLM["num_hidden_layers"])):
        for name in ("input", "post_attention"):
            weights[f"{layer}.{name}_layernorm.weight"] = np.ones(width, "f")
        for name in (*outputs, "down"):
            shape = (outputs[name], width) if name in outputs else (width, hidden)
            values = rng.standard_normal(shape, "f") * shape[1] ** -0.5
            values *= np.arange(shape[1]) % 2 if is_sparse else 1
            weights[f"{layer}.{'mlp' if name[1:] else 'self_attn'}.{name}_proj.weight"] = values
    return runpy.run_path(str(EXAMPLE))["Step"](SMOLLM, weights, CONTEXT).graph


def step(position: int) -> Feed:
    return {"token": np.int32([position]), "position": np.int32([position])}


def decode(form: str, folder: Path) -> list[str]:
    options = QUICK | WEIGHTS[form] | {"calibration": [*map(step, range(4)), step(CONTEXT - 1)]}
    file = folder / f"decoder {form.replace(':', ' of ')}.npum"
    model = kept(file, lambda: npu_mlir.compile(decoder(form == "2:4"), **options))
    one, two = (
        statistics.median(
            seconds(partial(model.run, threads=threads), step(CONTEXT - 1)) for _ in range(ROUNDS)
        )
        for threads in THREADS
    )
    size = model.memory.weights
    return [f"{size / 1e6:.0f}", f"{one * 1e3:.3g}", f"{size / one / 1e9:.1f}", f"{two * 1e3:.3g}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="without any, the decoder is timed")
    parser.add_argument("--keep", type=Path, help="a folder for the compiled models, to use again")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    if arguments.models and (variant := chosen_variant()) != variants()[0] and variant in HIDDEN:
        hold_peers_to(variant)
    print(f"`{chosen_variant()}` on {processor()}.\n")
    with tempfile.TemporaryDirectory() as temporary:
        (folder := arguments.keep or Path(temporary)).mkdir(parents=True, exist_ok=True)
        if not arguments.models:
            print_header("Weights", "MB", "ms on 1", "GB/s", "ms on 2")
            for form in WEIGHTS:
                print_row(form, *decode(form, folder))
            return
        print_header("Model", "Precision", "ms on 1", "Speed-up", "ms on 2", "Speed-up")
        for precision in ("int8", "fp32"):
            for path in arguments.models:
                print_row(path.name, precision, *race(path, precision, folder))


if __name__ == "__main__":
    main()
