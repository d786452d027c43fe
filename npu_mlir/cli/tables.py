"""Plain text tables, and the descriptions of a compiled model that several commands print."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from npu_mlir.api import Model
from npu_mlir.reports.formatting import printable


class Figure(str):
    """A number that is formatted already."""


def print_table(title: str, rows: Iterable[Sequence[str | int]]) -> None:
    """Text goes to the left of its column and numbers to the right. An empty table is left out."""
    rows = list(rows)
    if not rows:
        return
    cells = [
        [f"{cell:,}" if isinstance(cell, int) else printable(cell) for cell in row] for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    is_number = [isinstance(cell, int | Figure) for cell in rows[-1]]
    print(title)
    for row in cells:
        columns = zip(row, widths, is_number, strict=True)
        line = "  ".join(text.rjust(n) if right else text.ljust(n) for text, n, right in columns)
        print(f"  {line}".rstrip())


def print_summary(model: Model) -> None:
    print(f"Target {model.target}")
    _print_interface(model)
    _print_precisions(model)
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
            rows.append((name, f"{tensor.dtype}{list(tensor.shape)}", quant))
        print_table(title, rows)


def _print_memory(model: Model) -> None:
    memory = model.memory
    rows = [
        ("RAM", memory.ram, f"no placement takes less than {memory.ram_bound:,}"),
        ("weights", memory.weights, ""),
        ("ROM", memory.rom, "weights and commands"),
    ]
    print_table("Memory, in bytes", rows)


def _print_precisions(model: Model) -> None:
    """How much work each precision does and, in an integer model, every layer left in float."""
    macs = defaultdict(list)
    for layer in model.layers:
        macs[layer.precision].append(layer.macs)
    rows = [(precision, len(each), sum(each)) for precision, each in macs.items()]
    print_table("Work", [("precision", "layers", "MACs"), *rows])
    if macs.keys() & {"int8", "int16"}:
        floating = [(x.name, x.op, x.precision) for x in model.layers if "fp" in x.precision]
        print_table("Stays in float", floating or [("nothing",)])
