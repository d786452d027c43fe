"""The files that AMCT and ATC take."""

import pytest

from npu_mlir import CompileError
from npu_mlir.compat.amct.config import QuantConfig
from npu_mlir.compat.amct.simple_config import expand, read_simple_config
from npu_mlir.compat.ge.side_files import read_compression, read_fusion_switches, read_names
from npu_mlir.data.record_file import read_record

COMPRESSION = """# 压缩
enable_first_layer_quantization : true
calibration:
{
    input_data_dir: C:\\data\\a.bin,b.bin
    input_shape: a:1,3;b:2
    infer_soc: Ascend310P3
}
"""


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (path := tmp_path / "side.cfg").write_bytes(text.encode(encoding))
        return path

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_files_as_windows_saves_them(file, encoding):
    config = read_compression(file(COMPRESSION.replace("\n", "\r\n"), encoding))
    assert config.first_layer
    assert config.calibration["input_data_dir"] == "C:\\data\\a.bin,b.bin"
    assert config.calibration["input_shape"] == "a:1,3;b:2"
    assert read_names(file("# 层\r\na;b\r\nc\r\n", encoding)) == ["a", "b", "c"]
    switches = "# 融合\r\nTbeEltwiseFusionPass:off\r\n"
    assert read_fusion_switches(file(switches, encoding)) == ["fuse-activations"]


def test_a_named_pass_overrides_all(file):
    text = '{"Switch": {"UBFusion": {"ALL": "off", "TbeEltwiseFusionPass": "on"}}}'
    assert read_fusion_switches(file(text)) == ["fuse-residuals"]


def test_an_unknown_key_gets_a_suggestion(file, caplog):
    assert not read_compression(file("enable_first_layer_quantisation:true")).first_layer
    assert "did you mean 'enable_first_layer_quantization'" in caplog.text


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_compression, "enable_first_layer_quantization:1", ":1: .* write true or false"),
        (read_compression, "enable_first_layer_quantization\uff1atrue", "no plain colon"),
        (read_compression, "calibration:\n{\ninfer_soc: x\n}", "has no input_data_dir"),
        (read_compression, "calibration:\n{", "never ends"),
        (read_fusion_switches, "APass:maybe", "write on or off"),
        (read_fusion_switches, '{"Switch": {"UBFusion": {"ALL": "off",}}}', "not JSON"),
        (read_fusion_switches, '{"Switch": {"ALL": "off"}}', "groups of passes"),
        (QuantConfig.read, '{"batch_num": "2"}', "batch_num cannot be '2'"),
        (QuantConfig.read, '{"a": {"weight_quant_params": {"num_bits": 4}}}', "num_bits 4"),
        (QuantConfig.read, '{"a": {"activation_quant_params": {"search_step": 0}}}', "search"),
        (read_simple_config, "prune_config { filter_pruner {} }", "for retraining"),
    ],
)
def test_a_bad_file_is_explained(file, read, text, message):
    with pytest.raises(CompileError, match=message):
        read(file(text))


def test_published_files_load(corpus):
    def read_simple(path):
        return QuantConfig.of(expand(read_simple_config(path), {"conv": "Conv2D"}), str(path))

    readers = {
        "amct/record_*": read_record,
        "amct/config_*": QuantConfig.read,
        "amct/ptq_*": read_simple,
        "atc/compression_*": read_compression,
        "atc/fusion_*": read_fusion_switches,
        "atc/keep_dtype_*": read_names,
    }
    for pattern, read in readers.items():
        assert [read(path) for path in (corpus / "configs").glob(pattern)], pattern
    for path in (corpus / "configs").glob("amct/retrain_*"):
        with pytest.raises(CompileError, match="for retraining"):
            read_simple(path)
