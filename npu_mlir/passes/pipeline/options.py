"""The options of a whole compilation."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.targets import Target, TargetLike, load_target


@dataclass(frozen=True)
class Options:
    """`npu_mlir.compile`, `npuc compile` and the `compile` pipeline all take these."""

    target: TargetLike | None = None
    """A built-in target's name, or a target file. By default the one that IR names, or host."""
    precision: Literal["fp32", "fp16", "int16", "int8"] | None = None
    """By default a quantized file stays as it is, and a float one is int8 if it has calibration."""
    layer_precision: str | Mapping[str, str] | None = None
    """int8, int16 or fp32 for single layers: a dict, or text such as conv1=int16,head/*=fp32."""
    calibration: str | Any = None
    """Sample inputs: arrays, a loader, or a file, folder or list of arrays, images, CSV or WAV."""
    calibration_table: str | None = None
    """With calibration data, the file that gets the ranges; without, the file that gives them."""
    record: str | Any = None
    """An AMCT record file, in place of calibration. Its layers are int8, and all else is float."""
    integer_io: bool = False
    """Inputs and outputs stay quantized, and nothing is computed in floats."""
    keep_fp32: str | Sequence[str] = ""
    """Layers that stay fp32 in an fp16 model: a list, or names with commas between."""
    io_type: str | Mapping[str, str] | None = None
    """fp32, fp16, int16, int8 or uint8 for every end, or for some, as in inputs=uint8,y=fp16."""
    aipp: str | None = None
    """An AIPP config, which makes the input camera bytes."""
    input_source: str | Sequence[str] | Mapping[str, str] | None = None
    """ddr, pyramid, resizer or resizer:640x480, for all inputs, or for each as in pyramid,ddr."""
    enable_first_layer_quantization: bool | None = None
    """The first convolution reads the camera's bytes itself. The default depends on the target."""
    sparsity: Literal["off", "keep", "prune"] = "off"
    """What to do about 2:4 sparsity."""
    dense_share: float = 0.2
    """The share of the weights that pruning may leave dense, in the smallest layers."""
    weight_bits: int | None = None
    """Bits for each weight: 4 to 8 under float activations, or with calibration 4 under int8."""
    weight_limit: int | None = None
    """The most bytes of weights. Each layer gets 8 bits, 4 bits or 2:4, for the least error."""
    weight_scales: Literal["block", "channel"] | None = None
    """What 4-bit weights under int8 have a scale for: 32 inputs, or with integer_io a channel."""
    wide_share: float = 0.1
    """The share of the weights that may keep 8 bits in the most sensitive layers, beside 4."""
    weight_coding: Literal["linear", "gaussian"] = "linear"
    """The levels of compressed weights: evenly spaced, or a codebook for normal weights."""
    compress_layers: str | Sequence[str] = "all"
    """The layers that weight_bits compresses: all, dense, conv, or names with commas between."""
    effort: Literal["quick", "normal", "high"] = "normal"
    """How hard the quantizer works. It sets the defaults of the next four options."""
    estimator: str | None = None
    """minmax, percentile, mse, kl, ifmr or hfmg, with settings as in percentile:99.9:symmetric."""
    layer_estimator: str | Mapping[str, str] | None = None
    """Estimators for single layers or inputs: a dict, or text such as conv1=kl,head/*=minmax."""
    equalize: bool | None = None
    """Rescale channels, and split a coarse input in two, so that they lose less to rounding."""
    weight_rounding: Literal["nearest", "bias", "compensate"] | None = None
    """bias corrects the mean error of nearest; compensate also lets the errors cancel."""
    check_accuracy: bool = True
    """Measure the outputs on calibration data; widen the layers that would ruin one, or refuse."""
    opt: Literal["O0", "O1", "O2", "O3", "fast", "ddr", "balance", "size"] = "O2"
    """What to optimize for. It never changes integer results."""
    fusions_off: str | Sequence[str] = ""
    """fold-batch-norm, or fuse- and activations, residuals, attention, tokens or in-cache."""
    before: str | Mapping[str, Any] | None = None
    """Passes to add before others: a dict, or text such as lower-to-npu=mine;plan-memory=other."""
    after: str | Mapping[str, Any] | None = None
    """Passes to add after others, likewise."""
    replace: str | Mapping[str, Any] | None = None
    """Passes to run in place of others, likewise. plan-memory#2 is that pass's second run."""
    skip: str | Sequence[str] = ""
    """Passes to leave out: a list, or names with commas between."""
    stop_after: str | None = None
    """End at IR: imported, simplified, quantized, lowered, placed, cmd, or after a named pass."""
    ram_limit: int | None = None
    """The most RAM, in bytes, that the model may need."""
    stream_rows: bool = False
    """Emitted C pulls each input image a row at a time from a callback, and holds no frame."""
    stream_inputs: str | Sequence[str] = ""
    """Likewise, but only for these inputs: a list, or names with commas between."""
    reuse_memory: bool = True
    """Off, every tensor has bytes of its own."""
    keep_input: bool = False
    """The model leaves its inputs intact, which takes more RAM."""
    order_ops: bool = True
    """Branches run in the order that needs the least RAM."""
    views: bool = True
    """Slices and concats copy nothing."""
    in_place: bool = True
    """Elementwise ops overwrite a dead operand."""
    overlap: bool = True
    """For opt size and ram_limit: a result overwrites the dead rows of its input."""
    roll_rows: bool = True
    """For opt size and ram_limit: chains of layers run depth first, through rolling rows."""
    balance_factor: int = 50
    """With opt balance: from 0 for the least memory traffic to 100 for the least latency."""
    cores: int | None = None
    """How many of an NPU's cores the model may use. By default, all."""
    jobs: int | Executor = 1
    """Workers for calibration (or an Executor) and for an NPU's schedule; any give one result."""
    cpu_fallback: bool = True
    """Off, an op that the target's NPU cannot run is an error."""
    small_channel: bool = False
    """The NPU pads a convolution of up to 4 input channels to 4, not to its full depth."""

    @property
    def machine(self) -> Target:
        return load_target("host" if self.target is None else self.target)

    @property
    def saves_ram(self) -> bool:
        return self.opt == "size" or self.ram_limit is not None

    def given(self, *names: str) -> list[str]:
        """Those of the options, or of all, that are not at their defaults."""
        pairs = (
            (name, getattr(self, name), getattr(Options, name))
            for name in names or Options.__annotations__
        )
        return [
            name
            for name, value, usual in pairs
            if (value is not None if usual is None else value != usual)
        ]

    @property
    def has_ranges(self) -> bool:
        return self.calibration is not None or self.calibration_table is not None

    @property
    def stays_float(self) -> bool:
        return self.precision in ("fp32", "fp16") and not self.layer_precision

    @property
    def has_int4_weights(self) -> bool:
        """Whether integer layers are to get them. Float ones are compressed instead."""
        return self.weight_bits == 4 and self.has_ranges and self.precision not in ("fp32", "fp16")

    @property
    def checks_itself(self) -> bool:
        return self.check_accuracy and self.calibration is not None and not self.stays_float

    @property
    def streams(self) -> bool:
        return self.stream_rows or bool(self.stream_inputs)

    @property
    def reads_camera(self) -> bool:
        given = self.input_source or "ddr"
        listed = given.values() if isinstance(given, Mapping) else given
        sources = listed if isinstance(given, Mapping | list | tuple) else str(given).split(",")
        return self.aipp is not None or any(str(source).strip() != "ddr" for source in sources)

    def __post_init__(self) -> None:
        hints: dict[str, Any] = Options.__annotations__
        for name, hint in hints.items():
            literal = hint if get_origin(hint) is Literal else next(iter(get_args(hint)), None)
            value = getattr(self, name)
            if get_origin(literal) is Literal and value not in (
                *get_args(literal),
                getattr(Options, name),
            ):
                choices = suggest(str(value), get_args(literal))
                raise CompileError(f"{name} cannot be {value!r}; {choices}")
            if hint in (bool, bool | None) and value not in (True, False, getattr(Options, name)):
                raise CompileError(f"{name} cannot be {value!r}; give True or False")
            if getattr(Options, name) == "" and not isinstance(value, Collection):
                raise CompileError(f"{name} cannot be {value!r}; give a list of names")
        if not isinstance(self.stop_after, str | None):
            raise CompileError(f"stop_after cannot be {self.stop_after!r}; name a level or a pass")
        for name in ("ram_limit", "weight_limit"):
            if (limit := getattr(self, name)) is not None and (
                type(limit) is not int or limit <= 0
            ):
                raise CompileError(f"{name} cannot be {limit!r}; give a number of bytes")
