"""The header of an emitted model."""

from collections.abc import Iterator, Sequence

from npu_mlir.emitters.c import syntax
from npu_mlir.program.layout import Program, Region
from npu_mlir.program.summary import Summary, TensorInfo
from npu_mlir.runtime.native import PORTABLE

_NEEDS = """
 * It needs GCC or Clang, and a processor with {variant}. The target portable needs neither."""

_SUPPORTED = """
/* Whether this processor can run the model. If not, a run ends the program with a message. */
int {prefix}_supported(void);
"""

_HEADER = """\
/* A model compiled by npu-mlir for the target {target}.{needs}
 *
 *     static {prefix}_model model;
 *     {prefix}_reset(&model);
 *     (write the inputs)  {prefix}_run(&model);  (read the outputs)
 *
 * Inputs and outputs share memory: write every input before each run, and read the outputs
 * before writing the next inputs. A quantized value stands for (value - ZERO_POINT) * SCALE. */
#ifndef {macro}_MODEL_H
#define {macro}_MODEL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

#define {macro}_RAM_BYTES {ram}

/* All the memory of one instance. */
typedef union {{
    uint8_t bytes[{macro}_RAM_BYTES];
    int64_t alignment;
}} {prefix}_model;
{supported}
/* Zeroes the states. Call it once before the first run. */
void {prefix}_reset({prefix}_model *model);
void {prefix}_run({prefix}_model *model);
{ports}
/* With {macro}_PROFILE defined, a run calls these two, which the firmware defines, around the work
 * of each layer. A layer that runs by rows or in a loop has many turns. */
#define {macro}_LAYER_COUNT {layers}
#ifdef {macro}_PROFILE
void {prefix}_layer_begin(int32_t layer);
void {prefix}_layer_end(int32_t layer);
#endif

#ifdef __cplusplus
}}
#endif

#endif
"""


def header(prefix: str, summary: Summary, program: Program, variant: str, is_host: bool) -> str:
    ports = [
        *_ports(prefix, "input", summary.inputs, program.inputs),
        *_ports(prefix, "output", summary.outputs, program.outputs),
    ]
    return _HEADER.format(
        target=syntax.quoted(summary.target),
        needs="" if variant == PORTABLE else _NEEDS.format(variant=variant),
        supported=_SUPPORTED.format(prefix=prefix) if is_host else "",
        prefix=prefix,
        macro=prefix.upper(),
        ram=max(program.memories.size, 1),
        layers=len(summary.layers),
        ports="".join(f"{line}\n" for line in ports),
    )


def _ports(
    prefix: str, role: str, tensors: dict[str, TensorInfo], addresses: Sequence[Region]
) -> Iterator[str]:
    tails = syntax.identifiers(tensors)
    for (name, tensor), tail, address in zip(tensors.items(), tails, addresses, strict=True):
        function, element = f"{prefix}_{role}_{tail}", syntax.type_name(tensor.dtype)
        yield f"\n/* {syntax.quoted(name)}, of shape {list(tensor.shape)} */"
        yield f"#define {function.upper()}_COUNT {address.size // tensor.dtype.itemsize}"
        yield f"#define {function.upper()}_BYTES {address.size}"
        if tensor.scale is not None:
            yield f"#define {function.upper()}_SCALE {syntax.real(tensor.scale)}"
            yield f"#define {function.upper()}_ZERO_POINT ({tensor.zero_point})"
        yield f"static inline {element} *{function}({prefix}_model *model) {{"
        yield f"    return ({element} *)(void *)(model->bytes + {address.offset});"
        yield "}"
