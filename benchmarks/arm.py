"""The instructions of one run on a Cortex-M, under QEMU. Needs what examples/firmware does."""

import runpy
from pathlib import Path

import numpy as np
from tables import command_line, print_header, print_row

import npu_mlir

FIRMWARE = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "firmware" / "run.py"))
MODELS = {
    "keyword DS-CNN": "mlperf_kws_dscnn/kws_ref_model.tflite",
    "ResNet-8": "mlperf_resnet8/pretrainedResnet_quant.tflite",
}


def instructions(path, target):
    model = npu_mlir.compile(path, target)
    ((name, end),) = model.inputs.items()
    sample = np.random.default_rng(0).integers(-128, 128, end.shape, np.int8)
    (output,), count = FIRMWARE["run_firmware"](model, sample[None])
    np.testing.assert_array_equal(output, *model.run({name: sample}).values())
    return f"{count / 1e6:.2f} M"


def main():
    corpus, rows = command_line(__doc__, MODELS)
    print_header("Model", "Cortex-M4", "Cortex-M55")
    for name, file in rows.items():
        path = corpus / "models" / file
        print_row(name, instructions(path, "cortex-m4"), instructions(path, "cortex-m55"))


if __name__ == "__main__":
    main()
