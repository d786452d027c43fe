"""One step of a Llama-style decoder: a token and its position in, the next token's logits out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from npu_mlir import Graph
from npu_mlir.frontends.graph import Tensor


class Step:
    """`config` and `weights` are those of Hugging Face's files. Keys and values are states."""

    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]], context: int
    ):
        self.config, self.weights, self.context = config, weights, context
        self.depth = config["hidden_size"] // config["num_attention_heads"]
        self.graph = g = Graph()
        token, self.position = g.input("token", [1], "int32"), g.input("position", [1], "int32")

        rates = config["rope_theta"] ** -(np.arange(0, self.depth, 2) / self.depth)
        angles = g.multiply(
            g.op("Cast", self.position, element=np.dtype("float32")), np.tile(rates, 2)
        )
        self.cosines = g.op("Cos", angles)
        self.sines = g.multiply(g.op("Sin", angles), np.repeat([-1.0, 1.0], len(rates)))
        is_past = g.op("LessEqual", np.arange(context, dtype=np.int32), self.position)
        self.mask = g.op("SelectV2", is_past, 0.0, np.finfo(np.float32).min)

        x = g.op("GatherV2", weights["model.embed_tokens.weight"], token, axis=0)
        for layer in (f"model.layers.{n}" for n in range(config["num_hidden_layers"])):
            x = g.add(
                x, self.attend(self.norm(x, f"{layer}.input_layernorm"), f"{layer}.self_attn")
            )
            x = g.add(
                x, self.mix(self.norm(x, f"{layer}.post_attention_layernorm"), f"{layer}.mlp")
            )
        head = "model.embed_tokens" if config["tie_word_embeddings"] else "lm_head"
        g.output("logits", self.dense(self.norm(x, "model.norm"), head))

    def dense(self, x: Tensor, name: str) -> Tensor:
        return self.graph.dense(x, self.weights[f"{name}.weight"].T, name=name)

    def norm(self, x: Tensor, name: str) -> Tensor:
        g = self.graph
        power = g.add(g.mean(g.op("Square", x), [1]), self.config["rms_norm_eps"])
        return g.multiply(g.multiply(x, g.op("Rsqrt", power)), self.weights[f"{name}.weight"])

    def mix(self, x: Tensor, name: str) -> Tensor:
        gate, signal = self.dense(x, f"{name}.gate_proj"), self.dense(x, f"{name}.up_proj")
        return self.dense(
            self.graph.multiply(self.graph.op("Swish", gate), signal), f"{name}.down_proj"
        )

    def attend(self, x: Tensor, name: str) -> Tensor:
        """The heads that share their keys and values are the rows of one matrix."""
        g, shape = self.graph, (self.config["num_key_value_heads"], -1, self.depth)
        query, key, value = (g.reshape(self.dense(x, f"{name}.{p}_proj"), shape) for p in "qkv")
        keys = g.op("Transpose", self.cached(self.rotated(key), f"{name}.keys"), perm=(0, 2, 1))
        scores = g.op("BatchMatMulV2", g.multiply(self.rotated(query), self.depth**-0.5), keys)
        shares = g.softmax(g.add(scores, self.mask))
        mixed = g.op("BatchMatMulV2", shares, self.cached(value, f"{name}.values"))
        return self.dense(g.reshape(mixed, (1, -1)), f"{name}.o_proj")

    def rotated(self, x: Tensor) -> Tensor:
        g, halves = self.graph, np.roll(np.arange(self.depth, dtype=np.int32), self.depth // 2)
        swapped = g.op("GatherV2", x, halves, axis=2)
        return g.add(g.multiply(x, self.cosines), g.multiply(swapped, self.sines))

    def cached(self, row: Tensor, name: str) -> Tensor:
        g = self.graph
        old = g.state(name, (row.shape[0], self.context, self.depth))
        g.update(old, new := g.op("TensorScatterUpdate", old, row, self.position, axis=1))
        return new
