"""PyTorch's volumes, grids, patches and pooling indices."""

import pytest
from torch_modules import check, module_of, nn, torch

import npu_mlir

functional = nn.functional
pytestmark = pytest.mark.filterwarnings("ignore:::torch", "ignore::DeprecationWarning")


def test_volumes():
    def forward(self, x):
        y = self.layers(x)
        pools = (
            functional.avg_pool3d(y, 3, 2, 1, True),
            functional.avg_pool3d(y, 2, 1, 0, False, True, 3),
        )
        return *pools, functional.adaptive_avg_pool3d(y, (2, None, 3))

    first, last = nn.Conv3d(4, 4, 3, padding=1, groups=2), nn.ConvTranspose3d(4, 2, 3, 2, 1, 1)
    layers = nn.Sequential(first, nn.BatchNorm3d(4), nn.MaxPool3d(2), last).eval()
    check(module_of(forward, layers=layers), torch.randn(2, 4, 6, 4, 6))


def test_grids_patches_and_indices():
    def forward(_, x):
        grid = functional.affine_grid(x[:, 0, :2, :3], (2, 4, 5, 3), align_corners=False)
        window = {"kernel_size": (3, 2), "padding": (1, 0), "stride": (2, 1)}
        return (
            functional.grid_sample(x, grid, "bicubic", "reflection", align_corners=False),
            functional.fold(functional.unfold(x, **window), (6, 6), **window),
            functional.max_pool2d(x, **window, return_indices=True),
            functional.max_unpool2d(*functional.max_pool2d(x, 2, return_indices=True), 2),
        )

    check(module_of(forward), torch.randn(2, 4, 6, 6), atol=1e-4)


def test_scattered_means():
    def forward(_, x, index):
        alone = x.clone().scatter_reduce_(1, index, x * 2, "mean", include_self=False)
        return alone, torch.scatter_reduce(x, 1, index, x * 2, reduce="mean")

    check(module_of(forward), torch.randn(2, 5), torch.tensor([[0, 0, 3], [4, 1, 4]]))


def test_masks_and_stable_sorts():
    def forward(_, x):
        logs, rows, columns, mask = x.clone(), x.clone(), x.clone(), x > 0
        logs[mask] = x[mask].log()
        rows[mask[:, 0]] *= 2
        rows[x[:, 0] > 9] += 1
        rows[mask[:, 1], 2:] = x[0, :2]
        columns[:, mask[0]] = x[:, mask[0]].sum(0)
        columns[:, torch.arange(4) % 2 > 0] = x[:, :2]
        return (
            logs,
            rows,
            columns,
            x.round().argsort(stable=True),
            x[mask].std(),
            x[mask].var(0, False),
        )

    x = torch.randn(5, 4, generator=torch.Generator().manual_seed(0))
    results = npu_mlir.compile(module_of(forward), example_inputs=[x]).run({"x": x.numpy()})
    for theirs, ours in zip(forward(None, x), results.values(), strict=False):
        torch.testing.assert_close(torch.tensor(ours), theirs)
