"""Running and comparing whole models."""

import subprocess

import numpy as np
from support import need_program, sqnr

from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter

STRICT = ["-std=c99", "-O1", "-Wall", "-Wextra", "-Werror", "-pedantic"]


def stacked(results):
    return {name: np.stack([result[name] for result in results]) for name in results[0]}


def interpret(module, samples):
    interpreter = Interpreter(Function.main(module))
    return stacked([interpreter.run(sample) for sample in samples])


def run(model, samples, **options):
    model.reset()
    return stacked([model.run(sample, **options) for sample in samples])


def worst_sqnr(expected, actual):
    assert list(expected) == list(actual)
    return min(sqnr(expected[name], actual[name]) for name in expected)


def assert_same_bytes(expected, actual):
    assert list(expected) == list(actual)
    for name in expected:
        assert expected[name].dtype == actual[name].dtype
        np.testing.assert_array_equal(actual[name], expected[name], err_msg=name)


def quantized_samples(model, samples):
    def steps(values, tensor):
        limits = np.iinfo(tensor.dtype)
        rounded = np.rint(values / tensor.scale) + tensor.zero_point
        return np.clip(rounded, limits.min, limits.max).astype(tensor.dtype)

    return [{name: steps(v, model.inputs[name]) for name, v in s.items()} for s in samples]


def run_emitted_c(model, samples, folder, flags=()):
    """Emit the model, build it with strict warnings, and stream the samples through it."""
    from npu_mlir.emitters.c.syntax import identifiers

    model.emit("c", folder / "net.c")

    def transfers(call, role, tensors, stream):
        return "".join(
            f"if (!{call}(net_{role}_{tail}(model), sizeof *net_{role}_{tail}(model) * "
            f"NET_{role.upper()}_{tail.upper()}_COUNT, 1, {stream})) break;"
            for tail in identifiers(tensors)
        )

    (folder / "main.c").write_text(
        '#include <stdio.h>\n#include <stdlib.h>\n#include "net.h"\n'
        f"int main(void) {{ net_model *model = malloc({model.memory.ram}); net_reset(model);\n"
        f"for (;;) {{ {transfers('fread', 'input', model.inputs, 'stdin')}\nnet_run(model);\n"
        f"{transfers('fwrite', 'output', model.outputs, 'stdout')} }}\nfree(model); return 0; }}\n"
    )
    build = [need_program("cc"), *STRICT, "-Wno-misleading-indentation", *flags]
    subprocess.run([*build, "main.c", "net.c", "-o", "net"], cwd=folder, check=True)
    feed = b"".join(sample[name].tobytes() for sample in samples for name in model.inputs)
    output = subprocess.run([folder / "net"], input=feed, stdout=subprocess.PIPE, check=True).stdout
    record = np.dtype([(name, t.dtype, t.shape) for name, t in model.outputs.items()])
    results = np.frombuffer(output, record)
    return {name: results[name] for name in model.outputs}


def assert_engines_give(expected, model, samples, folder=None, decibels=90):
    """Both engines and, with a folder, emitted C. `expected` lists arrays for each sample."""
    runs = [run(model, samples, engine=engine) for engine in ("reference", "native")]
    for actual in runs + ([run_emitted_c(model, samples, folder)] if folder else []):
        for theirs, ours in zip(
            map(np.stack, zip(*expected, strict=True)), actual.values(), strict=True
        ):
            assert (theirs.dtype, theirs.shape) == (ours.dtype, ours.shape)
            if theirs.dtype.kind == "f":
                assert sqnr(theirs, ours) >= decibels
            else:
                np.testing.assert_array_equal(ours, theirs)
