"""SavedModels and checkpoints: a meta graph, whose variables become constants.

No node of the graph is run. TensorFlow only reads the stored tensors.
"""

import glob
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.compat.proto import meta_graph_pb2

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.files import mark_input, read_text
from npu_mlir.frontends.importer import Node
from npu_mlir.frontends.signatures import in_order_of_choice
from npu_mlir.frontends.tensorflow import protos
from npu_mlir.frontends.tensorflow.extra import import_extra, reading
from npu_mlir.frontends.tensorflow.graph import TensorFlowGraph
from npu_mlir.frontends.tensorflow.naming import graph_with_names
from npu_mlir.frontends.tensorflow.nodes import origin, producers_of, read_nodes, split_port
from npu_mlir.frontends.tensorflow.refusals import VARIABLES

SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
_MEMBERS = ("assets/**/*", "fingerprint.pb", "keras_metadata.pb")


def load_saved_model(path: Path) -> TensorFlowGraph:
    schema = import_extra("tensorflow.core.protobuf.saved_model_pb2", path)
    mark_input(*(file for pattern in _MEMBERS for file in path.parent.glob(pattern)))
    graphs = protos.parse(path, schema.SavedModel(), "meta_graphs").meta_graphs
    serving = [graph for graph in graphs if "serve" in graph.meta_info_def.tags]
    meta_graph = min(serving, key=lambda g: len(g.meta_info_def.tags), default=graphs[0])
    if graphs[1:]:
        note(f"{path}: the graph with the tags {', '.join(meta_graph.meta_info_def.tags)} is read")
    nodes = read_nodes(meta_graph.graph_def)
    if not _signatures(meta_graph) and meta_graph.HasField("object_graph_def"):
        raise CompileError(
            f"{path}: has no signature; save it with tf.saved_model.save(signatures=)"
        )
    return _graph(meta_graph, _frozen(nodes, path.parent / "variables" / "variables"))


def load_checkpoint(path: Path) -> TensorFlowGraph:
    """`path` is a `.meta` file, or a folder that has one."""
    folder = path if path.is_dir() else path.parent
    latest = _latest(folder)
    if path.is_dir():
        found = sorted(folder.glob("*.meta"))
        found = [meta for meta in found if meta.with_suffix("") == latest] or found
        if len(found) != 1:
            raise CompileError(
                f"{path}: has no saved_model.pb and {len(found)} .meta files; name one model file"
            )
        path = found[0]
    prefix = path.with_suffix("")
    if latest and latest != prefix and not Path(f"{prefix}.index").exists():
        note(f"{path}: its variables are read from the latest checkpoint, {latest.name}")
        prefix = latest
    meta_graph = protos.parse(path, meta_graph_pb2.MetaGraphDef(), "graph_def.node")
    return _graph(meta_graph, _frozen(read_nodes(meta_graph.graph_def), prefix))


def _latest(folder: Path) -> Path | None:
    """The checkpoint that the folder's state file names, looked for in this folder only."""
    text = read_text(state) if (state := folder / "checkpoint").is_file() else ""
    found = re.search(r'^model_checkpoint_path: "(?:.*[/\\])?(.+)"', text, re.MULTILINE)
    return folder / found[1] if found else None


def _signatures(meta_graph: Any) -> list[str]:
    return sorted(name for name in meta_graph.signature_def if not name.startswith("__"))


def _graph(meta_graph: Any, nodes: Sequence[Node]) -> TensorFlowGraph:
    signatures = {
        key: partial(_signed, nodes, meta_graph.signature_def[key])
        for key in in_order_of_choice(_signatures(meta_graph))
    }
    if not signatures:
        return TensorFlowGraph(nodes)
    graph = next(iter(signatures.values()))()
    graph.signatures = signatures
    return graph


def _signed(nodes: Sequence[Node], signature: Any) -> TensorFlowGraph:
    inputs, outputs = (
        [pair for key in sorted(ends, key=_natural) for pair in _components(key, ends[key])]
        for ends in (signature.inputs, signature.outputs)
    )
    return graph_with_names(nodes, dict(inputs), outputs)


def _components(key: str, end: Any) -> Iterator[tuple[str, str]]:
    """A sparse or ragged end is several tensors."""
    if end.HasField("coo_sparse"):
        yield f"{key}/indices", end.coo_sparse.indices_tensor_name
        yield f"{key}/values", end.coo_sparse.values_tensor_name
        yield f"{key}/dense_shape", end.coo_sparse.dense_shape_tensor_name
    elif end.HasField("composite_tensor"):
        for index, part in enumerate(end.composite_tensor.components):
            yield from _components(f"{key}/{index}", part)
    else:
        yield key, end.name


def _natural(name: str) -> str:
    """Puts output_2 before output_10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(9), name)


def _frozen(nodes: Sequence[Node], prefix: Path) -> Sequence[Node]:
    stem = glob.escape(prefix.name)
    mark_input(*prefix.parent.glob(f"{stem}.index"), *prefix.parent.glob(f"{stem}.data-*"))
    if not (variables := [node.name for node in nodes if node.kind in VARIABLES]):
        return nodes
    if not Path(f"{prefix}.index").is_file():
        raise CompileError(f"{prefix}.index: no such file; keep the variables with the graph")
    tensorflow = import_extra("tensorflow", prefix)
    keys = {name: name for name in variables} | _restored_keys(nodes)
    with reading(prefix, "save the checkpoint again"), _plainly_named(prefix.absolute()) as plain:
        reader = tensorflow.train.load_checkpoint(str(plain))
        values = {
            name: np.asarray(reader.get_tensor(keys[name]))
            for name in variables
            if reader.has_tensor(keys[name])
        }
    return with_constants(nodes, values)


@contextmanager
def _plainly_named(prefix: Path) -> Iterator[Path]:
    """TensorFlow takes the path for a pattern, and misses a folder such as `run [1]`."""
    if not set(str(prefix)) & set("*?[\\"):
        yield prefix
        return
    with tempfile.TemporaryDirectory() as folder:
        for file in prefix.parent.glob(f"{glob.escape(prefix.name)}.*"):
            Path(folder, f"variables{file.name.removeprefix(prefix.name)}").symlink_to(file)
        yield Path(folder, "variables")


def with_constants(nodes: Sequence[Node], values: Mapping[str, Any]) -> list[Node]:
    return [
        replace(node, kind="Const", inputs=(), raw={"value": values[node.name]})
        if node.name in values
        else node
        for node in nodes
    ]


def _restored_keys(nodes: Sequence[Node]) -> dict[str, str]:
    """Each variable's name in the checkpoint, as the graph's own restoring nodes have it."""
    producers, keys = producers_of(nodes), {}
    for node in nodes:
        if node.kind not in ("Assign", "AssignVariableOp") or len(node.inputs) < 2:
            continue
        variable, value = (origin(producers, tensor) for tensor in node.inputs[:2])
        restore, (_, index) = producers.get(value), split_port(value)
        if restore is None or restore.kind != "RestoreV2" or len(restore.inputs) < 2:
            continue
        names = producers.get(origin(producers, restore.inputs[1]))
        listed = getattr(names and names.raw.get("value"), "string_val", ())
        if index < len(listed):
            keys[variable] = listed[index].decode(errors="replace")
    return keys
