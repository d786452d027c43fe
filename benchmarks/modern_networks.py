"""Published networks as ONNX files, with samples. Their weights are downloaded on first use."""

import contextlib
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from prose import paragraphs
from resnet import imagenet

CALIBRATION_SAMPLES = 32
MEL_FRAMES = 500
TOKENS = 64


@dataclass(frozen=True)
class Network:
    path: Path
    calibration: list[dict]
    evaluation: list[dict]


class _FirstOutput(torch.nn.Module):
    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        result = self.module(x)
        return result if isinstance(result, torch.Tensor) else result[0]


def export(module: torch.nn.Module, feed: dict, folder: Path, **options: object) -> Path:
    """For a module with one input."""
    ((name, example),), path = feed.items(), folder / "network.onnx"
    with contextlib.redirect_stdout(sys.stderr):
        torch.onnx.export(
            _FirstOutput(module).eval(),
            (torch.tensor(example),),
            path,
            input_names=[name],
            **options,
        )
    return path


def classifier(name: str, corpus: Path, folder: Path) -> Network:
    photos = imagenet(folder, corpus)
    calibration, evaluation = (
        [{photos.input: photo} for photo in split]
        for split in (photos.calibration(CALIBRATION_SAMPLES), photos.evaluation(100)[0])
    )
    module = timm.create_model(name, pretrained=True)
    return Network(export(module, calibration[0], folder), calibration, evaluation)


def speech_encoder(name: str, corpus: Path, folder: Path) -> Network:
    """Whisper's, with as many positions as the frames need."""
    extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
    length = MEL_FRAMES * extractor.hop_length

    def windows(file: str, count: int) -> list[dict]:
        sound, rate = soundfile.read(corpus / "data" / file)
        clips = [
            sound[at : at + length] for at in np.linspace(0, len(sound) - length, count, dtype=int)
        ]
        mels = extractor(clips, sampling_rate=rate, max_length=length, return_tensors="np")
        return [{"mel": mel[None]} for mel in mels["input_features"]]

    encoder = transformers.WhisperModel.from_pretrained(name).encoder
    positions = encoder.embed_positions.weight[: MEL_FRAMES // 2]
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions)
    encoder.config.max_source_positions = len(positions)
    calibration = windows("speech.wav", CALIBRATION_SAMPLES)
    path = export(encoder, calibration[0], folder)
    return Network(path, calibration, windows("speech_noisy.wav", 8))


def text_encoder(name: str, corpus: Path, folder: Path) -> Network:
    """From the ONNX file that its repository holds."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    options = {"padding": "max_length", "truncation": True, "max_length": TOKENS}
    calibration, evaluation = (
        [dict(tokenizer(text, return_tensors="np", **options)) for text in texts[:count]]
        for texts, count in zip(paragraphs(), (CALIBRATION_SAMPLES, 100), strict=True)
    )
    path = folder / "network.onnx"
    path.write_bytes(Path(hf_hub_download(name, "onnx/model.onnx")).read_bytes())
    return Network(path, calibration, evaluation)
