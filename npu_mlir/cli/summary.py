"""The descriptions of a compiled model that several commands print."""

from collections import defaultdict
from itertools import groupby

from npu_mlir.api import Model
from npu_mlir.cli.tables import Figure, print_table

PARTS_SHOWN = 6
_WITH_BYTES = (".conv", "token_conv", "sparse_conv", ".aipp_conv", ".depthwise")


def print_summary(model: Model) -> None:
    print(f"Target {model.target}")
    _print_interface(model)
    _print_precisions(model)
    _print_accuracy(model)
    _print_memory(model)


def print_layers(model: Model) -> None:
    rows = [(layer.name, layer.op, layer.precision, layer.macs) for layer in model.layers]
    print_table("Layers", [("name", "op", "precision", "MACs"), *rows])


def _print_interface(model: Model) -> None:
    ends = {"Inputs": model.inputs, "Outputs": model.outputs, "States": model.states}
    for title, tensors in ends.items():
        rows = []
        for name, tensor in tensors.items():
            quant = (
                f"scale {tensor.scale:.9g}, zero point {tensor.zero_point}" if tensor.scale else ""
            )
            remarks = filter(None, [quant, f"streamed in {tensor.rows} rows" * bool(tensor.rows)])
            rows.append((name, f"{tensor.dtype}{list(tensor.shape)}", ", ".join(remarks)))
        print_table(title, rows)


def _print_accuracy(model: Model) -> None:
    """Of an output with many parts, only the worst are shown."""
    rows = []
    for _, (whole, *parts) in groupby(model.accuracy, lambda accuracy: accuracy.output):
        worst = sorted(parts, key=lambda part: part.score)[:PARTS_SHOWN]
        rows.append((whole.output, Figure(whole.figure)))
        rows += [(f"  from {part.part}", Figure(part.figure)) for part in parts if part in worst]
    print_table("Against float, on calibration samples", rows)
    print_table("Kept wide, for accuracy", list(model.raised.items()))


def _print_memory(model: Model) -> None:
    memory = model.memory
    bound = f"no placement takes less than {memory.ram_bound:,}"
    rows = [
        ("RAM", memory.ram, bound if memory.ram_bound else ""),
        ("weights", memory.weights, ""),
        ("ROM", memory.rom, f"weights and commands, {_without_code(model)}"),
    ]
    print_table("Memory, in bytes", rows)


def _without_code(model: Model) -> str:
    return "without the kernels' code" + "; npuc bench measures real flash" * bool(model.core)


def _print_precisions(model: Model) -> None:
    """How much work each precision does and, in an integer model, every layer left in float."""
    macs = defaultdict(list)
    for layer in model.layers:
        macs[layer.precision].append(layer.macs)
    rows = [(precision, len(each), sum(each)) for precision, each in macs.items()]
    print_table("Work", [("precision", "layers", "MACs"), *rows])
    if macs.keys() & {"int8", "int16"}:
        floating = [(x.name, x.op, x.precision) for x in model.layers if "f" in x.precision]
        print_table("Stays in float", floating or [("nothing",)])
    if any(layer.op.endswith("int4_conv") for layer in model.layers):
        wide = [(x.name, x.op) for x in model.layers if x.op.endswith(_WITH_BYTES)]
        print_table("Keeps 8-bit weights", wide or [("nothing",)])
