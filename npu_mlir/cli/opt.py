"""Run passes over IR.

Passes run in the order given, whether as flags or as a pipeline:

  npu-opt model.mlir --canonicalize --PASS="key=value other=2"
  npu-opt model.mlir -p "canonicalize,PASS{key=value other=2}"
"""

import argparse
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from npu_mlir.cli.collector import Collector, Diagnostic
from npu_mlir.cli.expectations import expects_remarks, mismatches
from npu_mlir.cli.outputs import STDOUT, kind_named, spare_stdin, write_text
from npu_mlir.cli.parser import Parser, load_plugins
from npu_mlir.cli.pass_runner import SEEDED, PassRunner, Timings
from npu_mlir.cli.reference import PAGES, pass_list
from npu_mlir.cli.shell import FAILED, exit_status, logging_to
from npu_mlir.diagnostics import CompileError, note, suggest
from npu_mlir.dialects.registry import (
    IR_SUFFIXES,
    STDIN,
    new_context,
    read_module,
    read_source,
    read_store,
)
from npu_mlir.files import write_files
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass, parse_pipeline, spell_pipeline
from npu_mlir.ir.text import Reader, module_files, print_module
from npu_mlir.passes.pipeline.registry import PASSES, find_pass
from npu_mlir.passes.pipeline.set_target import with_targets
from npu_mlir.passes.pipeline.xdsl_passes import expanded
from npu_mlir.targets import Target, named_target

SEPARATOR = "// -----"
_ANCHOR = re.compile(r"\s*(?:builtin\.module|func\.func)\((.*)\)\s*", re.DOTALL)


def main(argv: Sequence[str] | None = None) -> int:
    return exit_status(lambda: _run(_parse_arguments(load_plugins("npu-opt", argv))))


def _parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    parser = Parser("npu-opt", __doc__)
    add = parser.add_argument

    def switch(*flags: str, help: str) -> None:
        add(*flags, action="store_true", help=help)

    add("input", nargs="?", default=STDIN, help="an IR file (default: stdin)")
    add("-o", dest="output", default=STDOUT, metavar="FILE", help="default: stdout, weights inline")
    add("-p", "--pass-pipeline", action="append", default=[], metavar="PASSES", help="as above")
    add("--weights", metavar="FILE", help="the input's weights, if they are not beside it")
    switch("--list-passes", help="show every pass with its options")
    switch("--split-input-file", help=f"treat the parts between '{SEPARATOR}' lines apart")
    switch("--verify-diagnostics", help="check diagnostics against expected-error comments")
    switch("--allow-unregistered-dialect", help="keep ops of unknown dialects, in generic form")
    switch("--remarks", help="show why passes did or did not act")
    for when in ("before", "after"):
        flags = f"--print-ir-{when}", f"--mlir-print-ir-{when}"
        add(*flags, action="append", default=[], metavar="PASS", help=f"dump the IR {when} a pass")
        switch(*(f"{flag}-all" for flag in flags), help=f"dump the IR {when} every pass")
    switch("--print-op-generic", "--mlir-print-op-generic", help="print MLIR's generic form")
    switch("--print-ir-diff", help="show what each pass changed")
    switch("--print-pipeline", help="show the passes that would run, with their options")
    switch("--pass-statistics", "--mlir-pass-statistics", help="count rewrites and ops by pass")
    switch("--check-numerics", help="stop at the first pass that changes the results")
    add("--check-inputs", metavar="DATA", help="samples for that check (default: seeded ones)")
    switch("--reduce", help="write the smallest part of the input on which the passes still fail")
    add(
        "--reproducer",
        default="npu-opt-crash.mlir",
        metavar="FILE",
        help="written if a pass crashes",
    )
    add("--reference", choices=PAGES, help="write a page of the manual")
    switch("--timing", "--mlir-timing", help="show how long each pass took")

    args, unknown = parser.parse_known_args([_spell_out(word) for word in words])
    parser.refuse(unknown, (f"--{name}" for name in PASSES))
    return args


def _spell_out(word: str) -> str:
    """A pass's flag is short for a pipeline. As with mlir-opt, one dash will do for two."""
    if (match := re.fullmatch(r"--?(\w[\w-]+)(?:=(.*))?", word, re.DOTALL)) is None:
        return word
    if match[1] in PASSES:
        return f"--pass-pipeline={match[1]}{{{match[2] or ''}}}"
    return f"--{word.lstrip('-')}"


def _run(args: argparse.Namespace) -> int:
    given = [stage for text in args.pass_pipeline for stage in _read_pipeline(text)]
    if (listing := _listing(args, given)) is not None:
        write_text(f"{listing}\n", args.output)
        return 0
    _require_ir(args.input, args.output)
    if args.input == STDIN:
        spare_stdin()
    timings = Timings()
    runner_for = cache(partial(_runner, args, given, timings))
    if not any(stage.name == "compile" for stage in given):
        runner_for(None)  # a mistake in the flags should not wait for the input

    def runner(module: ModuleOp) -> PassRunner:
        return runner_for(_shared_target(module, given))

    if args.reduce:
        whole = read_module(args.input, args.weights, args.allow_unregistered_dialect)
        _write([_reduced(whole, runner(whole))], args.output, args.print_op_generic)
        return 0
    source, name = read_source(args.input)
    store = read_store(args.input, args.weights)
    modules, failed = [], False
    for text in _split(source) if args.split_input_file else [source]:
        remarks = args.remarks or (args.verify_diagnostics and expects_remarks(text))
        reader = Reader(new_context(args.allow_unregistered_dialect), text, name, store)
        module, diagnostics = _transform(reader, runner, timings, remarks)
        modules += [module] if module else []
        for diagnostic in mismatches(text, diagnostics) if args.verify_diagnostics else diagnostics:
            print(diagnostic.format(name), file=sys.stderr)
            failed |= diagnostic.severity == "error"
    if args.output == STDOUT or not failed:
        with timings.of("(print)"):
            _write(modules, args.output, args.print_op_generic)
    if args.timing:
        print(timings, file=sys.stderr)
    return FAILED if failed else 0


def _runner(
    args: argparse.Namespace, given: Sequence[ModulePass], timings: Timings, target: Target | None
) -> PassRunner:
    passes = expanded(with_targets(given, target))
    return PassRunner(
        passes,
        _dumped(passes, args.print_ir_before, args.print_ir_before_all),
        _dumped(passes, args.print_ir_after, args.print_ir_after_all),
        args.print_ir_diff,
        args.pass_statistics,
        args.check_inputs or (SEEDED if args.check_numerics else None),
        Path(args.reproducer),
        args.load,
        timings,
    )


def _shared_target(module: ModuleOp, given: Sequence[ModulePass]) -> Target | None:
    """The target that the IR names, if a `compile` must choose its passes by that."""
    if not any(
        s.name == "compile" and vars(s)["target"] is None for s in with_targets(given, None)
    ):
        return None
    target, *others = {named_target(function) for function in Function.all_in(module)}
    if others:
        raise CompileError("the functions name different targets; give compile a target")
    return target


def _listing(args: argparse.Namespace, given: Sequence[ModulePass]) -> str | None:
    """What is asked for in place of a run, if anything is."""
    if args.list_passes:
        return "\n\n".join(pass_list())
    if args.reference:
        return "\n".join(PAGES[args.reference]())
    return spell_pipeline(expanded(with_targets(given, None))) if args.print_pipeline else None


def _require_ir(input: str, output: str) -> None:
    if kind_named(output) not in (None, "mlir"):
        raise CompileError(
            f"{output}: npu-opt writes only IR; pipe it to npu-translate -o {output}"
        )
    if input.lower().endswith(".tosa.mlir"):
        raise CompileError(f"{input}: npu-opt reads only our IR; pipe in npu-translate {input}")
    if input != STDIN and (suffix := Path(input).suffix.lower()) not in IR_SUFFIXES:
        from npu_mlir.frontends import LOADERS

        if suffix in (*LOADERS, ".npum"):
            raise CompileError(f"{input}: npu-opt reads only IR; pipe in npu-translate {input}")


def _reduced(module: ModuleOp, runner: PassRunner) -> ModuleOp:
    from npu_mlir.testing import reduce_module

    if runner.check_on not in (None, SEEDED):
        note("--reduce checks on seeded inputs, since the samples fit only the whole module")
        runner = replace(runner, check_on=SEEDED)
    if (failure := runner.failure(module.clone())) is None:
        raise CompileError("the passes do not fail on this input; did you mean --check-numerics?")
    return reduce_module(module, lambda part: runner.failure(part) == failure)


def _read_pipeline(text: str) -> list[ModulePass]:
    """Every pass runs on functions, so MLIR's `builtin.module(...)` says nothing new."""
    while match := _ANCHOR.fullmatch(text):
        text = match[1]
    return parse_pipeline(text, find_pass)


def _dumped(passes: Sequence[Pass], wanted: Sequence[str], everything: bool) -> list[str]:
    running = [stage.name for stage in passes]
    names = [name for group in wanted for name in group.split(",")]
    for name in names:
        if name not in running:
            raise CompileError(f"'{name}' is not a pass that will run; {suggest(name, running)}")
    return running if everything else names


def _split(text: str) -> Iterator[str]:
    """Blank lines stand in for the earlier parts, so that line numbers stay those of the file."""
    lines_before = 0
    for part in re.split(rf"^[ \t]*{SEPARATOR}[ \t]*$", text, flags=re.MULTILINE):
        yield "\n" * lines_before + part
        lines_before += part.count("\n")


def _transform(
    reader: Reader, runner: Callable[[ModuleOp], PassRunner], timings: Timings, remarks: bool
) -> tuple[ModuleOp | None, list[Diagnostic]]:
    collector = Collector(reader)
    try:
        with logging_to(collector, remarks):
            with timings.of("(parse)"):
                module = reader.read()
            runner(module).run(module)
    except CompileError as error:
        collector.add("error", str(error), error.location)
        return None, collector.diagnostics
    return module, collector.diagnostics


def _write(modules: Sequence[ModuleOp], output: str, generic: bool) -> None:
    if output != STDOUT and len(modules) == 1:
        write_files(module_files(modules[0], Path(output), generic))
    else:
        texts = (print_module(module, generic=generic) for module in modules)
        write_text(f"\n{SEPARATOR}\n".join(texts), output)
