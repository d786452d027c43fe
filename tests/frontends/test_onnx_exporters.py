"""What PyTorch's two exporters write, and ONNX Runtime's optimizer makes of it."""

import onnx
import pytest
from onnx_models import LEVELS, assert_matches_runtime, session
from support import need

torch = need("torch")
nn, functional = torch.nn, torch.nn.functional
pytestmark = pytest.mark.filterwarnings("ignore")


class Vision(nn.Module):
    shape = (1, 3, 16, 16)

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            *(nn.ReflectionPad2d(1), nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Hardswish()),
            *(nn.MaxPool2d(3, 2, ceil_mode=True), nn.GroupNorm(2, 8), nn.SiLU()),
            *(nn.ConvTranspose2d(8, 16, 2, 2), nn.InstanceNorm2d(16), nn.PReLU(16)),
            *(nn.PixelShuffle(2), nn.AvgPool2d(4), nn.Mish(), nn.PixelUnshuffle(2)),
        )

    def forward(self, x):
        left, right = self.features(x).chunk(2, 1)
        y = functional.interpolate(left * right.sigmoid(), x.shape[2:], mode="bilinear")
        y = torch.roll(y, 3, 2).flip(3).clone()
        y[:, :3, 2:5] = x[:, :, 4:7]
        return functional.normalize(torch.stack(y.unbind(1)[:2], -1).flatten(1)), y.std(1)


class Speech(nn.Module):
    shape = (2, 96)

    def __init__(self):
        super().__init__()
        self.register_buffer("window", torch.hann_window(16))
        self.convolution = nn.Conv1d(9, 8, 3, padding=2, dilation=2)
        self.gru = nn.GRU(8, 4, batch_first=True, bidirectional=True)
        self.attention = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)

    def forward(self, x):
        spectrum = torch.stft(x, 16, 8, window=self.window, return_complex=False)
        y, _ = self.gru(self.convolution(spectrum.square().sum(-1).sqrt()).transpose(1, 2))
        y = self.attention(y)[:, None]
        return functional.scaled_dot_product_attention(y, y, y, is_causal=True).log_softmax(-1)


@pytest.mark.parametrize("network", [Vision, Speech])
@pytest.mark.parametrize("dynamo", [False, True])
def test_exports(tmp_path, network, dynamo):
    if dynamo:
        need("onnxscript")
    torch.manual_seed(0)
    example = (torch.randn(network.shape),)
    torch.onnx.export(network().eval(), example, tmp_path / "m.onnx", dynamo=dynamo, verbose=False)
    model = onnx.load(tmp_path / "m.onnx")
    assert_matches_runtime(model)
    session(model, LEVELS.ORT_ENABLE_EXTENDED, tmp_path / "fused.onnx")
    assert_matches_runtime(onnx.load(tmp_path / "fused.onnx"))
