"""gxnpuc's YAML configuration."""

import re
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from npu_mlir.diagnostics import CompileError, suggest, warn
from npu_mlir.files import read_text

Names = tuple[str, ...]
Shapes = Mapping[str, tuple[int, ...]]

# The vendor's other keys, which steer its own code generator or its other cores.
_WITHOUT_EFFECT = """
    FRAMEWORK INPUT_DATA LEGACY_SPACE_METHOD WEIGHT_MIN_MAX EXCLUDE_FUSE_BN_OPS SPACE_OPTIMIZATION
    MEAN_SHRINK_OPS MODEL_STORAGE FLOAT16 FLOAT16_EXP_BITS QUANT_BLOCK_SIZE FIX_CACHE QUIET
    ACT_FUNC_USE_NPU FUSE_BIASADD EXCLUDE_COMPRESS_OPS EXCLUDE_CONV2D_COMPRESS_OPS PRUNE_OPS_RATIO
    DEBUG_TIME_OPS WEIGHT_CACHE_SIZE USER_INPUT_NAMES USER_OUTPUT_NAMES INPUT_NCX_TO_NXC
    MODEL_ENCRYPTED IN_FEATS_FILE QUANT_FILE
""".split()  # noqa: SIM905
_SYNONYMS = {"MODEL_FILE": "PB_FILE", "V100": "LEO", "LEO_MPW": "LEO", "V150": "GRUS"}
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Config:
    """The keys, in lower case."""

    corename: Literal["LEO", "GRUS"]
    pb_file: Path
    output_file: Path
    input_ops: Shapes
    output_ops: Names
    output_type: Literal["c_code", "raw"] = "c_code"
    npu_unit: Literal["NPU16", "NPU32", "NPU64"] = "NPU32"
    compress: bool = False
    conv2d_compress: bool = False
    compress_quant_bits: Literal[4, 5, 6, 7, 8] = 8
    compress_type: Literal["LINEAR", "GAUSSIAN"] = "LINEAR"
    fp16_out_ops: Names = ()
    fuse_bn: bool = True
    secure: bool = False
    debug_info_enable: bool = False
    dump_ops_time: bool = False
    c_code_prefix: str = ""
    model_info: str = ""


def read_config(path: Path) -> Config:
    kinds, values = get_type_hints(Config), dict[str, Any]()
    for spelling, value in _mapping(path).items():
        key = _SYNONYMS.get(spelling.upper(), spelling.upper())
        if key.lower() not in kinds:
            known = suggest(key, [name.upper() for name in kinds] + _WITHOUT_EFFECT)
            problem = "has no effect here" if key in _WITHOUT_EFFECT else f"is unknown; {known}"
            warn(f"{path}: the key {spelling} {problem}")
        elif value:
            try:
                values[key.lower()] = _convert(value, kinds[key.lower()])
            except ValueError as error:
                raise CompileError(f"{path}: {key} cannot be {value!r}; {error}") from None
    for field in fields(Config):
        if field.default is MISSING and field.name not in values:
            choices = " or ".join(get_args(kinds[field.name])) if field.name == "corename" else "it"
            raise CompileError(f"{path}: the key {field.name.upper()} is missing; give {choices}")
    if not values["pb_file"].exists():  # the vendor's tool looks only in the working folder
        values["pb_file"] = path.parent / values["pb_file"]
    return Config(**values)


def _mapping(path: Path) -> dict[str, Any]:
    """Every scalar stays text, so that a node called `on` or `1.10` keeps its name."""
    import yaml

    text = read_text(path).expandtabs(4).replace("\N{NO-BREAK SPACE}", " ")
    # In double quotes, YAML would read the backslashes of a Windows path as escapes.
    text = re.sub(r'(?im)^\w+_FILE *: *".*', lambda line: line[0].replace("\\", "/"), text)
    try:
        document, root = yaml.load(text, yaml.BaseLoader), yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = "a full-width colon or comma" if {"\uff1a", "\uff0c"} & set(text) else "the syntax"
        raise CompileError(
            f"{path}: not YAML: {' '.join(str(error).split())}; mend {cause}"
        ) from None
    if not isinstance(document, dict) or root is None:
        raise CompileError(f"{path}: expected lines of the form KEY: value, such as CORENAME: LEO")
    _refuse_repeats(path, "the key", [str(key.value).upper() for key, _ in root.value])
    for key, node in root.value:
        if key.value.upper() in ("INPUT_OPS", "OUTPUT_OPS") and not isinstance(node.value, str):
            items = (item[0] if isinstance(item, tuple) else item for item in node.value)
            _refuse_repeats(path, "the node", [str(item.value) for item in items])
    return document


def _refuse_repeats(path: Path, kind: str, names: list[str]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise CompileError(f"{path}: {kind} {repeated[0]} is given twice; keep one")


def _convert(value: Any, kind: Any) -> Any:
    if kind == Shapes:
        shapes = value.values() if isinstance(value, dict) else [None]
        if not all(isinstance(s, list) and all(str(n).isdecimal() for n in s) for s in shapes):
            raise ValueError("give each input on a line of its own, as in Feats: [1, 256]")
        return {name: tuple(map(int, shape)) for name, shape in value.items()}
    if kind == Names:
        names = value.replace(",", " ").split() if isinstance(value, str) else value
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise ValueError("give a list of node names")
        return tuple(names)
    if not isinstance(value, str):
        raise ValueError("give a single value")
    if kind is bool or get_origin(kind) is Literal:
        choices = _BOOLEANS if kind is bool else {str(c).lower(): c for c in get_args(kind)}
        if (word := _SYNONYMS.get(value.upper(), value).lower()) not in choices:
            raise ValueError(
                f"choose from {', '.join(map(str, get_args(kind) or ('true', 'false')))}"
            )
        return choices[word]
    return Path(value.replace("\\", "/")) if kind is Path else value
