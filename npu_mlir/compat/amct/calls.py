"""The calls, with the vendor's names and order of arguments.

`inputs` is ours: it pins the shapes that a graph leaves open, other than its batch size.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api import import_model
from npu_mlir.compat.amct import recording, taps
from npu_mlir.compat.amct.config import QuantConfig
from npu_mlir.compat.amct.simple_config import expand, read_simple_config
from npu_mlir.data.record_file import Record, read_record
from npu_mlir.diagnostics import CompileError, note, silenced, warn
from npu_mlir.emitters.ascend.pb import graph_of
from npu_mlir.emitters.ascend.pb_nodes import open_batch
from npu_mlir.files import StrPath, job, write_files
from npu_mlir.frontends.importer import Signature, import_graph
from npu_mlir.frontends.tensorflow import load
from npu_mlir.frontends.tensorflow.graph import TensorFlowGraph
from npu_mlir.frontends.tensorflow.nodes import read_nodes
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Shape, shape_of
from npu_mlir.passes.pipeline.pipelines import Simplify
from npu_mlir.passes.quantize.apply_record import RecordInputs, RecordWeights

Shapes = Mapping[str, Shape] | None


@job()
def create_quant_config(
    config_file: StrPath,
    graph: Any,
    skip_layers: Sequence[str] | None = None,
    batch_num: int = 1,
    activation_offset: bool = True,
    config_defination: StrPath | None = None,
) -> None:
    """Write the JSON config for the layers of a `tf.Graph`."""
    simple: dict[str, Any] = {
        "skip_layers": _listed(skip_layers),
        "batch_num": batch_num,
        "activation_offset": activation_offset,
    }
    if config_defination is not None:
        if skip_layers or batch_num != 1 or not activation_offset:
            warn("with config_defination, skip_layers, batch_num and activation_offset are ignored")
        simple = read_simple_config(config_defination)
    config = expand(simple, taps.layer_types(graph))
    with silenced():
        QuantConfig.of(config, str(config_defination or config_file))
    write_files({Path(config_file): json.dumps(config, indent=4).encode()})


def create_quant_config_ascend(
    config_file: StrPath,
    graph: Any,
    skip_layers: Sequence[str] | None = None,
    activation_offset: bool = True,
    config_defination: StrPath | None = None,
) -> None:
    """As `create_quant_config`, for one batch."""
    create_quant_config(config_file, graph, skip_layers, 1, activation_offset, config_defination)


@job()
def quantize_model(
    graph: Any,
    config_file: StrPath,
    record_file: StrPath,
    calib_outputs: Sequence[str] | None = None,
    *,
    inputs: Shapes = None,
) -> list[Any]:
    """Edit a frozen `tf.Graph` so that running it fills the record. It adds no variables."""
    config, known = QuantConfig.read(config_file), taps.layer_types(graph)
    source = TensorFlowGraph(read_nodes(graph.as_graph_def()))
    with silenced():
        module = import_graph(source, Signature(inputs or {}, _listed(calib_outputs)))
    reached = recording.layer_types(module)
    if unused := [name for name in config.layers if name in known and name not in reached]:
        note(
            f"the outputs need no sums of these layers, so they get no record: {', '.join(unused)}"
        )
        config = replace(config, layers={n: c for n, c in config.layers.items() if n not in unused})
    weights = recording.record_weights(module, config.layers)
    taps.Recorder(config, weights, Path(record_file).absolute()).tap(graph)
    return []


def quantize_model_ascend(
    graph: Any,
    config_file: StrPath,
    record_file: StrPath,
    outputs: Sequence[str] | None = None,
    *,
    inputs: Shapes = None,
) -> tuple[Any, list[Any]]:
    """A copy of the graph that fills the record when it runs, and the tensors to run."""
    import tensorflow as tf

    taps.layer_types(graph)  # refuses what is no graph
    definition = graph.as_graph_def()
    with tf.Graph().as_default() as copy:
        tf.import_graph_def(definition, name="")
    quantize_model(copy, config_file, record_file, outputs, inputs=inputs)
    names = _listed(outputs) or TensorFlowGraph(read_nodes(definition)).outputs
    return copy, [copy.get_tensor_by_name(n if ":" in n else f"{n}:0") for n in names]


@job()
def save_model(
    pb_model: StrPath,
    outputs: Sequence[str],
    record_file: StrPath,
    save_path: StrPath,
    *,
    inputs: Shapes = None,
) -> None:
    """From the original graph and a record, write `<save_path>_quantized.pb` and `_quant.json`."""
    if str(save_path).endswith(("/", "\\")) or Path(save_path).name in ("", ".."):
        raise CompileError(f"save_path '{save_path}' names no model; end it in a prefix: out/model")
    record = read_record(record_file)
    with silenced():
        module = import_model(pb_model, inputs, _listed(outputs))
    shapes = {name: shape_of(value) for name, value in Function.main(module).inputs.items()}
    graph = _deploy(module, record)
    source = load(Path(pb_model))
    declared = {name: source.declared(source.tensor(name)).shape for name in shapes}
    if batched := [name for name, shape in declared.items() if shape and shape[0] is None]:
        is_open = False
        larger = shapes | {name: (shapes[name][0] + 1, *shapes[name][1:]) for name in batched}
        with suppress(CompileError), silenced():
            other = import_graph(source, Signature(larger, _listed(outputs)))
            is_open = open_batch(graph, _deploy(other, record))
        if not is_open:
            note(f"the deploy graph's batch size is fixed at {shapes[batched[0]][0]}; set inputs")
    added = [node.name for node in graph.node if node.op.startswith("Ascend")]
    origins = {name: name.rsplit("/", 2)[0] for name in added}
    write_files(
        {
            Path(f"{save_path}_quantized.pb"): graph.SerializeToString(deterministic=True),
            Path(f"{save_path}_quant.json"): json.dumps(
                {"version": 1, "nodes": origins}, indent=4
            ).encode(),
        }
    )


# The vendor's three differ in where the record came from, and in nothing that is written.
save_model_ascend = convert_model = save_model


def _deploy(module: ModuleOp, record: Record) -> Any:
    for stage in (RecordInputs(record), Simplify(), RecordWeights(record)):
        stage.run(Function.main(module))
    return graph_of(module)


def _listed(names: Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
