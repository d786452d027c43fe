"""Why a slow layer is slow, and what would help."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from npu_mlir.reports.estimate import Estimate, LayerEstimate

Kind = Literal["CPU fall-back", "padding waste", "bandwidth bound", "launch overhead"]

LEAST_SHARE = 0.01
"""Of the model's latency: a smaller loss is not worth a change."""
MUCH_PADDING = 0.25


@dataclass(frozen=True)
class Advice:
    """`index` is the layer's place in the estimate, and `lost_us` the time that is at stake."""

    index: int
    layer: str
    kind: Kind
    lost_us: float
    text: str


def advise(estimate: Estimate, features: Collection[str]) -> tuple[Advice, ...]:
    """The largest loss first."""
    found = [
        Advice(index, layer.name, *loss)
        for index, layer in enumerate(estimate.layers)
        for loss in _losses(layer, features)
    ]
    found += _launching(estimate)
    worthwhile = (each for each in found if each.lost_us >= LEAST_SHARE * estimate.latency_us)
    return tuple(sorted(worthwhile, key=lambda advice: -advice.lost_us))


def _launching(estimate: Estimate) -> Iterator[Advice]:
    """One piece for all the layers, since each launch alone is short."""
    if started := [index for index, layer in enumerate(estimate.layers) if layer.launch_us]:
        lost, count = sum(layer.launch_us for layer in estimate.layers), estimate.launches
        name = estimate.layers[started[0]].name + f" and {len(started) - 1} more" * (
            len(started) > 1
        )
        text = (
            f"the host starts the cores {count} time{'s' * (count > 1)}, at {lost / count:.3g} µs "
            "each; a larger batch shares that, and fewer and wider layers need it less often"
        )
        yield Advice(started[0], name, "launch overhead", lost, text)


def _losses(layer: LayerEstimate, features: Collection[str]) -> Iterator[tuple[Kind, float, str]]:
    if layer.engine == "host":
        way_out = "change the layer or its precision, or cut the graph before it"
        if layer.op.endswith((".convert", ".cast")):
            way_out = "integer_io drops the casts to and from floats"
        reason = layer.fallback or "no engine of the NPU takes it"
        yield "CPU fall-back", layer.latency_us, f"{reason}; {way_out}"
    elif layer.transfer_us > layer.compute_us:
        own = layer.latency_us - layer.launch_us  # other layers' work may hide its copies
        yield "bandwidth bound", min(layer.transfer_us - layer.compute_us, own), _on_traffic(layer)
    elif layer.padding_waste > MUCH_PADDING:
        if layer.is_narrow and "small_channel" in features and not layer.small_channel:
            way_out = "small_channel pads its input less"
        elif layer.is_narrow:
            way_out = "a space-to-depth stem would give it more input channels"
        else:
            way_out = "choose sizes that are multiples of the matrix engine's"
        text = f"{layer.padding_waste:.0%} of its matrix work is on padding; {way_out}"
        yield "padding waste", layer.compute_us * layer.padding_waste, text


def _on_traffic(layer: LayerEstimate) -> str:
    moved = layer.loaded_bytes + layer.stored_bytes + layer.shared_bytes
    if 2 * layer.weight_bytes > moved:
        return "it waits for its weights; a larger batch shares them, and fewer bits shrink them"
    if 2 * layer.shared_bytes > moved:
        return "it waits for copies on the chip; fewer bits or a smaller image shrink them"
    return "it waits for tensors in main memory; fewer bits shrink them, and opt ddr moves fewer"
