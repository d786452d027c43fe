"""The header of an emitted model."""

from collections.abc import Iterator
from typing import NamedTuple

from npu_mlir.emitters.c import syntax, weights
from npu_mlir.emitters.c.source import Source
from npu_mlir.emitters.c.streams import row_length
from npu_mlir.program.layout import Region
from npu_mlir.program.summary import TensorInfo
from npu_mlir.runtime import sources
from npu_mlir.runtime.native import PORTABLE

_HEADER = """\
/* A model compiled by npu-mlir for the target {target}.{needs}
 *
 *     static {prefix}_model model;
 *     {start};
 *     (write the inputs)  {prefix}_run(&model{arguments});  (read the outputs)
 *
 * Inputs and outputs share memory: write every input before each run, and read the outputs
 * before writing the next inputs. A quantized value stands for (value - ZERO_POINT) * SCALE. */
#ifndef {macro}_MODEL_H
#define {macro}_MODEL_H

#include <stdint.h>
{includes}
#ifdef __cplusplus
extern "C" {{
#endif

#define {macro}_RAM_BYTES {ram}
{model}
/* Written before an instance's definition, it places that in the section that the macro names. */
#ifdef {macro}_ARENA_SECTION
#define {macro}_ARENA __attribute__((section({macro}_ARENA_SECTION)))
#else
#define {macro}_ARENA
#endif
{extras}{ports}
/* With {macro}_PROFILE defined, a run calls these two, which the firmware defines, around the work
 * of each layer. A layer that runs by rows or in a loop has many turns. */
#define {macro}_LAYER_COUNT {layers}
#ifdef {macro}_PROFILE
void {prefix}_layer_begin(int32_t layer);
void {prefix}_layer_end(int32_t layer);
extern const char *const {prefix}_layer_names[];
#endif

#ifdef __cplusplus
}}
#endif

#endif
"""

_NEEDS = """
 * It needs GCC or Clang, and a processor with {variant}. The target portable needs neither."""

_LINKED = """\
#define {macro}_MODEL_HASH "{hash}"

/* All the memory of one instance. */
typedef union {{
    uint8_t bytes[{macro}_RAM_BYTES];
    int64_t alignment;
}} {prefix}_model;
{callbacks}
/* Zeroes the states. Call it once before the first run. */
void {prefix}_reset({prefix}_model *model);
void {prefix}_run({prefix}_model *model{parameters});
"""

_WITH_BLOB = """\
#define {macro}_CODE_HASH "{hash}"
#define {macro}_WEIGHTS_ALIGNMENT {alignment}

/* All the memory of one instance. */
typedef struct {{
    union {{
        const uint8_t *blob;
        int64_t alignment;
    }} weights;
    uint8_t bytes[{macro}_RAM_BYTES];
}} {prefix}_model;
{callbacks}
/* Checks the blob that lies within `room` bytes, takes it, and zeroes the states. The blob must
 * stay in place and unchanged. If it is refused, the model stays as it was. */
npu_blob_status {prefix}_load({prefix}_model *model, const void *blob, size_t room);

/* Zeroes the states. */
npu_blob_status {prefix}_reset({prefix}_model *model);
npu_blob_status {prefix}_run({prefix}_model *model{parameters});

/* These, and the quantization of the inputs and outputs, need a blob to be loaded. */
static inline const void *{prefix}_piece(const {prefix}_model *model, int32_t index) {{
    return npu_blob_piece(model->weights.blob, index);
}}
static inline const char *{prefix}_model_hash(const {prefix}_model *model) {{
    return (const char *){prefix}_piece(model, {hash_piece});
}}
"""

_SUPPORTED = """
/* Whether this processor can run the model. If not, a run ends the program with a message. */
int {prefix}_supported(void);
"""

_SELF_TEST = """
/* Runs inputs whose outputs are known, and leaves the states zeroed. It gives 0 if all is well,
 * or else the number of the first wrong output, counted from 1{without_blob}. */
int {prefix}_self_test({prefix}_model *model);
"""


class Port(NamedTuple):
    """An input or output. `function` gives its address, and in upper case starts its macros."""

    role: str
    name: str
    tail: str
    function: str
    tensor: TensorInfo
    region: Region


def ports_of(source: Source) -> Iterator[Port]:
    summary, program = source.summary, source.program
    for role, tensors, regions in (
        ("input", summary.inputs, program.inputs),
        ("output", summary.outputs, program.outputs),
    ):
        for name, tail, region in zip(tensors, syntax.identifiers(tensors), regions, strict=True):
            yield Port(role, name, tail, f"{source.prefix}_{role}_{tail}", tensors[name], region)


def header(source: Source, has_self_test: bool = False) -> str:
    prefix, has_blob, isa = source.prefix, source.has_blob, source.library.isa
    names = {"prefix": prefix, "macro": prefix.upper()}
    extras = _SUPPORTED * source.program.target.is_vector + _SELF_TEST * has_self_test
    ports = (_port(source, port, index) for index, port in enumerate(ports_of(source)))
    return _HEADER.format(
        **names,
        target=syntax.quoted(source.summary.target),
        needs="" if isa == PORTABLE else _NEEDS.format(variant=isa),
        start=f"{prefix}_load(&model, blob, room)" if has_blob else f"{prefix}_reset(&model)",
        arguments=", callbacks..., context" * bool(source.streams.parameters),
        includes=f"\n{sources.amalgamate(['emitted/blob_types.h'])}" if has_blob else "",
        ram=max(source.program.memories.size, 1),
        model=(_WITH_BLOB if has_blob else _LINKED).format(
            **names,
            hash=source.code_hash if has_blob else source.model_hash,
            alignment=source.weights.alignment,
            hash_piece=weights.MODEL_HASH,
            callbacks="".join(source.streams.callback_types()),
            parameters=source.streams.parameters,
        ),
        extras=extras.format(**names, without_blob=", or -1 without a blob" * has_blob),
        ports="".join(f"{line}\n" for lines in ports for line in lines),
        layers=len(source.summary.layers),
    )


def _port(source: Source, port: Port, index: int) -> Iterator[str]:
    prefix, tensor, macro = source.prefix, port.tensor, port.function.upper()
    element = syntax.type_name(tensor.dtype)
    yield f"\n/* {syntax.quoted(port.name)} */"
    yield f"#define {macro}_RANK {len(tensor.shape)}"
    if tensor.shape:
        yield f"#define {macro}_SHAPE {{{', '.join(map(str, tensor.shape))}}}"
    yield from (f"#define {macro}_DIM_{axis} {length}" for axis, length in enumerate(tensor.shape))
    yield f"#define {macro}_COUNT {port.region.size // tensor.dtype.itemsize}"
    yield f"#define {macro}_BYTES {port.region.size}"
    if tensor.scale is not None and source.has_blob:
        function = f"{prefix}_quantization_{port.role}_{port.tail}"
        piece = f"{prefix}_piece(model, {weights.QUANTIZATION})"
        yield f"static inline const npu_quantization *{function}(const {prefix}_model *model) {{"
        yield f"    return (const npu_quantization *){piece} + {index};"
        yield "}"
    elif tensor.scale is not None:
        yield f"#define {macro}_SCALE {syntax.real(tensor.scale)}"
        yield f"#define {macro}_ZERO_POINT ({tensor.zero_point})"
    if tensor.rows:
        yield f"#define {macro}_ROWS {tensor.rows}"
        yield f"#define {macro}_ROW_LENGTH {row_length(tensor)}"
        return
    yield f"static inline {element} *{port.function}({prefix}_model *model) {{"
    yield f"    return ({element} *)(void *)(model->bytes + {port.region.offset});"
    yield "}"
