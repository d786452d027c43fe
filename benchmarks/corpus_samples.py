"""Reads a corpus model's data, preprocessed as its record in manifest.json says."""

import csv
import io
import zipfile

import numpy as np
from PIL import Image


def load_samples(corpus, record, shape, split, count):
    """Up to `count` samples of "calib" or "eval", and their labels if the data has any."""
    path, steps = corpus / record["data"], record["preprocessing"]
    if path.suffix == ".zip":
        values, labels = _photos(path, split, count, steps["resize"])
    else:
        stored = np.load(path)
        values = stored[f"{split}_x" if f"{split}_x" in stored else "calib_x"][:count]
        labels = stored[f"{split}_y"][:count] if f"{split}_y" in stored else None
    if "color" in steps:
        values = _normalized(values, steps)
    return values.astype(np.float32).reshape(len(values), *shape), labels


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
