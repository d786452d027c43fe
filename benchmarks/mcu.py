"""Instructions on microcontrollers, under QEMU. It needs the tools that npuc bench does."""

import numpy as np
from corpus_samples import sources
from tables import command_line, print_header, print_row

import npu_mlir
from npu_mlir import firmware

MODELS = {
    "Keywords": "mlperf_kws_dscnn/kws_ref_model.tflite",
    "Images": "mlperf_resnet8/pretrainedResnet_quant.tflite",
    "Wake words": "mlperf_vww_mobilenet/vww_96_int8.tflite",
    "Anomaly": "mlperf_ad_autoencoder/ad01_int8.tflite",
}
# CMSIS-NN at 99f736a under QEMU 7.2, from GCC 12.2 with the better of -O2 and -Ofast.
CMSIS_NN = {
    "cortex-m0": (29_001_240, 97_556_360, 86_888_120, 1_758_080),
    "cortex-m3": (10_529_560, 41_844_400, 31_948_000, 953_000),
    "cortex-m4": (7_695_240, 29_859_040, 24_092_640, 579_440),
    "cortex-m55": (1_782_625, 4_808_188, 6_423_875, 147_062),
}
FORMS = {
    "int8": {"integer_io": True},
    "Default": {},
    "2:4": {"integer_io": True, "sparsity": "prune"},
    "4 bits": {"integer_io": True, "precision": "int8", "weight_bits": 4},
    "int16": {"precision": "int16"},
    "fp32": {"precision": "fp32"},
}


def measured(model, **options):
    rng = np.random.default_rng(0)
    feed = {
        k: rng.integers(-50, 50, end.shape).astype(end.dtype) for k, end in model.inputs.items()
    }
    found = firmware.run(model, [feed], **options)
    np.testing.assert_equal(found.outputs, [model.run(feed)])
    return found


def millions(found):
    return f"{found.instructions / 1e6:.3g}"


def tiny_models(corpus, target):
    return [npu_mlir.compile(corpus / "models" / file, target) for file in MODELS.values()]


def cores(corpus):
    print_header("Target", *MODELS)
    for target in (*CMSIS_NN, "rv32", "rv32v"):
        runs = [measured(model) for model in tiny_models(corpus, target)]
        peers = zip(runs, CMSIS_NN.get(target, ()), strict=False)
        ratios = [f"{millions(run)} ({run.instructions / peer:.2f})" for run, peer in peers]
        print_row(f"`{target}`", *(ratios or map(millions, runs)))


def flash(corpus):
    print_header("Flags", *MODELS)
    models = tiny_models(corpus, "cortex-m4")
    for flags in ("-O2", "-Os"):
        runs = [measured(model, flags=flags) for model in models]
        print_row(f"`{flags}`", *(f"{millions(run)}, {run.code / 1000:.1f} kB" for run in runs))


def forms(corpus):
    source = sources(corpus)["arm_kws_ds_cnn_s/DS_CNN_S.pb"]
    data = {form: None if form == "fp32" else source.calibration(64) for form in FORMS}
    print_header("Target", *FORMS)
    for target in ("cortex-m4", "cortex-m55"):
        models = (source.compile(target=target, calibration=data[f], **FORMS[f]) for f in FORMS)
        print_row(f"`{target}`", *(millions(measured(model)) for model in models))


def main():
    corpus, tables = command_line(__doc__, {"cores": cores, "flash": flash, "forms": forms})
    for table in tables.values():
        table(corpus)
        print()


if __name__ == "__main__":
    main()
