"""SmolLM2-135M with 4-bit weights, beside ONNX Runtime's MatMulNBits.

The figures are KL divergences from the logits of ONNX Runtime in floats, and bytes of weights.
"""

import argparse
import json
import logging
import runpy
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
import transformers
from accuracy_peers import fold_onnx, onnx_outputs
from huggingface_hub import hf_hub_download
from modern_networks import export
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from prose import paragraphs
from scores import Result, divergence, outputs_on
from tables import print_header, print_row

import npu_mlir

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EXAMPLE = Path(__file__).parents[1] / "examples" / "decoder" / "llama.py"
CONTEXT = 256
EVALUATION_TEXTS = 2
PEER_SETTINGS = {
    "symmetric": {"is_symmetric": True},
    "with zero points": {"is_symmetric": False},
    "with zero points, and the embedding too": {"op_types_to_quantize": ("MatMul", "Gather")},
}

Row = tuple[str, Result, int]  # a name, the logits, and the bytes of weights


def texts() -> tuple[np.ndarray, np.ndarray]:
    """One to calibrate, and several to evaluate. Each has the tokens of a full context."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    first, second = (np.array(tokenizer.encode("\n".join(half[:50]))) for half in paragraphs())
    return first[:CONTEXT], second[: EVALUATION_TEXTS * CONTEXT].reshape(-1, CONTEXT)


def by_onnx_runtime(module: torch.nn.Module, evaluation: np.ndarray, folder: Path) -> Iterator[Row]:
    """In floats first. It reads a text at once, which gives the logits of a token at a time."""
    feeds = [{"tokens": text[None]} for text in evaluation]
    # Without a mask it looks for packed texts, by an op that the tracer cannot export.
    module.forward = partial(module.forward, attention_mask=torch.ones(1, CONTEXT))
    traced = export(module, feeds[0], folder, dynamo=False)  # the quicker way, for 30 layers
    path = fold_onnx(traced, feeds[0], folder)
    yield "Floats", onnx_outputs(path, feeds), sum(p.nbytes for p in module.parameters())
    for name, options in PEER_SETTINGS.items():
        quantizer = MatMulNBitsQuantizer(onnx.load(path), bits=4, block_size=32, **options)
        quantizer.process()
        onnx.save(model := quantizer.model.model, packed := folder / "packed.onnx")
        size = sum(len(tensor.raw_data) for tensor in model.graph.initializer)
        yield f"ONNX Runtime, {name}", onnx_outputs(packed, feeds), size


def ours(module: torch.nn.Module, calibration: np.ndarray, evaluation: np.ndarray) -> Row:
    def steps(text: np.ndarray) -> list[dict]:
        pairs = np.stack([text, np.arange(CONTEXT)], 1).astype(np.int32)
        return [{"token": pair[:1], "position": pair[1:]} for pair in pairs]

    config = json.loads(Path(hf_hub_download(MODEL, "config.json")).read_bytes())
    weights = {name: tensor.numpy() for name, tensor in module.state_dict().items()}
    graph = runpy.run_path(str(EXAMPLE))["Step"](config, weights, CONTEXT).graph
    model = npu_mlir.compile(graph, weight_bits=4, calibration=steps(calibration))
    # The mask hides what an earlier text left in the cache.
    logits = outputs_on(model, [step for text in evaluation for step in steps(text)])
    return "Ours", logits, model.memory.weights


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    logging.disable(logging.WARNING)
    module = transformers.AutoModelForCausalLM.from_pretrained(
        MODEL, dtype=torch.float32, use_cache=False
    )
    calibration, evaluation = texts()
    print_header("SmolLM2-135M", "KL divergence", "Weights, MB")
    with tempfile.TemporaryDirectory() as folder:
        rows = by_onnx_runtime(module, evaluation, Path(folder))
        name, expected, size = next(rows)
        print_row(name, "", f"{size / 1e6:.1f}")
        for name, logits, size in rows:
            print_row(name, f"{divergence(expected, logits):.3f}", f"{size / 1e6:.1f}")
    name, logits, size = ours(module, calibration, evaluation)
    print_row(name, f"{divergence(expected, logits):.3f}", f"{size / 1e6:.1f}")


if __name__ == "__main__":
    main()
