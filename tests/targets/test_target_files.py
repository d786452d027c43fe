import dataclasses
from pathlib import Path

import numpy as np
import pytest
from npu_support import TINY, compiled, conv_chain, model_of

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.cli.npuc import main
from npu_mlir.reports.estimate import estimate
from npu_mlir.targets import builtin_targets, load_target, tables
from npu_mlir.testing.published import CV181X_MS, PUBLISHED

MANUAL = Path(__file__).parents[2] / "docs/targets.md"


@pytest.mark.parametrize(
    ("spelling", "name", "cores"),
    [
        ("Ascend310P3", "ascend310p", 8),
        ("ascend310p1", "ascend310p", 10),
        ("Ascend910B", "ascend910", 30),
        ("ascend910b", "ascend910b", 24),
        ("Ascend910B4-1", "ascend910b", 20),
        ("Ascend910_9372", "ascend910_93", 20),
        ("BAYES", "bayes", 2),
        ("leo-npu64", "leo", 1),
    ],
)
def test_a_vendor_spelling_finds_its_chip(spelling, name, cores):
    target = load_target(spelling)
    assert (target.name, target.npu.cores) == (name, cores)
    assert load_target(target.source) == target


def test_a_spelling_that_could_be_two_chips_is_refused():
    with pytest.raises(CompileError, match=r"ascend910b \(Atlas A2\) or Ascend910B \(.*first gen"):
        load_target("ASCEND910B")


def test_every_name_and_variant_loads():
    targets = [load_target(name) for name in builtin_targets()]
    for target in targets:
        assert {load_target(n).name for n in (*target.aliases, *target.variants)} <= {target.name}


def test_features_follow_the_vendor_table():
    def having(feature):
        return {name for name in builtin_targets() if feature in load_target(name).features}

    assert having("first_layer_quantization") == {"ascend310p", "ascend310b"}
    assert having("sparsity") == {"ascend310b", "ascend910b", "ascend910_93"}


def test_only_targets_with_published_latencies_are_fitted_and_in_two_figures_at_most():
    for name in builtin_targets():
        fitted = list(load_target(name).origins.values()).count("fitted")
        rows = sum(case.is_fitted for case in PUBLISHED if case.target == name)
        assert fitted <= min(2, len(CV181X_MS) if name == "cv181x" else rows)


def test_a_version_1_file_still_reads_the_same():
    target = load_target(TINY)
    assert (target.name, target.npu.cores, target.npu.main_rate) == ("tiny", 3, 4.5)
    assert (target.origins["cores"], target.origins["local_bytes"]) == ("published", "assumed")
    assert target.limits[0].rule == "kernel side must be at most 4"


def test_a_file_may_change_a_built_in_target_and_travels_with_the_model(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(
        b'\xef\xbb\xbfname = "mine"\r\nbase = "Ascend310B1"\r\n[assumed]\r\ncores = 2\r\n'
    )
    target, base = load_target(path), load_target("ascend310b")
    assert target.npu == dataclasses.replace(base.npu, cores=2)
    assert (target.origins["cores"], target.features) == ("assumed", base.features)
    assert base.is_calibrated
    assert not target.is_calibrated
    graph, samples = conv_chain()
    npu_mlir.compile(graph, path).save(tmp_path / "m.npum")
    path.unlink()
    model = npu_mlir.load(tmp_path / "m.npum")
    assert model.target == "mine"
    ours, reference = (model.run(samples[0], engine)["y"] for engine in ("native", "reference"))
    np.testing.assert_allclose(ours, reference, atol=0.02)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "too new"),
        ("cores = 3", "coers = 3", "unknown key 'coers'; did you mean 'cores'"),
        ("cores = 3", "cores = 2.5", "cores is 2.5; make it a whole number"),
        ("cores = 3", "cores = 0", "cores is 0; make it above 0"),
        ("cores = 3", "cores = 3\ncopy_rate = 1", "copy_rate is published and assumed"),
        ("main_rate = 4.5", "main_rate = nan", "main_rate is nan"),
        ("main_rate = 4.5", "main_rate = 4,5", "not a target file.*line"),
        ("main_rate = 4.5", "", "main_rate is missing"),
        ("alignment = 8", "cores = 2", "cores needs an origin"),
        ("alignment = 8", 'base = "ascend31"', "unknown base 'ascend31'"),
        ("local_bytes = 1024", "", "shared_bytes needs local buffers"),
        ('"sparsity"', '"sparse"', "did you mean 'sparsity'"),
        ('"kernel side"', '"kernel size"', "did you mean 'kernel side'"),
        ('["softmax"]', '["softmx"]', "did you mean 'softmax'"),
        ('["softmax"]', '"softmax"', "make it a list"),
        (", most = 4", "", "limit on conv, depthwise is incomplete"),
    ],
)
def test_a_wrong_file_gets_a_message(tmp_path, old, new, message):
    (path := tmp_path / "bad.toml").write_text(Path(TINY).read_text().replace(old, new))
    with pytest.raises(CompileError, match=rf"bad\.toml: .*{message}"):
        load_target(path)


def test_one_limit_gives_the_decision_the_message_and_the_listing(caplog, capsys):
    rule = "kernel side must be at most 7"
    graph, samples = conv_chain(channels=(2, 2), kernel=9)
    module = compiled(graph, "bernoulli2", calibration=samples)
    (layer,) = (layer for layer in estimate(module).layers if layer.macs)
    assert (layer.engine, layer.fallback) == ("host", f"{rule}, but is 9")
    assert f"host CPU of bernoulli2 runs 'conv0' (npu.conv): {rule}, but is 9" in caplog.text
    with pytest.raises(CompileError, match=f"cannot run 'conv0' .*{rule}, but is 9"):
        compiled(graph, "bernoulli2", calibration=samples, cpu_fallback=False)
    assert main(["targets", "X3"]) == 0
    assert rule in capsys.readouterr().out


def test_casts_of_the_inputs_and_outputs_are_no_fallbacks():
    graph, samples = conv_chain()
    module = compiled(graph, "bernoulli2", calibration=samples, cpu_fallback=False)
    assert [layer.engine for layer in estimate(module).layers][:3] == ["host", "matrix", "matrix"]


@pytest.mark.parametrize(("target", "precision"), [("leo", "fp16"), ("bayes", "fp32")])
def test_a_float_model_takes_the_float_type_of_its_target(target, precision):
    model = npu_mlir.compile(conv_chain()[0], target)
    assert {layer.precision for layer in model.layers if layer.macs} == {precision}


def test_ascend_rounds_half_to_even_after_a_float_multiplier():
    def halved(target):
        module = npu_mlir.api.import_model(Path(__file__).with_name("halving.mlir"))
        model = model_of(compiled(module, target))
        feed = {"input0": np.array([1, 3, 5, -1, -3, -5], np.int8).reshape(1, 1, 6, 1)}
        return [model.run(feed, e)["output0"].ravel().tolist() for e in ("native", "reference")]

    assert halved("ascend310b") == [[0, 2, 2, 0, -2, -2]] * 2
    assert halved("portable")[0][:3] == [1, 2, 3]


def test_npuc_lists_every_target(capsys):
    assert main(["targets"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[2:]] == [
        *builtin_targets()
    ]


def test_the_manual_is_current():
    page = MANUAL.read_text()
    assert page == tables.refreshed(page), "run make docs"
    assert "| bayes | Horizon J5 | estimated, uncalibrated |" in page
