"""The instructions of one run on a Cortex-M, under QEMU. Needs what npuc bench does."""

import numpy as np
from tables import command_line, print_header, print_row

import npu_mlir
from npu_mlir import firmware

MODELS = {
    "keyword DS-CNN": "mlperf_kws_dscnn/kws_ref_model.tflite",
    "ResNet-8": "mlperf_resnet8/pretrainedResnet_quant.tflite",
}


def instructions(path, target):
    model = npu_mlir.compile(path, target)
    ((name, end),) = model.inputs.items()
    sample = np.random.default_rng(0).integers(-128, 128, end.shape, np.int8)
    found = firmware.run(model, [{name: sample}])
    np.testing.assert_equal(found.outputs, [model.run({name: sample})])
    return f"{found.instructions / 1e6:.2f} M"


def main():
    corpus, rows = command_line(__doc__, MODELS)
    print_header("Model", "Cortex-M4", "Cortex-M55")
    for name, file in rows.items():
        path = corpus / "models" / file
        print_row(name, instructions(path, "cortex-m4"), instructions(path, "cortex-m55"))


if __name__ == "__main__":
    main()
