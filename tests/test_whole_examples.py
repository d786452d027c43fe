"""The examples of whole models: a keyword spotter from its samples, and a decoder."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile
from models import run
from support import need_program, sqnr

import npu_mlir

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_spotter_hears_the_words(corpus, tmp_path):
    need_program("arm-none-eabi-gcc"), need_program("qemu-system-arm")
    data = np.load(corpus / "data/kws_clips.npz")
    for index, clip in enumerate(data["eval_x"]):
        (folder := tmp_path / ("heard" if index < 12 else "calibration")).mkdir(exist_ok=True)
        soundfile.write(folder / f"{index:02}.wav", clip, 16000)
    model, clips = corpus / "models/arm_kws_ds_cnn_s/DS_CNN_S.pb", sorted(tmp_path.glob("heard/*"))
    command = [
        sys.executable,
        EXAMPLES / "keywords/run.py",
        model,
        tmp_path / "calibration",
        *clips,
    ]
    words = [line.split()[-1] for line in subprocess.check_output(command, text=True).splitlines()]
    spoken = np.char.strip(data["classes"][data["eval_y"][:12]], "_")
    assert (np.array(words[1:]) == spoken).sum() >= 10


def logits_at_once(w, tokens):
    """One layer with four heads of eight, of which each two share their keys and values."""

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * w[name]

    def rotated(x):
        turned = (x[..., :4] + 1j * x[..., 4:]) * np.exp(
            1j * np.outer(range(6), 0.1 ** np.arange(4))
        )
        return np.concatenate([turned.real, turned.imag], -1)

    x = w["embed_tokens"][tokens]
    q, k, v = (
        (norm(x, "input_layernorm") @ w[f"{p}_proj"].T).reshape(6, -1, 8).swapaxes(0, 1)
        for p in "qkv"
    )
    shares = np.tril(np.exp(rotated(q) @ rotated(k).repeat(2, 0).swapaxes(1, 2) / 8**0.5))
    mixed = shares / shares.sum(-1, keepdims=True) @ v.repeat(2, 0)
    x = x + mixed.swapaxes(0, 1).reshape(6, -1) @ w["o_proj"].T
    gate, up = (norm(x, "post_attention_layernorm") @ w[f"{p}_proj"].T for p in ("gate", "up"))
    return (
        norm(x + gate / (1 + np.exp(-gate)) * up @ w["down_proj"].T, "norm") @ w["embed_tokens"].T
    )


def test_a_token_at_a_time_gives_the_logits_of_the_whole_text():
    shapes = {"embed_tokens": (50, 32), "norm": 32}
    shapes |= {f"layers.0.{name}_layernorm": 32 for name in ("input", "post_attention")}
    shapes |= {f"layers.0.self_attn.{p}_proj": (16 if p in "kv" else 32, 32) for p in "qkvo"}
    shapes |= {f"layers.0.mlp.{name}_proj": (32, 32) for name in ("gate", "up", "down")}
    rng, tokens = np.random.default_rng(0), [3, 41, 7, 7, 20, 1]
    weights = {name: rng.normal(0, 0.4, shape).astype("f") for name, shape in shapes.items()}
    config = {"hidden_size": 32, "num_attention_heads": 4, "num_key_value_heads": 2}
    config |= {
        "num_hidden_layers": 1,
        "rope_theta": 1e4,
        "rms_norm_eps": 1e-5,
        "tie_word_embeddings": True,
    }
    step = runpy.run_path(EXAMPLES / "decoder/llama.py")["Step"]
    graph = step(config, {f"model.{name}.weight": x for name, x in weights.items()}, 16).graph
    ours = run(
        npu_mlir.compile(graph), [{"token": [t], "position": [n]} for n, t in enumerate(tokens)]
    )
    expected = logits_at_once({name.split(".")[-1]: x for name, x in weights.items()}, tokens)
    assert sqnr(expected, ours["logits"][:, 0]) > 100
