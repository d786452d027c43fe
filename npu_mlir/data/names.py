"""Finds which of the user's named arrays belongs to which input."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from npu_mlir.data.batches import Feed, Feeds
from npu_mlir.diagnostics import CompileError, listing, suggest

_LABELS = re.compile(r"(^|[\W_])(y|label|target|class|classe)s?($|[\W_\d])", re.IGNORECASE)
_TRAINING = re.compile("calib|train", re.IGNORECASE)


def by_input(given: Mapping[Any, Any], feeds: Feeds, where: str) -> dict[str, Any]:
    """The value for each input. TensorFlow's `:0` may be on either side, or on neither."""
    stems = {_stem(key): key for key in given}
    keys = {name: name if name in given else stems.get(_stem(name)) for name in feeds}
    if list(given) == [f"arr_{index}" for index in range(len(feeds))]:  # np.savez without names
        keys = dict(zip(feeds, given, strict=True))
    for name in [name for name, key in keys.items() if key is None]:
        keys[name] = _by_shape(given, feeds[name], where) if len(feeds) == 1 else None
        if keys[name] is None:
            spare = [stem for stem, key in stems.items() if key not in keys.values()]
            way_out = f"for '{spare[0]}', {suggest(spare[0], feeds)}" if spare else "add it"
            held = _quoted(given) or "nothing"
            raise CompileError(f"{where} has no data for input '{name}', only {held}; {way_out}")
    if feeds and (unused := [key for key in given if key not in keys.values()]):
        next(iter(feeds.values())).note(
            "unused", f"{where}: the model has no input for {_quoted(unused)}, so that is left out"
        )
    return {name: given[key] for name, key in keys.items()}


def sole_input(feeds: Feeds, where: str) -> str:
    if len(feeds) != 1:
        raise CompileError(
            f"{where} does not say which input it is for; give a dict or an .npz with the keys "
            f"{', '.join(feeds)}, a subfolder for each, or a list with a file for each on a line"
        )
    return next(iter(feeds))


def _by_shape(given: Mapping[Any, Any], feed: Feed, where: str) -> Any:
    """Among images and labels, the images; among several sets, the one for training."""
    keys = [key for key in given if not _LABELS.search(str(key))]
    keys = [key for key in keys if _fits(given[key], feed)] or keys
    keys = [key for key in keys if _TRAINING.search(str(key))] or keys
    if len(keys) > 1:
        if not _fits(given[keys[0]], feed):
            return None
        raise CompileError(
            f"{where}: {_quoted(keys)} all fit input '{feed.name}'; name one of them '{feed.name}'"
        )
    if keys:
        feed.note(
            "chosen", f"{where}: no array is named '{feed.name}', so that input gets '{keys[0]}'"
        )
    return next(iter(keys), None)


def _fits(value: Any, feed: Feed) -> bool:
    return hasattr(value, "shape") and feed.count_rows(tuple(value.shape)) is not None


def _stem(name: object) -> str:
    return str(name).removesuffix(":0")


def _quoted(keys: Collection[Any]) -> str:
    return listing([f"'{key}'" for key in keys], 12)
