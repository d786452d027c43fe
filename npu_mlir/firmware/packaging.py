"""Models as a library for firmware: their C, their self-tests, and the files of a build system."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from npu_mlir.api import Model
from npu_mlir.diagnostics import CompileError, listing, note, suggest, warn
from npu_mlir.emitters.c import syntax
from npu_mlir.emitters.c.blob import blob
from npu_mlir.emitters.c.header import header
from npu_mlir.emitters.c.source import Source, source_file
from npu_mlir.files import Content, StrPath, as_side_file, job, read_text, write_files
from npu_mlir.firmware.self_test import known_answers, self_test_source
from npu_mlir.firmware.templating import render
from npu_mlir.ir.function import Function
from npu_mlir.passes.commands.lowering import program_for_c
from npu_mlir.program import Program

# The template of each file beside src/.
FORMATS = {
    "cmake": {"CMakeLists.txt": "cmake.txt"},
    "zephyr": {
        "zephyr/module.yml": "zephyr_module.yml",
        "zephyr/CMakeLists.txt": "zephyr_cmake.txt",
        "zephyr/Kconfig": "zephyr_kconfig",
    },
    "arduino": {"library.properties": "arduino.properties"},
}
_SKETCH = {"examples/SelfTest/SelfTest.ino": "arduino_sketch.ino"}
_ARDUINO_FOLDER = re.compile(r"[A-Za-z0-9][\w.-]{0,62}", re.ASCII)
_OURS = re.compile(rb"(\xef\xbb\xbf)?(/\*|//|#) (Generated|A model compiled) by npu-mlir\b|NPUW")
# The library's folder comes first on the include path.
_SYSTEM_HEADERS = re.compile(
    "arduino|assert|complex|ctype|errno|features|float|limits|locale|math|signal|"
    "std(arg|bool|def|int|io|lib)|strings?|time",
    re.IGNORECASE,
)

Models = Model | Mapping[str, Model]


def package(
    models: Models, folder: StrPath, format: str = "cmake", weights: str = "linked"
) -> list[Path]:
    """Write a library that is named after its folder, as a lone model is; list the files.

    With `weights="blob"`, each model's are in a `.npuw` file that the firmware loads.
    """
    _require_known("format", format, FORMATS)
    root, has_blob = Path(folder), is_blob(weights)
    named, name = _by_prefix(models, root), syntax.prefix(root.resolve().name)
    if format == "arduino" and not _ARDUINO_FOLDER.fullmatch(root.resolve().name):
        raise CompileError(
            f"{root}: Arduino names a library's folder with at most 63 of A-Z, a-z, 0-9, _, . "
            "and -, the first a letter or digit; choose such a name"
        )
    files = _without_collisions(model_files(name, named, has_blob))
    sources = [Path(file).name for file in files if file.endswith(".c")]
    sections = ["arena"] if has_blob else ["arena", "weights"]
    templates = FORMATS[format] | (_SKETCH if format == "arduino" and not has_blob else {})
    for file, template in templates.items():
        files[file] = render(
            template, name=name, prefixes=list(named), sources=sources, sections=sections
        )
    written = _write(named, root, files)
    if stale := [str(path) for path in _ours_in(root) if path not in written]:
        warn(f"{listing(stale)}: left from an earlier library, and no part of this one")
    return written


def update_weights(models: Models, folder: StrPath) -> list[Path]:
    """Replace only the blobs of a library, which must have the code that these models need."""
    root, files = Path(folder), {}
    with job():
        named = _by_prefix(models, root)
        for prefix, model in named.items():
            include = root / "src" / f"{prefix}.h"
            if not include.is_file():
                raise CompileError(f"{root} has no model {prefix}; name it as in the library")
            if not (found := re.search(r'_CODE_HASH "(\w+)"', read_text(include))):
                raise CompileError(f"{include}: its weights are linked; package it with a blob")
            source = Source(prefix, _program(model, has_blob=True), has_blob=True)
            if source.code_hash != found[1]:
                raise CompileError(
                    f"{include}: the new model needs other code, since its layers, shapes, "
                    "precisions or memory plan differ, or the release of npu-mlir does; compile it "
                    "as the first was, or package it anew and relink"
                )
            files[f"{prefix}.npuw"] = blob(source, known_answers(model).tobytes())
        return _write(named, root, files)


def is_blob(weights: str) -> bool:
    _require_known("weights", weights, ("linked", "blob"))
    return weights == "blob"


def _require_known(key: str, value: str, known: Collection[str]) -> None:
    if value not in known:
        raise CompileError(f"{key} cannot be {value!r}; {suggest(str(value), known)}")


def _by_prefix(models: Models, root: Path) -> dict[str, Model]:
    given = {root.resolve().name: models} if isinstance(models, Model) else models
    is_mapping = isinstance(given, Mapping) and all(isinstance(m, Model) for m in given.values())
    if not is_mapping or not given:
        raise CompileError("a library needs models; give a compiled one, or a dict of them by name")
    names: dict[str, str] = {}
    for name, model in given.items():
        prefix = syntax.prefix(str(name))
        if (other := names.setdefault(prefix.upper(), name)) != name:
            raise CompileError(f"'{other}' and '{name}' would get the same symbols; rename one")
        if _SYSTEM_HEADERS.fullmatch(prefix):
            raise CompileError(f"{prefix}.h would hide the system's header; rename the model")
        if len(model.plans) > 1:
            note(f"C holds one size of input, so the first plan of {name} is written")
    return {syntax.prefix(str(name)): model for name, model in given.items()}


def _program(model: Model, has_blob: bool) -> Program:
    return program_for_c(Function.main(model.commands), replaceable=has_blob)


def model_files(
    name: str, models: Mapping[str, Model], has_blob: bool
) -> Iterator[tuple[str, Content]]:
    if len(targets := {model.target for model in models.values()}) > 1:
        raise CompileError(
            f"the models are for {' and '.join(sorted(targets))}; compile them for one target"
        )
    is_alone, by_header = len(models) == 1, {}
    for prefix, model in models.items():
        source = by_header[f"{prefix}.h"] = Source(
            prefix, _program(model, has_blob), has_blob, is_alone
        )
        answers = known_answers(model)
        yield f"src/{prefix}.h", header(source, has_self_test=True).encode()
        yield f"src/{prefix}_self_test.c", self_test_source(source, answers)
        if has_blob:
            yield f"{prefix}.npuw", blob(source, answers.tobytes())
    yield f"src/{next(iter(models)) if is_alone else name}.c", source_file(by_header)


def _without_collisions(files: Iterator[tuple[str, Content]]) -> dict[str, Content]:
    """Some file systems ignore case."""
    kept: dict[str, Content] = {}
    for file, content in files:
        if file.lower() in map(str.lower, kept):
            raise CompileError(f"the library needs two files called {file}; rename its folder")
        kept[file] = content
    return kept


def _write(models: Mapping[str, Model], root: Path, files: Mapping[str, Content]) -> list[Path]:
    """The user named none of these files, so only our own are replaced."""
    outputs = {root / file: as_side_file(content, _OURS) for file, content in files.items()}
    with job(path for model in models.values() for path in model._sources):
        write_files(outputs)
    return list(outputs)


def _ours_in(root: Path) -> Iterator[Path]:
    for path in filter(Path.is_file, sorted([*root.glob("src/*.[ch]"), *root.glob("*.npuw")])):
        with suppress(OSError), path.open("rb") as file:
            if _OURS.match(file.read(64)):
                yield path
