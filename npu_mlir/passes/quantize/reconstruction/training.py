"""The loop of gradient steps."""

import math
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from statistics import fmean

import torch
from torch import Tensor

from npu_mlir.data import Samples, progress
from npu_mlir.diagnostics import note
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Value
from npu_mlir.numerics.ranges import Range
from npu_mlir.passes.quantize.probe import work
from npu_mlir.passes.quantize.reconstruction import Student
from npu_mlir.passes.quantize.reconstruction.examples import Batch, Examples
from npu_mlir.passes.quantize.reconstruction.network import Network
from npu_mlir.passes.quantize.reconstruction.parameters import Layer

BATCH, MOST_EPOCHS = 16, 64
# The rise is slow, since a short run has no time to settle after a high rate.
FIRST_RATE, RISE, MOST_RATE = 0.0005, 1.018, 0.03
BEARABLE = 1.2  # times the first loss
INNER_SHARE = 1.0  # of the loss, for what the later layers read
MASK_EVERY = 16  # steps
FREE_SHARE = 0.6  # of the steps, after which masks and codes stay


@contextmanager
def _usual_modes() -> Iterator[None]:
    """Whatever the caller has set: with gradients, in float32, on the CPU."""
    dtype = torch.get_default_dtype()
    device = nullcontext() if torch.empty(0).is_cpu else torch.device("cpu")
    torch.set_default_dtype(torch.float32)
    try:
        with (
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autocast("cpu", enabled=False),
            device,
        ):
            yield
    finally:
        torch.set_default_dtype(dtype)


@_usual_modes()
def train(
    function: Function,
    samples: Samples,
    students: Sequence[Student],
    spans: dict[Value, Range],
    budget: float,
    fixed: Container[Value],
) -> bool:
    network = Network(function, students)
    cost = work(function, overhead=0) + 3 * sum(op.macs for op in network.ops)
    runs = min(MOST_EPOCHS * len(samples), int(1e9 * budget / cost))
    values = [*network.sources, *network.ends, *network.inner]
    examples = Examples(function, samples, list(dict.fromkeys(values)), runs)
    first = _tensors(examples.drawn(2 * BATCH))
    learners, loss = network.start(first, spans), _Loss(network, first)
    for value, rounding in network.roundings.items():
        rounding.requires_grad_(value not in fixed)
    before = loss.held_out(examples)
    _descend(learners, loss, examples, runs // BATCH)
    if not (after := loss.held_out(examples)) < before:
        note("reconstruction gains nothing on the samples that it held out, and is dropped")
        return False
    note(f"reconstruction gains {10 * math.log10(before / after):.1f} dB on held-out samples")
    for layer in dict.fromkeys(network.layers.values()):
        layer.store()
    spans |= {v: rounding.span() for v, rounding in network.roundings.items() if v not in fixed}
    return True


class _Loss:
    """Squared errors, each relative to how much its tensor varies."""

    def __init__(self, network: Network, tensors: dict[Value, Tensor]) -> None:
        self._network = network
        self._ends, self._inner = (
            {
                v: 1 / (variance * len(values))
                for v in values
                if 0 < (variance := float(tensors[v].var(correction=0))) < math.inf
            }
            for values in (network.ends, network.inner)
        )

    def __call__(self, batch: Batch, inner_share: float) -> Tensor:
        wanted = _tensors(batch)
        got = self._network({value: wanted[value] for value in self._network.sources})
        weights = self._ends | {v: inner_share * w for v, w in self._inner.items() if inner_share}
        errors = (w * torch.nn.functional.mse_loss(got[v], wanted[v]) for v, w in weights.items())
        return sum(errors, torch.full((), 1e-30, requires_grad=True))

    def held_out(self, examples: Examples) -> float:
        with torch.no_grad():
            return sum(float(self(batch, 0)) for batch in examples.held_out(BATCH))


def _descend(learners: torch.nn.Module, loss: _Loss, examples: Examples, steps: int) -> None:
    """The rate rises for as long as the loss can bear it, and falls to zero over the run."""
    with torch.no_grad():
        start = recent = fmean(float(loss(examples.drawn(BATCH), INNER_SHARE)) for _ in range(3))
    rate, last_free = FIRST_RATE, int(FREE_SHARE * steps)
    optimizer = torch.optim.Adam(learners.parameters(), rate, (0.9, 0.99), 1e-12, fused=True)
    layers = [module for module in learners.children() if isinstance(module, Layer)]
    for step in progress(range(steps), "reconstructing"):
        done = step / steps
        if done < 0.5:
            rate = min(rate * RISE, MOST_RATE) if recent < BEARABLE * start else rate / RISE
        optimizer.param_groups[0]["lr"] = rate * (1 - done)
        optimizer.zero_grad()
        (now := loss(examples.drawn(BATCH), INNER_SHARE)).backward()
        if torch.nn.utils.clip_grad_norm_(learners.parameters(), 1.0).isfinite():
            optimizer.step()
            recent += 0.2 * (float(now.detach()) - recent)
        for layer in layers if step < last_free else ():
            layer.follow()
            if not step % MASK_EVERY:
                layer.choose_mask()
        for layer in layers if step == last_free else ():
            layer.fix_codes()


def _tensors(batch: Batch) -> dict[Value, Tensor]:
    return {value: torch.from_numpy(array) for value, array in batch.items()}
