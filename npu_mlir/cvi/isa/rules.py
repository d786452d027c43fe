"""The rules of the vendor's assembler. Its simulator takes some programs that break them."""

from npu_mlir.cvi.isa.descriptors import DESCRIPTORS
from npu_mlir.cvi.isa.encoding import fields_of
from npu_mlir.cvi.isa.instructions import (
    ALIGNED,
    ELEMENTWISE,
    PACKED,
    STRIDED,
    TRANSPOSE,
    WRITES_SUMS,
    Instruction,
)
from npu_mlir.cvi.isa.views import LANE_BYTES, VECTOR, Scalar, View, address_of
from npu_mlir.dialects import cmd
from npu_mlir.ir.op import require

LONGEST_AXIS, LONGEST_SIDE = 4095, 4063
MOST_PADDING, LONGEST_STRIDE, WIDEST_DILATION = 15, 31, 16

_INPUTS = {
    "conv": (2, 3),
    "depthwise": (2, 3),
    "matmul": (2, 3),
    "max_pool": (1,),
    "min_pool": (1,),
}
_MEMORIES = {"load": (True, False), "store": (False, True), "transfer": (False, False)}
_SCALAR_RANGES = {"i8": range(-128, 128), "ui8": range(256), "i16": range(-32768, 32768)}


def layouts(instruction: Instruction) -> tuple[int, ...]:
    """What the result and each input of the TIU must have. A window reads only aligned images."""
    result, first, *others = instruction.kind.modes
    return result, ALIGNED if instruction.slides else first, *others


def has_layout(view: View, layout: int) -> bool:
    return layout == STRIDED or view.is_dense(VECTOR if layout == ALIGNED else 1)


def starts_at_vectors(instruction: Instruction) -> bool:
    """Whether its operands must start at multiples of 16 bytes."""
    return instruction.slides or instruction.name in ("lookup", "matmul")


def require_meaningful(instruction: Instruction) -> None:
    """What holds for whole tensors as well as for tiles."""
    name, result, inputs = instruction[:3]
    counts = _INPUTS.get(name, (1,) if name == "copy" or instruction.engine == "tdma" else (2,))
    require(len(inputs) in counts, f"takes {' or '.join(map(str, counts))} inputs")
    require(cmd.buffer_of(result.buffer).memory != "weights", "writes to a constant")
    for scalar in (x for x in inputs if isinstance(x, Scalar) and x.dtype != "bf16"):
        require(
            scalar.value in _SCALAR_RANGES[scalar.dtype], f"{scalar.value} is no {scalar.dtype}"
        )
    for view in (view for view in instruction.views() if not view.is_local):
        end, size = view.extent().stop, cmd.buffer_of(view.buffer).size
        require(
            end <= size or instruction.get("compress"),
            f"reaches byte {end} of a buffer that has {size}",
        )
    if instruction.engine == "tdma":
        return
    require(
        all(isinstance(x, View) for x in inputs[::2]), "only its second input can be a constant"
    )
    if name != "copy":
        kinds = {x.dtype == "bf16" for x in (result, *inputs)}
        require(len(kinds) == 1, "takes all bf16, or none")
    if instruction.slides:
        _require_window(instruction)
    elif instruction.kind.code[0] == ELEMENTWISE:
        _require_elementwise(instruction)


def _require_window(instruction: Instruction) -> None:
    get, result, source = instruction.get, instruction.result, instruction.source
    is_dense = instruction.name == "conv"
    require(source.shape[0] == result.shape[0], "its input and its result differ in their batch")
    require(is_dense or source.shape[1] == result.shape[1], "keeps the number of channels")
    for table in (x for x in instruction.inputs[1:] if isinstance(x, View)):
        require(table.shape[1] == result.shape[1], "needs a filter and a record for each channel")
    if is_dense and isinstance(filter := instruction.inputs[1], View):
        fits = filter.shape[3] % instruction.depth == 0
        require(fits, f"a row of its filter is no multiple of {instruction.depth} channels")
    names = ("bottom", "insert_y", "insert_last_y"), ("right", "insert_x", "insert_last_x")
    for reach, length, count, (after, between, last) in zip(
        instruction.reaches, source.shape[2:], result.shape[2:], names, strict=True
    ):
        require(min(reach[:2]) > 0, "a window's size and stride are positive")
        padded = reach.padding + length + (length - 1) * get(between) + get(last) + get(after)
        wanted = (padded - reach.span(1)) // reach.stride + 1
        require(count == wanted, f"its window gives {wanted} rows or columns, not {count}")
    if get("partial"):
        require(is_dense and result.planes * result.itemsize == 4, "keeps partial sums in 32 bits")
    if get("partial") & WRITES_SUMS:
        require(
            not get("relu") and len(instruction.inputs) == 2, "cannot finish a sum that it keeps"
        )
    elif len(instruction.inputs) == 3 and result.dtype == "ui8":
        require(get("relu"), "an unsigned result needs relu")
    require(get("partial") or result.planes == 1, "gives one plane")


def _require_elementwise(instruction: Instruction) -> None:
    name, result, inputs = instruction[:3]
    alike = inputs[:1] if name == "lookup" else inputs
    shapes = {x.shape for x in (result, *alike) if isinstance(x, View)}
    require(len(shapes) == 1, "its operands differ in shape")
    if name == "lookup":
        table = inputs[1]
        fits = isinstance(table, View) and table.shape[2] * table.shape[3] == 256
        require(fits, "takes a table of 256 entries")
    elif result.dtype != "bf16" and name in ("add", "sub"):
        is_wide = (x.planes == 2 if isinstance(x, View) else x.dtype == "i16" for x in inputs)
        require(all(is_wide), "takes integers of 16 bits")
    elif result.dtype != "bf16" and name == "mac":
        require(result.planes == 2 and instruction.get("rshift") < 16, "sums in 16 bits")
    if instruction.get("relu"):
        require(result.planes == 1 or instruction.get("r_8bit"), "relu needs a result of 8 bits")


def require_legal(instruction: Instruction, lanes: int) -> None:
    """What the chip asks besides."""
    for view in instruction.views():
        if view.is_local:
            end, size = view.extent(lanes).stop, cmd.buffer_of(view.buffer).size
            require(view.lane < lanes, f"there are only {lanes} lanes")
            require(end <= size, f"reaches byte {end} of a buffer that has {size} in each lane")
            start = (address_of(view) or 0) % LANE_BYTES
            require(start + len(view.extent(lanes)) <= LANE_BYTES, "leaves local memory")
    (_require_tiu if instruction.engine == "tiu" else _require_tdma)(instruction, lanes)
    fields = fields_of(instruction, lanes, lambda view: (0, address_of(view) or 0))
    if misfit := DESCRIPTORS[instruction.engine].misfit(fields):
        require(False, f"the field {misfit} cannot hold {fields[misfit]}")


def _require_tiu(instruction: Instruction, lanes: int) -> None:
    name, result = instruction.name, instruction.result
    operands = zip("rabc", (result, *instruction.inputs), layouts(instruction), strict=False)
    for key, view, layout in operands:
        if not isinstance(view, View):
            continue
        require(view.is_local, "the TIU reaches only local memory")
        require(
            layout == PACKED or max(view.shape[2:]) <= LONGEST_SIDE, f"a side of {key} is too long"
        )
        require(
            has_layout(view, instruction.get(f"{key}_mode", layout)),
            f"{key} cannot have strides {list(view.strides)}",
        )
        alignment = VECTOR if starts_at_vectors(instruction) else view.itemsize
        if layout == PACKED:
            alignment = 1 + instruction.get("double")
        address = (view.offset if (known := address_of(view)) is None else known) % LANE_BYTES
        require(
            address % alignment == 0, f"{key} starts at {address}, not at a multiple of {alignment}"
        )
        is_broadcast = name == "matmul" or (name, key) in (("conv", "a"), ("lookup", "b"))
        require(is_broadcast or view.lane == result.lane, f"{key} starts in another lane than r")
    require(instruction.source.dtype == result.dtype or name != "copy", "only a transfer converts")
    if instruction.get("double"):
        require(
            instruction.depth >= 4 and result.dtype != "bf16", "double needs 4 channels of bytes"
        )
    if name == "lookup":
        require(instruction.views()[1].shape[1] == lanes, "needs its table in every lane")
    inserts = (instruction.get(f"insert_{axis}") for axis in ("x", "y", "last_x", "last_y"))
    require(max(inserts) < 15, "inserts at most 14 values")


def _require_tdma(instruction: Instruction, lanes: int) -> None:
    views = instruction.views()[::-1]
    for view, is_local in zip(views, _MEMORIES.get(instruction.name, (True, True)), strict=False):
        require(view.is_local == is_local, "an operand lies in the wrong memory")
        require(view.planes == 1, "moves planes only as a batch")
        is_pixels = instruction.get("function") == TRANSPOSE
        require(
            is_pixels or view.shape[3] == 1 or view.strides[3] == view.itemsize,
            "moves only whole rows",
        )
    if len(views) == 2 and not instruction.get("matrix"):
        result, source = views
        counts = {view.nbytes // view.itemsize for view in views}
        require(len(counts) == 1, "its operands differ in size")
        require(
            instruction.get("function") or result.shape[0] == source.shape[0], "keeps the batch"
        )
        narrows, widens = source.itemsize > result.itemsize, source.itemsize < result.itemsize
        require(not (narrows and not source.is_local), "cannot round what it reads in main memory")
        require(not (widens and not result.is_local), "cannot widen what it writes to main memory")
