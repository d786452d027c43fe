"""Each kind of PyTorch source against PyTorch's own result."""

import copy
import json
import zipfile

import numpy as np
import pytest
from torch_modules import check, module_of, nn, torch, trained_for_int8

import npu_mlir
from npu_mlir.api import import_model
from npu_mlir.cli import npuc
from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name

functional = nn.functional
pytestmark = pytest.mark.filterwarnings("ignore:::torch", "ignore::DeprecationWarning")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        layers = nn.Conv2d(3, 3, 3, padding=1), nn.BatchNorm2d(3), nn.ReLU(True), nn.Dropout(0.5)
        self.blocks, self.head = nn.ModuleList([nn.Sequential(*layers)]), nn.Linear(48, 2)

    def forward(self, image):
        for block in self.blocks:
            image = image + block(image)
        return {"scores": self.head(image.view(image.size(0), image.size(1) * 16)), "map": image}


class Running(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.tensor([[1.0, 2, 3, 4]]))
        self.register_buffer("total", torch.zeros(1, 4))

    def forward(self, x):
        before = self.mean
        self.mean = self.mean * 0.5 + x
        with torch.no_grad():
            self.total[:, :2].add_(x[:, 2:])
        y = x * 2
        y.view(-1).add_(1)
        y[:, :2].sigmoid_()
        return before + self.total * y / (x.abs().max().item() + 1)


def as_form(form, module, x, folder):
    module = copy.deepcopy(module)
    if form in ("module", "script"):
        return torch.jit.script(module) if form == "script" else module
    if form == "trace":
        return torch.jit.trace(module.eval(), x, strict=False)
    program = torch.export.export(module.eval(), (x,))
    if form == "file":
        torch.export.save(program, folder / "m.pt2")
        return folder / "m.pt2"
    return program if form == "program" else program.module()


@pytest.mark.parametrize("form", ["module", "script", "trace", "program", "unlifted", "file"])
def test_results_are_those_of_eval_mode_under_the_users_names(form, tmp_path, capfd):
    module, x = Network(), torch.randn(1, 3, 4, 4)
    source = as_form(form, module, x, tmp_path)
    capfd.readouterr()
    function = check(module.eval(), x, source=source)
    assert capfd.readouterr() == ("", "")
    assert [*function.inputs, *function.outputs] == ["image", "scores", "map"]
    assert {"blocks.0.0", "blocks.0.2", "Add", "head"} <= set(map(layer_name, function.walk()))


@pytest.mark.parametrize("form", ["module", "script", "program", "file"])
def test_buffers_are_states_and_views_are_written_through(form, tmp_path):
    module, x = Running(), torch.randn(1, 4)
    function = check(module, x, source=as_form(form, module, x, tmp_path), runs=3)
    assert sorted(function.argument_names) == ["mean", "mean/started", "total", "x"]


def test_reset_restores_a_buffer_and_the_module_is_left_as_it_was():
    module = nn.Sequential(Running(), nn.BatchNorm1d(4), nn.Dropout().eval())
    before, seed = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    model, feed = npu_mlir.compile(module, inputs={"x": (1, 4)}), {"x": np.ones((1, 4), "f4")}
    assert [part.training for part in module] == [True, True, False]
    assert all(torch.equal(value, before[key]) for key, value in module.state_dict().items())
    assert seed.equal(torch.get_rng_state())
    first, second = (model.run(feed)["output"].copy() for _ in range(2))
    model.reset()
    expected = [module.eval()(torch.ones(1, 4)).detach() for _ in range(2)]
    np.testing.assert_allclose([first, second], expected, 1e-5)
    assert np.array_equal(model.run(feed)["output"], first)


def test_other_ways_to_keep_a_state():
    def forward(self, x):
        self.rebound.data = self.rebound.data * 0.5 + x
        self.ring[self.position] = x[0]
        self.position.copy_(1 - self.position)
        self.pair = self.cell(x, self.pair)
        self.dense.weight.data *= self.dense.weight != self.dense.weight.new_zeros(())
        self.unread = x
        return self.rebound + 1, self.ring + 1, self.dense(self.pair[0])

    tensors = {"rebound": torch.ones(1, 4), "ring": torch.zeros(2, 4), "position": torch.tensor(0)}
    layers = {"cell": nn.LSTMCell(4, 3), "dense": nn.Linear(3, 2)}
    module = module_of(forward, pair=(torch.zeros(1, 3),) * 2, unread=None, **tensors, **layers)
    function = check(module, torch.randn(1, 4), runs=3)
    states = {function.argument_names[index] for index in function.states}
    assert states == {*tensors, "rebound/started", "pair[0]", "pair[1]"}


def test_python_may_read_constants_and_compute_with_an_item():
    def forward(self, x):
        x[x < 0] = 0.25
        scaled = x / (int(self.gain * 2) + x.max().item()) if self.gain > 0 else x
        return scaled, torch.cond(x.sum() > 3, lambda x: x * 2, lambda x: -x, (x,))

    check(module_of(forward, gain=torch.tensor(2.0)), torch.tensor([1.0, -2, 3]), runs=3)


def counting(self, x):
    self.calls += 1
    return x * self.calls


def lazy(self, x):
    self.last = x if self.last is None else self.last + x
    return self.last


def growing(self, x):
    self.cache = torch.cat([self.cache, x])
    return self.cache.sum()


def reading_a_state(self, x):
    return x * int(self.count.add_(1))


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (
            lambda _, x: x if x.sum() > 0 else -x,
            r"test_torch.py:\d+: a branch on data.*torch.where",
        ),
        (lambda _, x: x if x.sum().item() > 0 else -x, "a branch on data"),
        (lambda _, x: x if torch.tensor(x.sum().item()) > 0 else -x, "a branch on data"),
        (lambda _, x: x * float(x.sum()), "becomes a Python number"),
        (lambda _, x: torch.from_numpy(np.sin(x.numpy())), "becomes an array"),
        (lambda _, x: x + torch.rand(2), "rand draws random numbers"),
        (reading_a_state, "becomes a Python number"),
        (counting, "changes calls from 1 to 2.*register_buffer"),
        (lazy, r"changes last from None to float32\[2\]"),
        (growing, r"changes cache from float32\[2\] to float32\[4\]"),
    ],
)
def test_what_a_graph_would_freeze_is_refused(forward, message, capfd):
    module = module_of(forward, calls=0, last=None, cache=torch.zeros(0), count=torch.zeros(()))
    with pytest.raises(CompileError, match=message):
        import_model(module, {"x": (2,)})
    assert capfd.readouterr() == ("", "")


def test_an_example_that_python_reads_is_a_constant(caplog):
    x = np.float32([1, 2])
    scaled = npu_mlir.compile(module_of(lambda _, x, gain: x * gain), example_inputs=[x, 2.0])
    assert scaled.run({"x": x, "gain": 3})["output"].tolist() == [3, 6]
    module = module_of(lambda _, x, flip, n: sum([-x if flip else x] * n))
    model = npu_mlir.compile(module, example_inputs=[x, True, 3])
    assert model.run({"x": x})["output"].tolist() == [-3, -6]
    assert "compiled for flip=True, n=3" in caplog.text


def test_stock_attention_layers():
    def forward(self, x, mask):
        memory = self.encoder(x, mask)
        return self.decoder(x, memory), *self.attention(self.norm(x), x, x)

    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    module = module_of(
        forward,
        encoder=nn.TransformerEncoder(layer, 1),
        decoder=nn.TransformerDecoderLayer(8, 2, 16, batch_first=True, norm_first=True),
        attention=nn.MultiheadAttention(8, 2),
        norm=nn.RMSNorm(8),
    )
    blind_at_first = torch.full((4, 4), -torch.inf).triu() + torch.randn(4, 4)
    check(module.eval(), torch.randn(1, 4, 8), blind_at_first)


@pytest.mark.parametrize("is_stock", [True, False])
def test_attention_with_a_padding_mask_is_quantized(is_stock):
    def forward(self, x, padding):
        if is_stock:
            return self.layer(x, torch.ones(6, 6).triu(1).bool(), padding)
        mask = padding[:, None].float() * torch.finfo(torch.float32).min
        return functional.scaled_dot_product_attention(x, x, self.layer.norm1(x), mask) * 2

    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    module = module_of(forward, layer=layer).eval()
    x, padding = torch.randn(12, 6, 8), torch.arange(6) >= torch.randint(1, 7, (12, 1))
    padding[::3] = padding[::3].flip(1)  # the first queries then see nothing
    data = {"x": x, "padding": padding}
    model = npu_mlir.compile(module, example_inputs=[x[:1], padding[:1]], calibration=data)
    feeds = ({name: stack[i : i + 1] for name, stack in data.items()} for i in range(12))
    actual = np.concatenate([model.run(feed)["output"] for feed in feeds])
    assert not model.raised
    np.testing.assert_allclose(actual, module(x, padding).detach(), atol=0.2)


def test_reductions_over_all_axes():
    def forward(_, x):
        kept = x.argmax, x.argmin, x.amax, x.amin, x.norm, x.var, x.std
        return [
            *(reduce(keepdim=keepdim) for reduce in kept for keepdim in (True, False)),
            *(reduce(None, keepdim=True) for reduce in (x.mean, x.sum, (x > 0).any, (x > 0).all)),
            x.sum(dim=[]),
            torch.linalg.vector_norm(x, 1, keepdim=True),
        ]

    check(module_of(forward), torch.randn(2, 3, 4))


def test_operators_that_are_restated():
    def forward(_, x, mask):
        attend = functional.scaled_dot_product_attention
        return [
            attend(x[0], x[0], x[0], mask),
            attend(x, x[:, :1], x[:, :1], is_causal=True, scale=0.3, enable_gqa=True),
            functional.avg_pool2d(x, 3, 2, 1, ceil_mode=True, divisor_override=2),
            functional.batch_norm(x, None, None, training=True),
            functional.logsigmoid(x * 100),
            torch.logaddexp(x * 100, x),
            torch.fft.rfft(x).abs(),
            x.squeeze((1, 2)),
            (x * 3e38).isneginf(),
            (x * 1e-9).log1p().expm1() * 1e9,
        ]

    check(module_of(forward), torch.randn(1, 2, 4, 6), torch.ones(4, 4).tril(-1).bool())


@pytest.mark.parametrize(
    ("kind", "options", "loops"),
    [
        ("LSTM", {"num_layers": 2, "bidirectional": True, "batch_first": True}, 4),
        ("GRU", {"bias": False}, 1),
        ("RNN", {"nonlinearity": "relu"}, 1),
    ],
)
def test_recurrent_layers_stay_rolled(kind, options, loops):
    function = check(getattr(nn, kind)(3, 4, **options), torch.randn(5, 5, 3))
    assert sum(isinstance(op, tf.For) for op in function.walk()) == loops
    assert list(function.outputs)[:2] == ["output0", "output1"]


@pytest.mark.parametrize("is_converted", [False, True])
def test_eager_quantization_keeps_its_scales(is_converted):
    module, x = trained_for_int8(), torch.randn(1, 3, 8, 8) * 2
    step = module.head[3].activation_post_process.scale.item()
    module = torch.ao.quantization.convert(module) if is_converted else module
    model = npu_mlir.compile(module, example_inputs=x)
    assert [layer.precision for layer in model.layers if layer.macs] == ["int8"] * 3
    expected = module.apply(torch.ao.quantization.disable_observer)(x).detach()
    np.testing.assert_allclose(model.run({"x": x.numpy()})["output"], expected, atol=1.01 * step)


def test_fake_quantization_without_a_scale_is_refused():
    module = nn.Sequential(torch.ao.quantization.FakeQuantize())
    with pytest.raises(CompileError, match="layer '0': has no scale yet"):
        import_model(module, {"x": (2,)})


def test_the_operators_of_pt2e_keep_their_ranges():
    import torch.ao.quantization.fx._decomposed

    def forward(self, x):
        ops, grid = torch.ops.quantized_decomposed, (0.1, 3, -8, 7, torch.int8)
        channels = self.scales, torch.tensor([0, 1]), 0, -127, 127, torch.int8
        return (
            ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *grid), *grid),
            ops.dequantize_per_channel(ops.quantize_per_channel(x, *channels), *channels),
            torch.fake_quantize_per_tensor_affine(x, 1e-4, 20000, 0, 65535),
        )

    check(module_of(forward, scales=torch.tensor([0.01, 0.1])), torch.randn(2, 6) * 3)


def test_inputs_go_by_name_and_may_be_nested():
    def forward(_, left, scale=2, right=None):
        return left * scale - right[1]

    examples = {"right": (torch.ones(1), torch.ones(1)), "left": np.ones(1)}
    model = npu_mlir.compile(module_of(forward), example_inputs=examples)
    assert model.run({"left": np.float32([5]), "right[1]": np.float32([3])}) == {"output": 7}


def test_a_layer_name_cuts_the_model():
    module = nn.Sequential(nn.utils.weight_norm(nn.Conv1d(2, 3, 3)), nn.ReLU())
    x = torch.randn(1, 2, 8)
    actual = npu_mlir.compile(module, example_inputs=x, outputs=["0"]).run({"input": x.numpy()})
    np.testing.assert_allclose(actual["0"], module[0](x).detach(), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give them with inputs"),
        ({"example_inputs": np.ones((1, 5, 4, 4))}, r"image=\[1, 5, 4, 4\].*channels"),
        ({"example_inputs": ["cat"]}, "image is a str"),
        ({"example_inputs": np.ones(2), "inputs": {"image": (3,)}}, r"its example is \[2\]"),
    ],
)
def test_bad_examples_are_refused(options, message):
    with pytest.raises(CompileError, match=message):
        import_model(Network(), **options)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    module, batch = nn.Sequential(nn.Linear(4, 2), nn.Flatten(0)), {0: torch.export.Dim.DYNAMIC}
    program = torch.export.export(module, (torch.ones(2, 4),), dynamic_shapes=[batch])
    torch.export.save(program, path := tmp_path_factory.mktemp("saved") / "m.pt2")
    return program, path


def test_only_dynamic_lengths_can_be_set(saved):
    for source in saved:
        function = Function.main(import_model(source, {"input": (3, 4)}))
        assert function.outputs["output"].type.get_shape() == (6,)
        with pytest.raises(CompileError, match=r"exported for \['\?', 4\]"):
            import_model(source, {"input": (2, 5)})


def test_the_command_compiles_a_file(saved, tmp_path):
    assert npuc.main(["compile", str(saved[1]), "-o", str(tmp_path / "m.npum")]) == 0
    actual = npu_mlir.load(tmp_path / "m.npum").run({"input": np.ones((2, 4), "f4")})["output"]
    np.testing.assert_allclose(actual, saved[0].module()(torch.ones(2, 4)).detach(), atol=1e-5)


def edited(path, folder, old, new):
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(folder / "m.pt2", "w") as target:
        for name in source.namelist():
            content = b"no pickle" if name.endswith(".pt") else source.read(name)
            target.writestr(name, content.replace(old.encode(), new.encode()))
    return folder / "m.pt2"


def test_expressions_and_pickles_in_a_file_are_not_evaluated(saved, tmp_path):
    code = json.dumps(f"open({str(tmp_path / 'marker')!r}, 'w') and ")[1:-1]
    path = edited(saved[1], tmp_path, "Symbol(", f"{code}Symbol(")
    assert b"marker" in path.read_bytes()
    assert list(Function.main(import_model(path)).inputs) == ["input"]
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"use_pickle": false', '"use_pickle": true', "is a pickle"),
        ("torch.ops.aten.linear.default", "torch.load", "not an operator that a file may call"),
        ("aten.linear", "aten.save", "not an operator that a file may call"),
        ("aten.linear", "aten.from_file", "not an operator that a file may call"),
        ('"input_specs"', '"specs"', "damaged"),
    ],
)
def test_a_file_holds_only_tensors_and_their_operators(saved, tmp_path, old, new, message):
    with pytest.raises(CompileError, match=rf"m\.pt2: .*{message}"):
        import_model(edited(saved[1], tmp_path, old, new))


def test_torchscript_files_are_not_opened(tmp_path):
    torch.jit.script(Network()).save(tmp_path / "model.pt")
    with pytest.raises(CompileError, match=r"model\.pt: .*runs code.*torch\.export\.save"):
        import_model(tmp_path / "model.pt")
