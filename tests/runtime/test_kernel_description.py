"""The C sources describe each kernel. Whatever Python repeats of them must agree."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import need_program
from xdsl.ir import Block

from npu_mlir.dialects.cmd import commands, kernels
from npu_mlir.dialects.cmd.calls import MAX_LOOP_DEPTH
from npu_mlir.dialects.custom import MOST_OPERANDS
from npu_mlir.ir.types import F32, Type
from npu_mlir.numerics.functions import BINARY, REDUCTIONS, UNARY
from npu_mlir.passes.schedule.stand_ins import jobs_of
from npu_mlir.runtime import parameters as p
from npu_mlir.runtime import sources

STORED_NUMBERS = """copy gather select quantize dequantize requantize convert_real unary_real lookup
interpolate conv_int conv_real depthwise_int depthwise_real matmul_int matmul_real binary_int
binary_real reduce_int reduce_real softmax_int softmax_real normalize_int normalize_real resize_int
resize_real sigmoid_int conv_half depthwise_half compressed_conv compressed_depthwise
sparse_conv_int sparse_conv_real sparse_conv_half aipp aipp_conv running_int running_real
convert_i64 unary_i64 binary_i64 reduce_i64"""


def test_kernels_keep_the_numbers_that_files_store():
    assert list(sources.kernels())[: len(STORED_NUMBERS.split())] == STORED_NUMBERS.split()
    assert {row.reads for row in sources.kernels().values()} == {"elements", "lines", "windows"}


def members(c_name, path=""):
    """The path and C type of each number in a struct. Its class must list the same fields."""
    declared, kind = sources.structs()[c_name], p.struct_class(c_name)
    classes = [
        {"int32_t": int, "float": float}.get(t) or p.struct_class(t) for t in declared.values()
    ]
    assert list(kind.__annotations__.items()) == list(zip(declared, classes, strict=True)), c_name
    for field, type in declared.items():
        yield from members(type, f"{path}{field}.") if "npu_" in type else [(path + field, type)]


def enums():
    """What Python takes each C constant to be."""
    renamed = {"max": "largest", "min": "least"}
    types = [f"{t.kind}{8 * t.itemsize}" if t.kind != "b" else "bool" for t in p.TYPES]
    for names in (types, UNARY, BINARY, [renamed.get(name, name) for name in REDUCTIONS]):
        yield from ((f"NPU_{name.upper()}", number) for number, name in enumerate(names))
    positions = "WEIGHTS BIAS MULTIPLIERS SHIFTS RESIDUAL WEIGHT_TABLE REGION CHROMA"
    yield from ((f"NPU_{name}", getattr(kernels, name)) for name in positions.split())
    yield from (("NPU_MAX_INPUTS", most) for most in (commands.MOST_INPUTS, MOST_OPERANDS))
    yield "MAX_DEPTH", MAX_LOOP_DEPTH
    # In the order of Resize.tables, and of a product's `rounding`.
    for number, name in enumerate(
        ["ROW_INDICES", "ROW_WEIGHTS", "COLUMN_INDICES", "COLUMN_WEIGHTS"]
    ):
        yield f"NPU_{name}", number + 1
    yield "NPU_ROUND_FLOAT", 1
    yield from ((f"NPU_KERNEL_{name}", number) for number, name in enumerate(sources.kernels()))


def syntax_errors(source, folder=sources.FOLDER):
    command = [
        need_program("cc"),
        "-std=c11",
        "-fsyntax-only",
        "-Werror=implicit-function-declaration",
    ]
    return subprocess.run([*command, f"-I{folder}", source], capture_output=True, text=True).stderr


def test_the_c_compiler_agrees_on_structs_and_enums(tmp_path):
    claims = [f"{name} == {number}" for name, number in enums()]
    for struct in dict.fromkeys(row.struct for row in sources.kernels().values()):
        claims.append(f"sizeof({struct}) == {len(p.pack(p.struct_class(struct)()))}")
        for index, (path, type) in enumerate(members(struct)):
            claims.append(f"offsetof({struct}, {path}) == {4 * index}")
            claims.append(f"_Generic((({struct} *)0)->{path}, {type}: 1, default: 0)")
    lines = "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    (tmp_path / "claims.c").write_text(f'#include "npu_model.h"\n{lines}')
    assert syntax_errors(tmp_path / "claims.c") == ""


def test_a_struct_needs_no_class_of_its_own(monkeypatch):
    fields = {"a": "npu_tensor", "b": "npu_tensor", "output": "npu_tensor", "gain": "float"}
    structs = sources.structs() | {"npu_made_up": fields, "npu_odd": {"wide": "int64_t"}}
    monkeypatch.setattr(sources, "structs", lambda: structs)
    made = p.struct_class("npu_made_up")
    assert p.pack(made(gain=2)) == bytes(3 * 36) + b"\0\0\0\x40"
    assert kernels.tensor_fields(made) == {0: "a", 1: "b", kernels.OUTPUT: "output"}
    with pytest.raises(TypeError, match="cannot hold 'int64_t wide'"):
        p.struct_class("npu_odd")


def test_a_kernel_without_a_bounds_check_does_not_build(tmp_path):
    header = (folder := shutil.copytree(sources.FOLDER, tmp_path / "c")) / "kernels/choice.h"
    header.write_text(sources.without_checks(header.read_text()))
    assert re.search("error.*check_npu_choice", syntax_errors(folder / "npu_check.c", folder))


def test_the_manuals_new_op_and_kernel_fit_together(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/custom-operators.md").read_text()
    blocks = dict(re.findall(r'title="(blend.*?)"\n(.*?)^```', page, re.MULTILINE | re.DOTALL))
    folder = shutil.copytree(sources.FOLDER, tmp_path / "c")
    (folder / "kernels/blend_real.c").write_text(blocks["blend_real.c"])
    (row,), table = re.findall(r"^X\(.*", page, re.MULTILINE), folder / "npu_kernels.h"
    text = table.read_text().replace(")\n\n#endif", f") {row}\n\n#endif")
    table.write_text(text.replace("_INCLUDED\n", '_INCLUDED\n#include "kernels/blend_real.c"\n'))
    assert syntax_errors(folder / "npu_check.c", folder) == ""
    monkeypatch.setattr(sources, "FOLDER", folder)
    for reader in ("kernels", "structs"):
        monkeypatch.setattr(sources, reader, getattr(sources, reader).__wrapped__)
    exec(blocks["blend.py"], names := {})
    x = Block(arg_types=[Type((3,), F32).to_attribute()]).args[0]
    op = names["Blend"](x, x, 0.25, element=F32)
    ((call,),) = (job.calls for job in jobs_of([op]))
    assert call.parameters.weight == 0.25 and kernels.can_be_cut(call)
    assert op.run([np.zeros(3), np.full(3, 8)]).tolist() == [2, 2, 2]
