"""The .pt2 files of `torch.export.save`, read as data.

`torch.export.load` unpickles parts of the file and evaluates others as Python. Here only JSON and
raw tensors are read, and a node can call nothing but an operator on tensors.
"""

import json
import operator
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch._export.serde import serialize

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import mark_input
from npu_mlir.frontends.torch.ends import Arguments
from npu_mlir.frontends.torch.naming import Visit, inside
from npu_mlir.ir.limits import check_op_count, check_shape

Json = Mapping[str, Any]
_SCHEMA = 8
_LOAD_IT = "if you trust the file, pass torch.export.load(path) to npu_mlir.compile"
_ARITHMETIC = "add sub mul truediv floordiv mod neg eq ne lt le gt ge and_ or_ getitem"
_PYTHON = {
    **{f"_operator.{name}": getattr(operator, name) for name in _ARITHMETIC.split()},
    **{f"torch.{name}": getattr(torch, name) for name in ("sym_float", "sym_max", "sym_min")},
    "torch.ops.higher_order.cond": torch.ops.higher_order.cond,
    "torch.ops.higher_order.wrap_with_set_grad_enabled": lambda _, body, *operands: body(*operands),
}
_WITH_EFFECTS = ("from_file", "_print")
_CODES = {
    "as_scalar_type": serialize._SERIALIZE_TO_TORCH_DTYPE,
    "as_layout": serialize._SERIALIZE_TO_TORCH_LAYOUT,
    "as_memory_format": serialize._SERIALIZE_TO_TORCH_MEMORY_FORMAT,
}


class Archive(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, program: Json, tensors: Mapping[str, Any]) -> None:
        super().__init__()
        graph, signature = program["graph"], program["signature"]
        self._buffers.update(tensors)
        sources, declared = [], {}
        for spec in signature["input_specs"]:
            ((kind, fields),) = spec.items()
            if kind == "user_input":
                name = fields["arg"]["as_tensor"]["name"]
                declared[name] = _blank(graph["tensor_values"][name])
            elif kind in ("parameter", "buffer", "tensor_constant"):
                name = fields[f"{kind}_name"]
            elif kind != "constant_input":  # the nodes hold its value already
                raise CompileError(f"an input is a {kind}; {_LOAD_IT}")
            sources.append((kind, name if kind != "constant_input" else ""))
        structure = json.loads(program["module_call_graph"][0]["signature"]["out_spec"])[1]
        is_flat = not any(child["type"] for child in structure["children_spec"])
        is_dict = is_flat and structure["type"] in ("builtins.dict", "collections.OrderedDict")
        keys = json.loads(structure["context"]) if is_dict else None
        self.declared = Arguments(declared)
        self._program = SimpleNamespace(
            graph=graph, sources=sources, results=signature["output_specs"], keys=keys
        )

    def forward(self, *inputs: Any) -> Any:
        program, given, outputs, updates = self._program, iter(inputs), [], {}
        arguments = [
            next(given) if kind == "user_input" else self._buffers.get(name)
            for kind, name in program.sources
        ]
        for spec, result in zip(program.results, _run(program.graph, *arguments), strict=True):
            ((kind, fields),) = spec.items()
            if kind == "user_output":
                outputs.append(result)
            elif kind in ("buffer_mutation", "parameter_mutation"):
                updates[fields[kind.replace("mutation", "name")]] = result
        self._buffers.update(updates)
        return dict(zip(program.keys, outputs, strict=True)) if program.keys else outputs


def read_archive(path: Path) -> Archive:
    mark_input(path)
    try:
        with zipfile.ZipFile(path) as archive:
            (root,) = zipfile.Path(archive).iterdir()
            if not (graph := root / "models" / "model.json").exists():
                raise CompileError(f"holds no program as PyTorch 2.9 and later save it; {_LOAD_IT}")
            program = json.loads(graph.read_bytes())
            if (version := program["schema_version"]["major"]) != _SCHEMA:
                raise CompileError(f"its schema is {version}, not {_SCHEMA}; {_LOAD_IT}")
            check_op_count(len(program["graph_module"]["graph"]["nodes"]))
            tensors = _tensors(root, "weights") | _tensors(root, "constants")
            return Archive(program["graph_module"], tensors)
    except _DAMAGE as error:
        raise CompileError(f"it is damaged ({error!r}); save the program again") from None


_DAMAGE = (
    *(OSError, EOFError, zipfile.BadZipFile, zlib.error),
    *(AttributeError, LookupError, RuntimeError, TypeError, ValueError),
)


def _tensors(root: zipfile.Path, kind: str) -> dict[str, Any]:
    folder, tensors = root / "data" / kind, {}
    config = json.loads((folder / f"model_{kind}_config.json").read_bytes())["config"]
    for name, entry in config.items():
        if entry["use_pickle"]:
            raise CompileError(f"'{name}' is a pickle, which could run code; {_LOAD_IT}")
        meta, content = entry["tensor_meta"], (folder / entry["path_name"]).read_bytes()
        dtype = _CODES["as_scalar_type"][meta["dtype"]]
        flat = torch.frombuffer(bytearray(content), dtype=dtype) if content else torch.empty(0)
        sizes, strides = ([n["as_int"] for n in meta[key]] for key in ("sizes", "strides"))
        check_shape(sizes)
        tensor = flat.as_strided(sizes, strides, meta["storage_offset"]["as_int"])
        tensors[name] = torch.nn.Parameter(tensor, False) if entry["is_param"] else tensor
    return tensors


def _blank(meta: Json) -> Any:
    """A tensor without data, of the lengths that were exported."""
    lengths = [(n["as_expr"]["hint"] if "as_expr" in n else n)["as_int"] for n in meta["sizes"]]
    tensor = torch.empty(lengths, dtype=_CODES["as_scalar_type"][meta["dtype"]], device="meta")
    tensor.dynamic_axes = [axis for axis, n in enumerate(meta["sizes"]) if "as_expr" in n]
    return tensor


def _run(graph: Json, *arguments: Any) -> tuple[Any, ...]:
    values: dict[str, Any] = {}
    visits: dict[str, Visit] = {}
    _bind(graph["inputs"], arguments, values)
    for node in graph["nodes"]:
        module = node["metadata"].get("nn_module_stack", ",").rpartition(";")[2]
        given = [(x["name"], x["kind"] == 2, _value(x["arg"], values)) for x in node["inputs"]]
        positional = [value for _, is_named, value in given if not is_named]
        named = {name: value for name, is_named, value in given if is_named}
        with inside(visits.setdefault(module, Visit(module.split(",")[1]))):
            result = _operator(node["target"])(*positional, **named)
        is_one = len(node["outputs"]) == 1 and not isinstance(result, tuple)
        _bind(node["outputs"], [result] if is_one else result or (), values)
    return tuple(_value(output, values) for output in graph["outputs"])


def _operator(target: str) -> Callable[..., Any]:
    """Only the dispatcher's operators compute on tensors. TorchScript's own can write files."""
    if target in _PYTHON:
        return _PYTHON[target]  # type: ignore[no-any-return]
    match target.split("."):
        case ["torch", "ops", "aten" | "quantized_decomposed" as space, name, overload]:
            full = f"{space}::{name}.{overload}".removesuffix(".default")
            if name not in _WITH_EFFECTS and torch._C._dispatch_has_kernel(full):
                return getattr(getattr(getattr(torch.ops, space), name), overload)  # type: ignore[no-any-return]
    raise CompileError(f"{target} is not an operator that a file may call; {_LOAD_IT}")


def _bind(targets: Sequence[Json], results: Sequence[Any], values: dict[str, Any]) -> None:
    for target, result in zip(targets, results, strict=False):
        ((kind, content),) = target.items()
        if kind == "as_tensors":
            values.update(zip((part["name"] for part in content), result, strict=True))
        elif isinstance(content, dict):
            values[content.get("name") or content["as_name"]] = result


def _value(argument: Json, values: Mapping[str, Any]) -> Any:
    ((kind, content),) = argument.items()
    match kind:
        case "as_none":
            return None
        case "as_int" | "as_ints" | "as_bool" | "as_bools" | "as_string" | "as_strings":
            return content
        case "as_float":
            return float(content)  # infinities are strings
        case "as_floats":
            return list(map(float, content))
        case "name" | "as_name":
            return values[content]
        case "as_tensor" | "as_optional_tensor" | "as_sym_int" | "as_sym_float" | "as_sym_bool":
            return _value(content, values)
        case "as_tensors" | "as_optional_tensors" | "as_sym_ints" | "as_sym_floats":
            return [_value(part, values) for part in content]
        case "as_device":
            return torch.device("cpu")
        case "as_graph":
            return partial(_run, content["graph"])
    if kind not in _CODES:
        raise CompileError(f"an operand is given {kind.replace('_', ' ')}; {_LOAD_IT}")
    return _CODES[kind][content]
