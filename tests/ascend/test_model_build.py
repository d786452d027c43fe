"""The model build calls, and `npuc atc`."""

import numpy as np
import pytest
from ascend_support import noise, run_onnx, write_onnx
from support import sqnr

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.cli.npuc import main
from npu_mlir.compat import ge
from npu_mlir.compat.ge import ir_option as option

SHAPE = {option.INPUT_SHAPE: "x:1, 3, 8, 8"}
FEED = {"x": noise(1, 3, 8, 8)}
AIPP = "aipp_op { aipp_mode: static input_format: RGB888_U8 " + " ".join(
    f"mean_chn_{i}: 128 var_reci_chn_{i}: 0.02" for i in range(3)
)
CALIBRATION = """calibration:
{
    input_data_dir: .\\calibration.bin
    input_shape: x:4,3,8,8
    infer_soc: Ascend310P3
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_onnx(tmp_path / "net.onnx")
    noise(8, 3, 8, 8).tofile("calibration.bin")
    yield tmp_path
    ge.aclgrphBuildFinalize()


def build(options=None, soc="Ascend310B1", source="net.onnx"):
    assert ge.aclgrphBuildInitialize({option.SOC_VERSION: soc}) == ge.GRAPH_SUCCESS
    buffer = ge.ModelBufferData()
    assert ge.aclgrphBuildModel(source, SHAPE | (options or {}), buffer) == ge.GRAPH_SUCCESS
    return buffer.model


def atc(*flags):
    common = ["--model=net.onnx", "--framework=5", "--output=net", "--soc_version=Ascend310P3"]
    return main(["atc", *common, *flags])


def test_the_model_build_page(caplog):
    global_options = {option.SOC_VERSION: "Ascend310"}
    assert ge.aclgrphBuildInitialize(global_options) == ge.GRAPH_SUCCESS
    rams = []
    for name, options in (("plain", {}), ("sample", {option.EXEC_DISABLE_REUSED_MEMORY: "1"})):
        model = ge.ModelBufferData()
        assert ge.aclgrphBuildModel("net.onnx", SHAPE | options, model) == ge.GRAPH_SUCCESS
        assert model.length == len(model.data) > 0
        assert ge.aclgrphSaveModel(name, model) == ge.GRAPH_SUCCESS
        saved = npu_mlir.load(f"{name}.om")
        assert sqnr(run_onnx("net.onnx", FEED)[0], saved.run(FEED)["y"]) > 50
        rams.append(saved.memory.ram)
    ge.aclgrphBuildFinalize()
    assert rams[0] < rams[1]
    assert "Ascend's runtime won't" in caplog.text
    assert ge.aclgrphBuildModel("net.onnx", SHAPE, model) == ge.GRAPH_FAILED


def test_the_compression_page_on_the_first_layer(folder):
    (folder / "aipp.cfg").write_text(AIPP + "}")
    frame = np.random.default_rng(0).integers(0, 256, (1, 8, 8, 3), np.uint8)
    expected = run_onnx("net.onnx", {"x": (frame.transpose(0, 3, 1, 2) - np.float32(128)) * 0.02})
    kernels = {}
    for switch in ("false", "true"):
        (folder / "c.cfg").write_text(f"enable_first_layer_quantization:{switch}\n{CALIBRATION}")
        options = {
            option.COMPRESSION_OPTIMIZE_CONF: "c.cfg",
            option.ENABLE_SMALL_CHANNEL: "1",
            option.INSERT_OP_FILE: "aipp.cfg",
        }
        model = build(options)
        assert {layer.precision for layer in model.layers[2:] if layer.macs} == {"int8"}
        assert sqnr(expected[0], model.run({"x": frame.reshape(model.inputs["x"].shape)})["y"]) > 25
        kernels[switch] = len(model.layers)
    assert kernels["true"] < kernels["false"]


def test_the_compression_page_on_sparsity(folder):
    source = write_onnx(folder / "sparse.onnx", is_sparse=True)
    (folder / "c.cfg").write_text(CALIBRATION)
    dense, sparse = (
        build({option.SPARSITY: value, option.COMPRESSION_OPTIMIZE_CONF: "c.cfg"}, source=source)
        for value in "01"
    )
    assert sparse.memory.weights < dense.memory.weights
    np.testing.assert_array_equal(sparse.run(FEED)["y"], dense.run(FEED)["y"])


@pytest.mark.parametrize(
    ("soc", "first_layer", "sparsity"),
    [
        ("Ascend950PR_9589", False, False),
        ("Ascend910_9381", False, True),
        ("Ascend910B3", False, True),
        ("Ascend310B4", True, True),
        ("Ascend310P3", True, False),
        ("Ascend910B", False, False),
    ],
)
def test_each_product_has_its_own_features(folder, soc, first_layer, sparsity):
    (folder / "c.cfg").write_text("enable_first_layer_quantization:true")
    for options, works in (
        ({option.COMPRESSION_OPTIMIZE_CONF: "c.cfg"}, first_layer),
        ({option.SPARSITY: "1"}, sparsity),
    ):
        status = ge.aclgrphBuildInitialize({option.SOC_VERSION: soc, **options})
        assert status == (ge.GRAPH_SUCCESS if works else ge.GRAPH_PARAM_INVALID)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({option.SOC_VERSION: ""}, "SOC_VERSION) is required"),
        ({option.SOC_VERSION: "leo"}, "soc_version cannot be 'leo'"),
        ({option.SPARSITY: "1", option.ENABLE_COMPRESS_WEIGHT: "true"}, "cannot be used together"),
        ({option.SPARSITY: "1", option.COMPRESS_WEIGHT_CONF: "a"}, "cannot be used together"),
        ({option.SPARSITY: "yes"}, "sparsity cannot be 'yes'"),
        ({option.FUSION_SWITCH_FILE: "absent.cfg"}, "absent.cfg"),
    ],
)
def test_bad_options_give_a_status_and_a_reason(options, message, caplog):
    status = ge.aclgrphBuildInitialize({option.SOC_VERSION: "Ascend310B1"} | options)
    assert status == ge.GRAPH_PARAM_INVALID
    assert message in caplog.text


def test_unknown_and_idle_options_are_reported(caplog):
    build({"ge.enableSmallChanel": "1", option.BUFFER_OPTIMIZE: "l1_optimize"})
    assert "did you mean 'ge.enableSmallChannel'" in caplog.text
    assert "buffer_optimize has no effect here" in caplog.text


def test_the_ends_and_their_types():
    model = build(
        {
            option.OUT_NODES: "dense:0;relu:0",
            option.OUTPUT_TYPE: "dense:0:FP16;relu:0:UINT8",
            option.INPUT_FP16_NODES: "x",
        }
    )
    assert model.inputs["x"].dtype == np.float16
    assert {n: y.dtype.name for n, y in model.run(FEED).items()} == {"y": "float16", "r1": "uint8"}


def test_precision_modes_and_keep_dtype(folder):
    def precisions(options):
        return [layer.precision for layer in build(options).layers if layer.macs]

    (folder / "keep.cfg").write_bytes("second\r\n".encode("utf-16"))
    assert precisions({}) == ["fp16"] * 3
    assert precisions({option.PRECISION_MODE: "must_keep_origin_dtype"}) == ["fp32"] * 3
    assert precisions({option.KEEP_DTYPE: "keep.cfg"}) == ["fp16", "fp32", "fp16"]


def test_weight_compression_and_its_list(folder):
    (folder / "list.cfg").write_text("first;absent")
    every, one, none = (
        build(options).memory.weights
        for options in (
            {option.ENABLE_COMPRESS_WEIGHT: "true"},
            {option.COMPRESS_WEIGHT_CONF: "list.cfg"},
            {},
        )
    )
    assert every < one < none


def test_fusion_switches(folder):
    (folder / "off.cfg").write_text('{"Switch": {"UBFusion": {"ALL": "off"}}}')
    fused, apart = build(), build({option.FUSION_SWITCH_FILE: "off.cfg"})
    assert "relu" in {layer.name for layer in apart.layers} - {x.name for x in fused.layers}
    assert sqnr(fused.run(FEED)["y"], apart.run(FEED)["y"]) > 50


@pytest.mark.parametrize(
    ("shape", "flag", "shapes"),
    [
        ("-1,3,8,8", "--dynamic_batch_size=1,4,2", [(4, 3, 8, 8), (2, 3, 8, 8), (1, 3, 8, 8)]),
        ("1,3,-1,-1", "--dynamic_image_size=4,6;12,8", [(1, 3, 12, 8), (1, 3, 4, 6)]),
        ("-1,3,8,-1", "--dynamic_dims=1,4;2,5", [(2, 3, 8, 5), (1, 3, 8, 4)]),
    ],
)
def test_dynamic_sizes_have_a_plan_each_over_shared_weights(folder, shape, flag, shapes):
    assert atc(f"--input_shape=x:{shape}", flag) == 0
    model = npu_mlir.load("net.om")
    assert [plan.inputs["x"].shape for plan in model.plans] == shapes
    for feed in ({"x": noise(*shape)} for shape in shapes):
        for engine in ("native", "reference"):
            assert sqnr(run_onnx("net.onnx", feed)[0], model.run(feed, engine)["y"]) > 50
    weights = np.float16(noise(16, 16, 3, 3) / 8).transpose(0, 2, 3, 1).tobytes()
    assert (folder / "net.om").read_bytes().count(weights) == 1
    with pytest.raises(CompileError, match=r"no plan for 'x' of \[3, 3, 8, 8\]"):
        model.run({"x": noise(3, 3, 8, 8)})
    np.save("x.npy", noise(7, *shapes[-1]))
    assert main(["run", "net.om", "x.npy", "-o", "y.npz"]) == 0
    assert np.load("y.npz")["y"].shape == (7, 1, 10)


def test_an_estimate_says_which_plan_it_is_for(folder, caplog):
    assert atc("--input_shape=x:-1,3,8,8", "--dynamic_batch_size=1,2") == 0
    assert npu_mlir.perf("net.om").frames == 2
    assert "the first of 2 plans, that for [2, 3, 8, 8]" in caplog.text


def test_atc_passes_over_a_flag_that_it_lacks(capsys):
    assert atc("--input_shape", "x:1,3,8,8", "--input_shap", "x", "--log=error") == 0
    output = capsys.readouterr()
    assert "did you mean '--input_shape'" in output.err
    assert "Ascend's runtime won't" in output.err
    assert "ATC run success" in output.out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--framework=0", "Caffe models are not supported"),
        ("--framework=3", "give --framework=5"),
        ("--input_shape=x:-1,3,8,8", "has a -1"),
        ("--input_shape=x:1~4,3,8,8", "has a range"),
        ("--input_shape=x:1,3,8,8 --dynamic_batch_size=1,2", "nothing to vary"),
        ("--input_shape=x:-1,3,8,8 --dynamic_batch_size=2", "give 2 to 100"),
        ("--dynamic_batch_size=1,2 --dynamic_image_size=1,1;2,2", "cannot be used together"),
        ("--input_shape=x:1,3,8,8 --output_type=dense:0:FP16", "not in out_nodes"),
        ("--input_shape=x:1, 3,8,8", "belongs to no flag"),
        ("--sparsity=1", "not supported on Ascend310P3"),
    ],
)
def test_atc_refuses(folder, capsys, flags, message):
    assert atc(*flags.split()) == 1
    assert message in capsys.readouterr().err
    assert not (folder / "net.om").exists()
