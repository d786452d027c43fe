"""Answer a question with SmolLM2-135M, compiled from its published weights.

Needs: pip install huggingface_hub safetensors 'tokenizers>=1'
"""

import argparse
import json
from pathlib import Path

import ml_dtypes  # noqa: F401  (it teaches numpy bfloat16)
import numpy as np
from huggingface_hub import hf_hub_download
from llama import Step
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import npu_mlir

CHAT = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"


def file_of(model: str, name: str) -> str:
    return str(Path(model, name)) if Path(model).is_dir() else hf_hub_download(model, name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question")
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or a folder"
    )
    parser.add_argument("--context", type=int, default=256, help="the most tokens, in all")
    parser.add_argument("--weight-bits", type=int, help="from 4 to 8, in place of floats")
    args = parser.parse_args()

    tokenizer = Tokenizer.from_file(file_of(args.model, "tokenizer.json")).compile()
    tokens = list(tokenizer.encode(CHAT.format(args.question)).ids)
    if (asked := len(tokens)) >= args.context:
        parser.error(f"the question takes {asked} tokens; raise --context")
    config = json.loads(Path(file_of(args.model, "config.json")).read_bytes())
    stored = load_file(file_of(args.model, "model.safetensors"))
    weights = {name: array.astype(np.float32) for name, array in stored.items()}
    model = npu_mlir.compile(
        Step(config, weights, args.context).graph, weight_bits=args.weight_bits
    )
    print(f"{model.memory.weights:,} B of weights, {model.memory.ram:,} B of RAM")

    for position in range(args.context):
        logits = model.run({"token": [tokens[position]], "position": [position]})["logits"]
        if position + 1 == len(tokens):
            if (best := int(logits.argmax())) == config["eos_token_id"]:
                break
            tokens.append(best)
    print(tokenizer.decode(tokens[asked:]))


if __name__ == "__main__":
    main()
