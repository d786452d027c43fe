"""What is trained: each student's weights, and the range of each rounded tensor."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import Parameter, functional

from npu_mlir.numerics.ranges import Range
from npu_mlir.passes.quantize.reconstruction import Student

STEPS = 255
USUAL_FILTER = 64
# How fast these move, beside the weights.
GAIN_PACE, SPAN_PACE = 0.3, 1.0
# What pulls the pruned weights to zero at each step, and so keeps the mask from flickering.
PRUNED_DECAY = 0.003
MEMORY = 50  # steps


def _straight_through(exact: Tensor, rounded: Tensor) -> Tensor:
    return exact + (rounded - exact).detach()


class Layer(torch.nn.Module):  # type: ignore[misc]
    """A student's weights as they would be on centred inputs of one size, so one pace suits all."""

    def __init__(self, student: Student, inputs: Tensor) -> None:
        super().__init__()
        self._student, self._start = student, torch.tensor(student.weights)
        *_, depth, channels = self._start.shape
        rows, groups = inputs.reshape(-1, inputs.shape[-1]), inputs.shape[-1] // depth
        variance, self._mean = (
            each.nan_to_num(0, 0, 0)
            .reshape(groups, depth)
            .T.repeat_interleave(channels // groups, 1)
            for each in torch.var_mean(rows, 0, correction=0)
        )
        sizes = (variance + 0.05 * variance.mean() + 1e-20).sqrt()
        terms = (self._start * sizes).reshape(-1, channels)
        self._spread = terms.square().sum(0).sqrt() + 1e-15
        # Adam moves all of a filter's weights at once, and their inputs go together.
        self._unit = self._spread * min(USUAL_FILTER**0.5 / len(terms), len(terms) ** -0.5) / sizes
        self.latent, self._kept = Parameter(self._start / self._unit), self._start != 0
        self.gain, self.shift = (Parameter(torch.zeros(channels)) for _ in range(2))
        if grid := student.grid:
            factors = torch.tensor(np.float32(1) if grid.factors is None else grid.factors).float()
            self._usual = self.latent.detach().clone()
            self._kept = factors != 0  # a code of zero may become another
            self._steps = (
                torch.tensor(grid.scales) * torch.where(self._kept, factors, 1) / self._unit
            )

    def forward(self) -> tuple[Tensor, Tensor]:
        """The weights, and what to add to the bias."""
        allowed = self._allowed(self.latent.detach())
        weights = _straight_through(self.latent, allowed) * (self._unit * self._gain)
        moved = (weights - self._start).reshape(-1, *self._mean.shape).sum(0)
        offset = self.shift * self._spread - (moved * self._mean).sum(0)
        return weights, offset + torch.tensor(self._student.offset)

    def choose_mask(self) -> None:
        """The two largest of each four inputs."""
        if self._student.is_sparse:
            sizes = self.latent.detach().abs().transpose(-1, -2)
            groups = functional.pad(sizes, (0, -sizes.shape[-1] % 4), value=-1).unflatten(
                -1, (-1, 4)
            )
            kept = torch.zeros_like(groups, dtype=torch.bool).scatter(-1, groups.topk(2)[1], True)
            self._kept = kept.flatten(-2)[..., : sizes.shape[-1]].transpose(-1, -2).contiguous()

    def follow(self) -> None:
        """After each step while masks and codes are free."""
        if self._student.is_sparse:
            self.latent.data *= torch.where(self._kept, 1, 1 - PRUNED_DECAY)
        if self._student.grid:
            self._usual.lerp_(self._allowed(self.latent.detach()), 1 / MEMORY)

    def fix_codes(self) -> None:
        """A weight between two codes swings to and fro, and gets the one that it held most."""
        if self._student.grid:
            self.latent.requires_grad_(False).copy_(self._usual)

    def store(self) -> None:
        student, gain = self._student, self._gain.detach()
        student.offset = self()[1].detach().numpy()
        student.weights = (self._allowed(self.latent.detach()) * self._unit * gain).numpy()
        if student.grid:
            student.grid = student.grid._replace(scales=student.grid.scales * gain.numpy())

    @property
    def _gain(self) -> Tensor:
        return (GAIN_PACE * self.gain).exp()

    def _allowed(self, latent: Tensor) -> Tensor:
        if grid := self._student.grid:
            latent = (latent / self._steps).round().clamp(grid.least, grid.most) * self._steps
        return latent * self._kept


class Rounding(torch.nn.Module):  # type: ignore[misc]
    """Rounds a tensor to eight bits, over a range whose ends learn as in LSQ."""

    def __init__(self, span: Range) -> None:
        super().__init__()
        self._span, self.stretch = span, Parameter(torch.zeros(2))

    def forward(self, x: Tensor) -> Tensor:
        low, high = self._ends()
        step = (high - low).clamp(1e-10) / STEPS
        zero = _straight_through(-low / step, (-low / step).round())
        rounded: Tensor = torch._fake_quantize_learnable_per_tensor_affine(
            x, step[None], zero[None], 0, STEPS
        )
        return rounded

    def span(self) -> Range:
        low, high = self._ends().tolist()
        return self._span._replace(low=low, high=high)

    def _ends(self) -> Tensor:
        ends = torch.tensor([min(self._span.low, 0), max(self._span.high, 0)])
        return ends * (SPAN_PACE * self.stretch).exp()
