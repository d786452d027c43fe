"""A small file of each kind of configuration, with its reader."""

from pathlib import Path

from npu_mlir.compat.amct.config import QuantConfig
from npu_mlir.compat.amct.simple_config import read_simple_config
from npu_mlir.compat.ge.side_files import read_compression, read_fusion_switches
from npu_mlir.compat.gxnpuc.config import read_config as read_yaml
from npu_mlir.data.record_file import read_record
from npu_mlir.passes.camera.config import read_config as read_aipp
from npu_mlir.passes.quantize.calibration_table import read_table
from npu_mlir.targets import load_target

TESTS = Path(__file__).parents[1]
CONFIGS = {
    "aipp.cfg": (
        read_aipp,
        "aipp_op {\n aipp_mode: static\n input_format: YUV420SP_U8\n src_image_size_w: 16\n"
        " src_image_size_h: 12\n csc_switch: true\n matrix_r0c0: 298\n var_reci_chn_0: 0.5\n}\n",
    ),
    "record.txt": (
        read_record,
        'record {\n key: "conv"\n value {\n  scale_d: 0.1\n  offset_d: -3\n  scale_w: 0.02\n'
        "  offset_w: 0\n }\n}\n",
    ),
    "ranges.txt": (read_table, '# npu-mlir calibration table, version 1\n"x" -1 2.5\ny 0 6 0 7\n'),
    "chip.toml": (load_target, (TESTS / "targets/tiny_npu.toml").read_text()),
    "config.yaml": (read_yaml, (TESTS.parent / "examples/voice_activity/config.yaml").read_text()),
    "compression.cfg": (
        read_compression,
        "enable_first_layer_quantization:true\ncalibration:\n{\n input_data_dir: data/x.bin\n"
        " input_shape: x:1,3,8,8\n config_file: simple.cfg\n infer_soc: Ascend310B1\n}\n",
    ),
    "simple.cfg": (
        read_simple_config,
        'batch_num: 2\nactivation_offset: true\nskip_layers: "head"\ncommon_config {\n'
        " ifmr_quantize {\n  search_step: 0.02\n  max_percentile: 0.999\n }\n}\n",
    ),
    "amct.json": (
        QuantConfig.read,
        '{\n "batch_num": 2,\n "conv": {\n  "quant_enable": true,\n  "activation_quant_params": {\n'
        '   "num_bits": 8,\n   "search_range": [0.8, 1.2],\n   "search_step": 0.02\n  }\n }\n}\n',
    ),
    "fusion.cfg": (
        read_fusion_switches,
        '{\n "Switch": {\n  "GraphFusion": {"ALL": "off"},\n  "UBFusion": {"ALL": "on"}\n }\n}\n',
    ),
}
