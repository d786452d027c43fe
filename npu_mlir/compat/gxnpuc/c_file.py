"""The one C file that gxnpuc's users expect, with its `input` and `output` structs."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.emitters import emit
from npu_mlir.emitters.c import syntax as c_syntax
from npu_mlir.program.summary import TensorInfo

_TEMPLATE = """\
/* Call {prefix}model_step for each frame, and copy the states from its output to the next input.
 * Built with -DNPU_MODEL_MAIN, this file is a program that reads input structs from stdin and
 * writes output structs to stdout. */
{model}
#include <string.h>

#ifndef NPU_DATA_T
#define NPU_DATA_T
typedef unsigned short npu_data_t; /* the bits of an IEEE half */
#endif

#pragma pack(push, 1)
struct {prefix}input {{
{input}
}};
struct {prefix}output {{
{output}
}};
#pragma pack(pop)

const char {prefix}model_info[] = "{info}";

void {prefix}model_step({stem}_model *memory, const struct {prefix}input *input,
    struct {prefix}output *output) {{
{writes}
    {stem}_run(memory);
{reads}
}}

#ifdef NPU_MODEL_MAIN
#include <stdio.h>

int main(void) {{
    static {stem}_model memory;
    static struct {prefix}input input;
    static struct {prefix}output output;
    {stem}_reset(&memory);
    while (fread(&input, sizeof input, 1, stdin)) {{
        {prefix}model_step(&memory, &input, &output);
        if (!fwrite(&output, sizeof output, 1, stdout)) return 1;
    }}
    return 0;
}}
#endif
"""
_KEYWORDS = """
    auto break case char const continue default do double else enum extern float for goto if inline
    int long register restrict return short signed sizeof static struct switch typedef union
    unsigned void volatile while
""".split()  # noqa: SIM905


def c_file(
    module: ModuleOp,
    ends: Mapping[str, Mapping[str, TensorInfo]],
    prefix: str,
    info: str,
) -> str:
    """`ends` has the tensors of the `input` and the `output`."""
    stem = f"{prefix}model"
    files = {
        path.suffix: text.decode() for path, text in emit("c", module, Path(f"{stem}.c")).items()
    }
    (stem,) = re.findall(r"^} (\w+)_model;", files[".h"], re.MULTILINE)

    def copies(role: str) -> Iterator[str]:
        for tail in c_syntax.identifiers(ends[role]):
            pair = [f"{stem}_{role}_{tail}(memory)", field := f"{role}->{_field(tail)}"]
            to, source = pair if role == "input" else reversed(pair)
            yield f"    memcpy({to}, {source}, sizeof {field});"

    return _TEMPLATE.format(
        model=files[".c"].replace(f'#include "{prefix}model.h"', files[".h"], 1),
        prefix=prefix,
        stem=stem,
        info=re.sub(rb"[^\w .,:-]", lambda byte: b"\\%03o" % byte[0][0], info.encode()).decode(),
        writes="\n".join(copies("input")),
        reads="\n".join(copies("output")),
        **{role: "\n".join(_members(tensors)) for role, tensors in ends.items()},
    )


def _members(tensors: Mapping[str, TensorInfo]) -> Iterator[str]:
    for tail, tensor in zip(c_syntax.identifiers(tensors), tensors.values(), strict=True):
        element = "npu_data_t" if tensor.dtype == "float16" else c_syntax.type_name(tensor.dtype)
        yield f"    {element} {_field(tail)}{''.join(f'[{n}]' for n in tensor.shape or (1,))};"


def _field(tail: str) -> str:
    return f"_{tail}" if tail[0].isdigit() or tail in _KEYWORDS else tail
