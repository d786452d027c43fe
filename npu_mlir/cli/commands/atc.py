"""Compile a model with the flags of Ascend's ATC.

npuc atc --model=m.onnx --framework=5 --output=m --soc_version=Ascend310B1
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from npu_mlir.cli.summary import print_summary
from npu_mlir.compat.ge.build import Builder, save
from npu_mlir.compat.ge.settings import FLAGS, IDLE, from_flags
from npu_mlir.diagnostics import CompileError, note, suggest, warn

_FRAMEWORKS = {"0": "Caffe", "1": "MindSpore", "3": "TensorFlow", "5": "ONNX"}
_SUFFIXES = {".onnx": "5", ".pb": "3"}
_OWN_FLAGS = {
    "model": "the source model",
    "framework": "3 for TensorFlow, 5 for ONNX",
    "output": "the file to write, less its .om",
    "mode": "0 builds, and 3 only checks that the model would",
    "weight": "no effect: it is for Caffe",
    **dict.fromkeys(("om", "json"), "no effect: see npuc inspect"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flag, help in _OWN_FLAGS.items():
        parser.add_argument(f"--{flag}", help=help)
    for flag in FLAGS.values():
        help = f"no effect: {IDLE[flag]}" if flag in IDLE else "as in ATC"
        parser.add_argument(f"--{flag}", metavar="X", help=help)


def _pass_over(words: Sequence[str]) -> None:
    """ATC has many more flags, and a script that uses one should still build."""
    known = [f"--{flag}" for flag in (*_OWN_FLAGS, *FLAGS.values())]
    for before, word in zip(["", *words], words, strict=False):
        if word.startswith("--"):
            flag = word.partition("=")[0]
            warn(f"unknown flag {flag} has no effect; {suggest(flag, known)}")
        elif not before.startswith("--") or "=" in before:
            raise CompileError(f"'{word}' belongs to no flag; quote a value that has spaces")


def main(args: argparse.Namespace) -> None:
    _pass_over(args.unknown)
    if args.mode not in (None, "0", "3"):
        raise CompileError(
            f"--mode={args.mode} is not supported; describe a model with npuc inspect"
        )
    only_checks = args.mode == "3"
    for flag in ("model",) if only_checks else ("model", "output"):
        if not getattr(args, flag):
            raise CompileError(f"--{flag} is required; give {_OWN_FLAGS[flag]}")
    _check_framework(args.framework, Path(args.model))
    for flag in ("weight", "om", "json"):
        if getattr(args, flag):
            note(f"--{flag} has {_OWN_FLAGS[flag]}")
    settings = from_flags({flag: getattr(args, flag) for flag in FLAGS.values()})
    model = Builder(settings).build(args.model)
    print_summary(model)
    if len(model.plans) > 1:
        print(f"That is the largest of {len(model.plans)} plans, one for each size")
    if not only_checks:
        print(f"Wrote {save(args.output, model.to_bytes())}")
    print("ATC run success")


def _check_framework(code: str | None, model: Path) -> None:
    if code not in (None, *_FRAMEWORKS):
        raise CompileError(f"--framework cannot be {code}; give {_OWN_FLAGS['framework']}")
    if code in ("0", "1"):
        raise CompileError(f"{_FRAMEWORKS[code]} models are not supported; export ONNX, and give 5")
    if code and (own := _SUFFIXES.get(model.suffix.lower(), code)) != code:
        raise CompileError(f"{model} is no {_FRAMEWORKS[code]} model; give --framework={own}")
