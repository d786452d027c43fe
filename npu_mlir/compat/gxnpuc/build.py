"""Translates a configuration into one compilation, and reports as gxnpuc does."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from npu_mlir import api
from npu_mlir.compat.gxnpuc.c_file import c_file
from npu_mlir.compat.gxnpuc.config import Config, read_config
from npu_mlir.diagnostics import CompileError, note, suggest, warn
from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd.kernels import c_struct
from npu_mlir.emitters import emit
from npu_mlir.files import SideFile, StrPath, job, write_files
from npu_mlir.ir.text import OUR_IR
from npu_mlir.program.summary import TensorInfo
from npu_mlir.runtime import parameters

_RULE = "-" * 24


@job()
def compile_config(path: StrPath, **options: Any) -> api.Model:
    """Write the configuration's output file and print its memory table.

    `options` are those of `npu_mlir.compile`, and override what the keys imply.
    """
    config = read_config(Path(path))
    _check(config, path)
    model = api.compile(config.pb_file, **_options(config) | options)
    _report_misplaced_states(model)
    listed = {name.removesuffix(":0") for name in config.input_ops}
    for name in (name for name in model.inputs if name.removesuffix(":0") not in listed):
        warn(f"INPUT_OPS lacks '{name}', so it joins the input struct in its own type; list it")
    module, output = model._module, config.output_file
    if config.output_type == "raw":
        files = {output: model.to_bytes()}
    else:
        ends = {"input": model.inputs, "output": model.outputs}
        files = {
            output: c_file(model.commands, ends, config.c_code_prefix, config.model_info).encode()
        }
    if config.debug_info_enable:
        debug = emit("mlir", module, ir := output.with_name(f"{output.name}.mlir"))
        files |= debug | {ir: SideFile.of(debug[ir], OUR_IR)}
    times = list(_op_times(model)) if config.dump_ops_time else []
    write_files(files)
    note(f"wrote {', '.join(map(str, files))} in npu-mlir's format, which gx_snpu cannot run")
    print("\n".join([*times, *_memory_table(model, config), "Compile OK."]))
    return model


def config_arguments(path: StrPath) -> tuple[Path, dict[str, Any]]:
    """The source and the options of `npu_mlir.compile` that a configuration stands for."""
    config = read_config(Path(path))
    _check(config, path)
    return config.pb_file, _options(config)


def _check(config: Config, path: StrPath) -> None:
    for name in config.fp16_out_ops:
        if name not in config.output_ops:
            way_out = suggest(name, config.output_ops)
            raise CompileError(f"{path}: FP16_OUT_OPS has '{name}', which is no output; {way_out}")
    if config.output_file.is_dir():
        raise CompileError(f"{path}: OUTPUT_FILE '{config.output_file}' is a folder; name a file")
    if config.corename == "GRUS" and config.npu_unit != "NPU32":
        raise CompileError(f"{path}: GRUS has no {config.npu_unit}; make NPU_UNIT NPU32")
    if not re.fullmatch(r"(?:[A-Za-z](?:_?[A-Za-z0-9])*_?)?", config.c_code_prefix):
        raise CompileError(f"{path}: C_CODE_PREFIX must be letters, digits and single underscores")
    if config.secure:
        warn("SECURE has no effect here: nothing is encrypted")
    if config.output_type == "raw" and (config.c_code_prefix or config.model_info):
        warn("C_CODE_PREFIX and MODEL_INFO have no effect with OUTPUT_TYPE raw")
    chosen = (config.compress_quant_bits, config.compress_type) != (8, "LINEAR")
    if chosen and not (config.compress or config.conv2d_compress):
        warn("COMPRESS_QUANT_BITS and COMPRESS_TYPE have no effect without COMPRESS")


def _options(config: Config) -> dict[str, Any]:
    is_leo = config.corename == "LEO"
    halves = [*config.input_ops, *(config.output_ops if is_leo else config.fp16_out_ops)]
    options: dict[str, Any] = {
        "target": f"leo-{config.npu_unit.lower()}" if is_leo else "grus",
        "inputs": config.input_ops,
        "outputs": config.output_ops,
        "io_type": dict.fromkeys(halves, "fp16"),
        "fusions_off": "" if config.fuse_bn else "fold-batch-norm",
    }
    if config.compress or config.conv2d_compress:
        kinds = "dense" if config.compress else "conv"
        options["compress_layers"] = "all" if config.compress == config.conv2d_compress else kinds
        options["weight_bits"] = config.compress_quant_bits
        options["weight_coding"] = config.compress_type.lower()
    return options


def _report_misplaced_states(model: api.Model) -> None:
    """Firmware lays the outputs over the next inputs, so the states must come first."""
    states = [tensor.shape for tensor in list(model.inputs.values())[1:]]
    result = ""
    for name, tensor in model.outputs.items():
        if tensor.shape not in states:
            result = name
            continue
        states.remove(tensor.shape)
        if result:
            warn(f"'{name}' looks like a state, but follows '{result}'; put it first in OUTPUT_OPS")


def _op_times(model: api.Model) -> Iterator[str]:
    yield "Estimated time of each op:"
    for number, layer in enumerate(api.perf(model).estimate.layers):
        yield f"{number:4} {layer.latency_us:10.1f} us  {layer.op:24} {layer.name}"


def _memory_table(model: api.Model, config: Config) -> Iterator[str]:
    """LEO's instructions include its weights, and the vendor counts GRUS's descriptors as such."""
    program = model._program
    commands, weights = model.memory.rom - model.memory.weights, model.memory.weights
    if config.output_type == "c_code":
        calls = (op.call for top in program.run for op in cmd.commands_in(top))
        distinct = {(call.kernel, parameters.pack(c_struct(call))) for call in calls}
        commands = sum(len(struct) for _, struct in distinct)
        weights = sum(array.nbytes for array in program.arrays)
    is_leo, ends = config.corename == "LEO", (_bytes(model.inputs), _bytes(model.outputs))
    sizes = {
        "ops": commands if is_leo else 0,
        "data": model.memory.ram,
        "instruction": weights if is_leo else commands,
        "in": ends[0],
        "out": ends[1],
        "tmp content": program.memories.size - model.memory.ram,
        **({} if is_leo else {"weights": weights}),
    }
    yield f"{_RULE}\nMemory allocation info:"
    yield from (f"Mem{number}({name}): {size}" for number, (name, size) in enumerate(sizes.items()))
    if not is_leo:
        yield f"Total NPU Size: {sum(sizes.values()) - sum(ends)}"
    yield f"Total Memory Size: {sum(sizes.values())}\n{_RULE}"


def _bytes(tensors: Mapping[str, TensorInfo]) -> int:
    return sum(math.prod(tensor.shape) * tensor.dtype.itemsize for tensor in tensors.values())
