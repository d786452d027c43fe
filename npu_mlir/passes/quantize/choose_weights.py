"""The `choose-weights` pass."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, cast

from xdsl.dialects.builtin import StringAttr

from npu_mlir.data import progress
from npu_mlir.diagnostics import CompileError, listing, note, suggest, warn
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name, names
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.numerics.grids import Form, grid_for, stored_bytes
from npu_mlir.numerics.knapsack import least_harm
from npu_mlir.passes.pipeline.per_layer import PerLayer, layer_bits
from npu_mlir.passes.quantize.embeddings import embeddings
from npu_mlir.passes.quantize.gather import samples_for
from npu_mlir.passes.quantize.probe import has_casts, work
from npu_mlir.passes.quantize.sensitivity import Sensitivity
from npu_mlir.passes.sparsity.prunable import filter_of, has_plain_weights

MARK = "npu.weights"
CHANNEL_BYTES = 9  # a bias, a multiplier and a shift
FEWEST_RUNS, MOST_RUNS = 2, 32
_WORDS = {"int8": "8 bits", "sparse": "2:4", "int4-blocks": "4 bits", "int4": "4 bits"}


@dataclass(frozen=True)
class ChooseWeights(Pass):
    """Marks the float layers that `round-weights` is to give four bits, or make 2:4.

    Each layer is tried alone on `data`, for about `budget` billion multiply-accumulates in all, and
    the choice has the least summed error in the outputs. With a `limit`, the model's weights are to
    fit so many bytes. Without, all but `wide_share` of them get four bits. `scales` is what four
    bits have one for. Only `layers` are open to choice, and none that `layer_precision` names, that
    is depthwise or transposed, or whose weights are a tied table.
    """

    name = "choose-weights"
    data: str | Any
    limit: int | None = None
    wide_share: float = 0.1
    scales: Literal["block", "channel"] = "block"
    layers: str | Sequence[str] = "all"
    layer_precision: PerLayer = None
    budget: float = 300.0

    def __post_init__(self) -> None:
        if not isinstance(self.wide_share, int | float) or not 0 <= self.wide_share < 1:
            raise CompileError(
                f"wide_share cannot be {self.wide_share!r}; give a number from 0 to below 1"
            )

    def run(self, function: Function) -> None:
        if has_casts(function) or not (readers := self._readers(function)):
            return
        forms = {filter: self._forms(filter) for filter in readers}
        sizes = [[stored_bytes(shape_of(f), form) for form in own] for f, own in forms.items()]
        least, most = sum(map(min, sizes)), sum(map(max, sizes))
        room = least + int(self.wide_share * (most - least))
        if self.limit is not None:
            room = self.limit - _int8_bytes(function) + most
        if room >= most:
            return
        harms: list[Sequence[float]] = [[0.0] * len(own) for own in sizes]
        if room > least:
            harms = self._harms(function, readers, forms)
        choices = [list(zip(*pair, strict=True)) for pair in zip(sizes, harms, strict=True)]
        chosen: dict[tf.Linear, Form] = {}
        for (filter, own), index in zip(forms.items(), least_harm(choices, room), strict=True):
            chosen |= dict.fromkeys(readers[filter], own[index])
        for op, form in chosen.items():
            op.attributes[MARK] = StringAttr(form)
        _report(chosen)

    def _readers(self, function: Function) -> dict[Value, list[tf.Linear]]:
        """The layers by their filter, which all its readers must store alike."""
        pinned, found = layer_bits(function, self.layer_precision), dict[Value, list[tf.Linear]]()
        layers = [op for op in function.walk() if isinstance(op, tf.Linear)]
        for op in layers:
            found.setdefault(op.filter, []).append(op)
        free = {op for op in self._named(layers) if has_plain_weights(op) and op not in pinned}
        return {f: ops for f, ops in found.items() if free.issuperset(ops) and self._forms(f)[1:]}

    def _named(self, layers: list[tf.Linear]) -> Iterable[tf.Linear]:
        if self.layers in ("dense", "conv"):
            return (op for op in layers if _is_dense(op) == (self.layers == "dense"))
        if self.layers == "all":
            return layers
        wanted = self.layers.split(",") if isinstance(self.layers, str) else self.layers
        known = [name for op in layers for name in names(op.location)]
        for name in (name for name in map(str, wanted) if name not in known):
            warn(f"compress_layers: '{name}' is no layer with weights; {suggest(name, known)}")
        return (op for op in layers if any(name in wanted for name in names(op.location)))

    def _forms(self, filter: Value) -> list[Form]:
        """int8, and those that would shrink it. A few inputs are too few to make up for errors."""
        shape, narrow = shape_of(filter), list[Form]()
        if shape[-2] >= 4:
            narrow += ["int4-blocks"] if self.scales == "block" else ["int4"]
        if shape[-2] >= 4 and self.limit is not None:
            narrow += ["sparse", "int4"] if self.scales == "block" else ["sparse"]
        whole = stored_bytes(shape, "int8")
        return ["int8", *(form for form in narrow if stored_bytes(shape, form) < whole)]

    def _harms(
        self,
        function: Function,
        readers: dict[Value, list[tf.Linear]],
        forms: dict[Value, list[Form]],
    ) -> list[Sequence[float]]:
        trials = sum(len(own) - 1 for own in forms.values())
        runs = int(2e9 * self.budget / (trials * work(function)))
        samples = samples_for(function, self.data)
        sensitivity = Sensitivity(function, samples, min(max(runs, FEWEST_RUNS), MOST_RUNS))

        def harm(filter: Value, form: Form) -> float:
            grid = grid_for(weights := filter_of(readers[filter][0]), form)
            return sensitivity.harm(filter, grid.nearest(weights) * grid.scales)

        filters = progress(list(forms), "weighing")
        return [[0.0, *(harm(filter, form) for form in forms[filter][1:])] for filter in filters]


def form_of(op: tf.Linear) -> Form:
    mark = op.attributes.get(MARK)
    return cast(Form, mark.data) if isinstance(mark, StringAttr) else "int8"


def _is_dense(op: tf.Linear) -> bool:
    is_pointwise = shape_of(op.filter)[:2] == (1, 1) and op.groups == 1
    return isinstance(op, tf.MatMul) or (is_pointwise and shape_of(op.input)[2] == 1)


def _int8_bytes(function: Function) -> int:
    """An estimate of the weights of the int8 model."""
    layers = [op for op in function.walk() if isinstance(op, tf.Linear)]
    narrow = {*(op.filter for op in layers), *(op.input for op in embeddings(function))}
    biases = {op.bias for op in layers}
    constants = [op.result for op in function.walk() if isinstance(op, tf.Const)]
    types = ((type_of(value), value in narrow) for value in constants if value not in biases)
    stored = sum(type.size if is_narrow else type.nbytes for type, is_narrow in types)
    return stored + CHANNEL_BYTES * sum(op.channels for op in layers)


def _report(chosen: dict[tf.Linear, Form]) -> None:
    groups: dict[str, list[str]] = {word: [] for word in _WORDS.values()}
    for op, form in chosen.items():
        groups[_WORDS[form]].append(layer_name(op))
    narrow = len(groups.pop("4 bits"))
    others = (f"; {word}: {listing(layers)}" for word, layers in groups.items() if layers)
    note(f"{narrow} of {len(chosen)} layers get 4-bit weights{''.join(others)}")
