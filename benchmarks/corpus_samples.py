"""The corpus's models, with their data preprocessed as manifest.json says."""

import csv
import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

import npu_mlir

CALIBRATION_SAMPLES = 128
# By an audio input's width, what the manifest says in words: block, hop, and if it is a spectrum.
FRAMINGS = {257: (512, 128, True), 512: (512, 128, False), 576: (576, 512, False)}


@dataclass(frozen=True)
class Source:
    """A model file with one input besides its states. Outputs leave out the states too."""

    path: Path
    input: str
    shapes: dict[str, list[int]]
    outputs: list[str]
    states: dict[str, str]
    data: Path
    preprocessing: dict

    def compile(self, **options) -> npu_mlir.Model:
        ends = {"inputs": self.shapes, "outputs": [*self.outputs, *self.states.values()]}
        return npu_mlir.compile(self.path, **ends, states=self.states, **options)

    def calibration(self, count: int = CALIBRATION_SAMPLES) -> np.ndarray:
        return self._load("calib", count)[0]

    def evaluation(self, count: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Up to `count` other samples, and their labels if the data has any."""
        return self._load("eval", count)

    def _load(self, split, count):
        shape, steps = self.shapes[self.input], self.preprocessing
        if self.data.suffix == ".zip":
            values, labels = _photos(self.data, split, count, steps["resize"])
        elif self.data.suffix == ".wav":
            values, labels = _frames(self.data, split, shape[-1])[:count], None
        else:
            stored = np.load(self.data)
            values = stored[f"{split}_x" if f"{split}_x" in stored else "calib_x"][:count]
            labels = stored[f"{split}_y"][:count] if f"{split}_y" in stored else None
        if "color" in steps:
            values = _normalized(values, steps)
        return values.astype(np.float32).reshape(len(values), *shape), labels


def sources(corpus: Path) -> dict[str, Source]:
    """Every model file, by its path below models/."""
    found = {}
    for record in json.loads((corpus / "manifest.json").read_text())["models"]:
        for file in record["files"]:
            shapes = {end["name"]: end["shape"] for end in file["inputs"]}
            states = {pair["input"]: pair["output"] for pair in file.get("state_pairs") or []}
            found[file["path"].removeprefix("models/")] = Source(
                corpus / file["path"],
                next(name for name in shapes if name not in states),
                shapes,
                [end["name"] for end in file["outputs"] if end["name"] not in states.values()],
                states,
                corpus / record["data"],
                record["preprocessing"],
            )
    return found


def _frames(path, split, width):
    """A recording's first half calibrates, and its second half evaluates."""
    length, hop, is_spectrum = FRAMINGS[width]
    blocks = np.lib.stride_tricks.sliding_window_view(soundfile.read(path)[0], length)[::hop]
    first, second = np.split(blocks, [len(blocks) // 2])
    blocks = first if split == "calib" else second
    return np.abs(np.fft.rfft(blocks)) if is_spectrum else blocks


def _photos(path, split, count, resize):
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.startswith(f"{split}/")][:count]
        pixels = np.stack([_resized(archive.read(name), resize) for name in names])
        if "labels.csv" not in archive.namelist():
            return pixels, None
        rows = csv.DictReader(io.StringIO(archive.read("labels.csv").decode()))
    classes = {row["file"]: int(row["label"]) for row in rows}
    return pixels, np.array([classes[name] for name in names])


def _resized(content, resize):
    image = Image.open(io.BytesIO(content)).convert("RGB")
    if side := resize["centre_crop_first"]:
        left, top = (image.width - side) // 2, (image.height - side) // 2
        image = image.crop((left, top, left + side, top + side))
    return np.asarray(image.resize((resize["width"], resize["height"]), Image.Resampling.BICUBIC))


def _normalized(pixels, steps):
    if steps["color"] == "L":
        pixels = np.stack([Image.fromarray(image).convert("L") for image in pixels])[..., None]
    elif steps["color"] == "BGR":
        pixels = pixels[..., ::-1]
    values = (pixels * float(steps["scale"]) - np.array(steps["mean"])) / np.array(steps["std"])
    return values.transpose(0, 3, 1, 2) if steps["layout"] == "NCHW" else values
